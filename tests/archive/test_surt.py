import pytest

from crawlerproj.archive.surt import surt


# The keys are those that pywb 2 computes.
@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://www2.docs.example.org:8080/A/b/", "org,example,docs:8080)/a/b"),
        ("http://127.0.0.1:81/a//b?", "1,0,0,127:81)/a/b"),
        ("http://example.org/?b=1&a=2&a&a-b=1", "org,example)/?a&a=2&a-b=1&b=1"),
        ("http://example.org/a%20b%2Fc%2541%C3%A9%23%", "org,example)/a%20b/ca%c3%a9%23%25"),
        (f"http://example.org/a?PHPSESSID={'f' * 32}&b=1", "org,example)/a?b=1"),
    ],
)
def test_keys(url, key):
    assert surt(url) == key
