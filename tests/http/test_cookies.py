import pytest

from crawlerproj.core.reply import Reply
from crawlerproj.http import cookies
from crawlerproj.http.cookies import CookieJar

URL = "https://www.a.test/dir/page?x=/y"


def jar_with(*lines, url=URL, jar=None):
    jar = jar or CookieJar()
    jar.store(Reply(url, 200, [("Set-Cookie", line) for line in lines]))
    return jar


@pytest.mark.parametrize(
    ("lines", "header"),
    [
        ([' a = "b c" ; HttpOnly', "d=é=", "bare"], 'a="b c"; d=é=; bare'),
        (["a=1", "b=2", "a=3"], "a=3; b=2"),
        (["a=1; Path=/", "a=2; PATH=/dir/page"], "a=2; a=1"),
        (["a=1", "a=; Max-Age=0"], None),
        (["a=1", "a=; Expires=Thu, 01-Jan-70 00:00:01 GMT"], None),
        (["a=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=60"], "a=1"),
        (["a=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT", "b=2; Expires=soon"], "a=1; b=2"),
        (["a=1; Expires=1 Jan 99999 00:00:00 GMT", "b=2; Max-Age=" + "9" * 999], "a=1; b=2"),
        (["a=1; Domain=.A.test", "b=2; Domain=b.test", "c=3; Domain=ww.a.test"], "a=1"),
        (["", "=", "a=\x01", "b=" + "x" * 5000], None),
    ],
)
def test_what_is_sent_back(lines, header):
    assert jar_with(*lines).header(URL) == header


@pytest.mark.parametrize(
    ("line", "url", "sent"),
    [
        ("a=1", "http://www.a.test:81/dir", True),
        ("a=1", "https://www.a.test/directory", False),
        ("a=1", "https://www.a.test/", False),
        ("a=1; Secure", "http://www.a.test/dir/", False),
        ("a=1; Domain=a.test", "https://a.test/dir/", True),
        ("a=1; Domain=.a.test", "https://sub.www.a.test/dir/", True),
        ("a=1; Domain=a.test", "https://nota.test/dir/", False),
        ("a=1", "https://sub.www.a.test/dir/", False),
        ("a=1", "https://a.test/dir/", False),
    ],
)
def test_where_it_is_sent(line, url, sent):
    assert jar_with(line).header(url) == ("a=1" if sent else None)


@pytest.mark.parametrize(
    ("host", "sent"),
    [
        *((host, True) for host in ("localhost:8000", "app.localhost", "127.0.0.2", "[::1]")),
        *((host, False) for host in ("localhost.a.test", "127.0.0.1.a.test", "192.168.0.1")),
    ],
)
def test_a_secure_cookie_goes_over_plain_http_only_to_this_machine(host, sent):
    jar, url = cookies.CookieJar(), f"http://{host}/"
    jar.store_lines(url, ["a=1; Secure"])
    assert jar.header(url) == ("a=1" if sent else None)


def test_a_cookie_expires_in_the_jar(monkeypatch):
    jar = jar_with("a=1; Max-Age=60", "b=2")
    later = cookies.time.time() + 61
    monkeypatch.setattr(cookies.time, "time", lambda: later)
    assert jar.header(URL) == "b=2"


def test_the_newest_cookies_are_kept():
    header = jar_with(*(f"c{n}=1" for n in range(200))).header(URL)
    assert header == "; ".join(f"c{n}=1" for n in range(150, 200))
    header = jar_with(*(f"{name}={'x' * 3000}" for name in "abc")).header(URL)
    assert [pair[0] for pair in header.split("; ")] == ["b", "c"]


def test_the_least_recently_used_host_is_dropped(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_HOSTS", 2)
    jar = CookieJar()
    for host in "abc":
        jar_with("n=1", url=f"http://{host}.test/", jar=jar).header("http://a.test/")
    assert [jar.header(f"http://{host}.test/") for host in "abc"] == ["n=1", None, "n=1"]


@pytest.mark.parametrize(
    ("host", "domain", "other", "kept"),
    [
        ("a.test", "test", "b.test", False),
        ("a.co.uk", "co.uk", "b.co.uk", False),
        ("a.co.uk.", "co.uk.", "b.co.uk.", False),
        ("a.github.io", ".github.io", "b.github.io", False),
        ("a.s3.amazonaws.com", "amazonaws.com", "b.s3.amazonaws.com", False),
        ("127.0.0.1", "0.0.1", "126.0.0.1", False),
        ("github.io", "github.io", "b.github.io", True),
        ("localhost", "localhost", "b.localhost", True),
        ("127.0.0.1", "127.0.0.1", "127.0.0.2", True),
    ],
)
def test_no_cookie_reaches_another_owner(host, domain, other, kept):
    jar = jar_with(f"a=1; Domain={domain}", url=f"http://{host}/")
    assert jar.header(f"http://{other}/") is None
    assert jar.header(f"http://{host}/") == ("a=1" if kept else None)


def test_the_cookies_of_several_domains_share_one_header_limit():
    jar = jar_with(f"a={'x' * 4000}; Domain=a.test", f"b={'x' * 4000}")
    assert jar.header(URL) == f"b={'x' * 4000}"


def test_the_users_cookies_outlast_the_limits_and_a_server_can_renew_them(monkeypatch):
    monkeypatch.setattr(cookies, "MAX_HOSTS", 2)
    jar, token = CookieJar(), "token=" + "x" * 8000
    jar.store_lines(URL, ["sid=1", token], from_user=True)
    jar_with("sid=2", *(f"c{n}=1" for n in range(200)), jar=jar)
    for host in "bcd":
        jar_with("n=1", url=f"http://{host}.test/", jar=jar)
    assert jar.header(URL) == f"sid=2; {token}"
    assert jar_with("sid=; Max-Age=0", jar=jar).header(URL) == token
