import codecs

import pytest

from crawlerproj.core.charset import decode_html, looks_like_html
from crawlerproj.core.parser import read_document

RUSSIAN = "Привет, это главная страница"


@pytest.mark.parametrize("backend", ["html.parser", "auto"])
@pytest.mark.parametrize(
    ("title", "codec", "start", "charset"),
    [
        ("café", "utf-8", "", "ISO-88509-1"),
        ("café", "utf-8", "", None),
        ("café", "utf-8-sig", "<meta charset=koi8-r>", "latin1"),
        ("café", "utf-16", "", "utf-8"),
        ("café", "utf-8", "<meta charset=utf-16>", None),
        ("café", "utf-8", "<!-- <meta charset=koi8-r> -->", "base64"),
        ("“café” €", "cp1252", "<meta charset=utf-8>", '"ISO-8859-1"'),
        ("日本語①", "cp932", "<meta charset=Shift_JIS>", None),
        ("한국어 똠", "cp949", "<meta charset='EUC-KR'>", "none"),
        ("洪水 镕", "gbk", "<meta charset=gb2312>", None),
        (
            RUSSIAN,
            "cp1251",
            '<meta http-equiv=content-type content="a; charset=windows-1251">',
            None,
        ),
        (RUSSIAN, "koi8-r", f"<style>{' ' * 3000}</style><meta charset=koi8-r>", None),
        (RUSSIAN, "koi8-r", '<?xml version="1.0" encoding="koi8-r"?>', None),
        (RUSSIAN, "cp1251", "", None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_title(backend, title, codec, start, charset):
    content_type = f"text/html; charset={charset}" if charset else "text/html"
    text, encoding = decode_html(f"{start}<title>{title}</title>".encode(codec), content_type)
    found = read_document(text, "http://a.test/", backend=backend, encoding=encoding)
    assert (found.title, found.word_count) == (title, 0)


def test_bad_bytes_are_replaced():
    assert decode_html(b"a\xffb", "text/html;charset=utf-8") == ("a\ufffdb", "utf-8")


@pytest.mark.parametrize(
    "label", ["gb2312", "big5", "iso-2022-jp", "x-mac-cyrillic", "x-user-defined", "iso-2022-kr"]
)
def test_the_encoding_serves_for_links(label):
    encoding = decode_html(b"", f"text/html; charset={label}")[1]
    codecs.lookup(encoding)
    (link,) = read_document("<a href=?q=洪é>", "http://a.test/", encoding=encoding).links
    assert link.startswith("http://a.test/?q=%")


@pytest.mark.parametrize(
    ("body", "is_html"),
    [
        (b"\r\n <!DOCTYPE HTML>", True),
        (b"\xef\xbb\xbf<html lang=en>", True),
        ("<p>one".encode("utf-16"), True),
        (b"<meta charset=utf-8>", True),
        (b"<!-- saved -->", True),
        (b'<?xml version="1.0"?>\n<!-- x -->\n<html xmlns="">', True),
        (b'<?xml version="1.0"?><rss>', False),
        (b'{"html": "<html>"}', False),
        (b"%PDF-1.7", False),
        (b"<password>", False),
        (b"", False),
    ],
)
def test_looks_like_html(body, is_html):
    assert looks_like_html(body) is is_html
