import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.canonical import canonical

SITE = "http://a.test"


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("HTTP://A.Test:80", "http://a.test/"),
        ("https://u:p@a.test:443/a/../b#part", "https://a.test/b"),
        ("not a url", "not a url"),
    ],
)
def test_origin(url, key):
    assert canonical(url) == key


@pytest.mark.parametrize(
    ("target", "key"),
    [
        ("/?b=2&a=1&&", "/?a=1&b=2"),
        ("/a?", "/a"),
        ("/%7euser/caf%c3%a9?%41=%2f", "/~user/caf%C3%A9?A=%2F"),
        ("/?utm_source=x&id=1&UTM_Medium=y&fbclid=z&gclid", "/?id=1"),
        ("/?PHPSESSID=abc&ASPSESSIONIDQQGG=x&CFID=1&CFTOKEN=2", "/"),
        ("/?session_id=0123456789abcdef0123456789abcdef", "/"),
        ("/?zenid=0123456789abcdef0123456789abcdef&osCsid=k3v9q0c1m7p2r5t8u4w6x1y2z3", "/"),
        ("/a;JSESSIONID=1A.node2?b=1", "/a?b=1"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
    ],
)
def test_same_page(target, key):
    assert canonical(SITE + target) == SITE + key


def test_different_pages_keep_different_keys():
    targets = [
        *("/", "/abc", "/ABC", "/abc/", "//abc", "/index.html", "/A_&_B", "/A_%26_B", "/a/b"),
        *(
            "/a%2Fb",
            "/a;v=1",
            "/a",
            "/?a",
            "/?a=",
            "/?a=1&a=2",
            "/?a=2&a=1",
            "/?a=b+c",
            "/?a=b%2Bc",
        ),
        *("/?ref=main", "/?source=1", "/?sid=7", "/?session=2024", "/?session_id=12", "/?utm=33N"),
        *("/?sid=0123456789abcdef0123456789abcdef", "/?sessionid=507f1f77bcf86cd799439011"),
        *("/?session_id=123e4567-e89b-12d3-a456-426614174000", "/?q=utm_source=x"),
        *("/?utm_source=x;id=1", "/?utm_source=x;id=2", "/?utm_zone=33"),
        *("/?cfid=1", "/?cfid=2", "/?cftoken=1", "/?zenid=1", "/?zenid=koan", "/?osCsid=7"),
    ]
    urls = [SITE + target for target in targets]
    urls += ["https://a.test/", "http://www.a.test/", "http://a.test:8080/"]
    assert [canonical(url) for url in urls] == urls


STARTS = ["http://a.test/", "http://a.test", "https://", "http://1.2.3."]
PIECES = [*"aB7/.?#%:@-_~=&; é", "..", "%2e", "%37", "%7e", "xn--", ":80", ":443", ":8080"]
PIECES += ["utm_term=", ";jsessionid=", "(S(lit3py55t21z5v55vlm25s55))/"]
urls = st.builds(
    lambda start, pieces: start + "".join(pieces),
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=8),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(urls, min_size=10))
def test_key_is_idempotent_and_the_short_cut_agrees_with_ada(some_urls):
    for url in some_urls:
        key = canonical(url)
        assert canonical(key) == key
        # An upper-case scheme takes the long way.
        shouted = "H" + url[1:]
        assert canonical(shouted) in (key, shouted)
        assert canonical(shouted) != shouted or key == url
