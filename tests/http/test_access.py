import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.http.access import Access


@pytest.mark.parametrize(
    ("granted", "url", "sent"),
    [
        ("https://a.test/x", "https://a.test/y", True),
        ("http://a.test/", "https://a.test/", True),
        ("https://a.test/", "http://a.test/", False),
        ("http://a.test/", "http://a.test:8080/", False),
        ("http://a.test/", "https://www.a.test/", False),
        ("http://a.test/", "http://a.test.b.test/a.test", False),
    ],
)
def test_a_grant_stays_with_its_host(granted, url, sent):
    access = Access("Bot/1")
    access.grant(granted, auth=("Aladdin", "open sesame"))
    access.grant(granted, headers={"x-api-key": "k", "user-agent": "Other/2"})
    extra = {
        "Authorization": "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==",
        "X-Api-Key": "k",
        "User-Agent": "Other/2",
    }
    assert access.headers_for(url) == Access("Bot/1").headers_for(url) | (extra if sent else {})


@pytest.mark.parametrize("headers", [{"X-Key": "secret\r\nY: z"}, {"X-Key: secret": ""}])
def test_a_bad_header_is_refused_without_showing_it(headers):
    with pytest.raises(UsageError) as caught:
        Access().grant("http://a.test/", headers=headers)
    assert "secret" not in str(caught.value)


def test_a_bad_ca_file_is_named(tmp_path, monkeypatch):
    path = tmp_path / "ca.pem"
    with pytest.raises(UsageError, match=r"Cannot read CA file .*ca\.pem: No such file"):
        Access(ca_file=str(path))
    path.write_text("not a certificate")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(path))
    access = Access()
    with pytest.raises(UsageError, match=r"REQUESTS_CA_BUNDLE .* holds no PEM certificate"):
        access.ssl_context()
