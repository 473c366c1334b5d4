"""The readings of a response."""

import gzip
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

from crawlerproj.core import charset
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reading import HUGE_PAGE_BYTES
from crawlerproj.core.reply import Reply
from crawlerproj.page import content as content_module
from crawlerproj.page.content import Content
from tests.support.pools import with_pool
from threaded_baseline.common import huge_pages
from threaded_baseline.common.huge_pages import read_page_of_any_size

SITE = "http://a.test"


def reply(*headers):
    return Reply(f"{SITE}/dir/page", 200, [("Content-Type", "text/html"), *headers])


def read_page(head, body):
    return Content(head, body=body).document


@pytest.mark.parametrize("end", [b"<meta", b"<META", b"<meta<meta", b"<meta charset"])
def test_a_page_that_is_cut_off_in_a_meta_tag(end):
    document = read_page(reply(), b"<title>T</title>one two" + end)
    assert (document.title, document.word_count) == ("T", 2)


def test_a_decoder_that_panics_is_a_parse_error(monkeypatch):
    def panic(*_):
        raise BaseException("out of range")

    monkeypatch.setattr(charset, "html_to_unicode", panic)
    with pytest.raises(FetchError, match=r"^ParseError: BaseException: out of range$") as raised:
        read_page(reply(), b"<p>")
    assert raised.value.status == 200


@pytest.mark.parametrize(
    ("value", "followed"),
    [
        ("2; url=a#top", ["/dir/a"]),
        ("0;URL='/caf\xc3\xa9'", ["/caf%C3%A9"]),
        ("0; url=/base/x", []),
        ("30", []),
        ("0; url=javascript:go()", []),
    ],
)
def test_a_refresh_header_is_followed_but_not_listed(value, followed):
    document = read_page(reply(("Refresh", value)), b"<base href=/base/><a href=x>")
    assert document.links == [f"{SITE}/base/x"]
    assert document.follow == document.links + [SITE + path for path in followed]


@pytest.mark.parametrize("words", [3, HUGE_PAGE_BYTES // 4])
def test_a_huge_page_is_read_like_a_small_one(words):
    document = read_page_of_any_size(reply(), b"<a href=/x>" + b"one " * words)
    assert (document.word_count, document.links) == (words, [f"{SITE}/x"])


class Fatal(bytes):
    """A body that ends the process that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_page_that_kills_two_helpers_is_a_parse_error(monkeypatch):
    monkeypatch.setattr(huge_pages, "HUGE_PAGE_BYTES", 0)
    with pytest.raises(FetchError, match=r"^ParseError: two helper processes died") as raised:
        read_page_of_any_size(reply(), Fatal(b"<p>"))
    assert raised.value.status == 200


@pytest.mark.parametrize(("words", "decodings_here"), [(3, 1), (HUGE_PAGE_BYTES // 4, 0)])
def test_readings_made_ahead_are_kept(monkeypatch, words, decodings_here):
    decode = Mock(wraps=charset.decode_html)
    monkeypatch.setattr(content_module, "decode_html", decode)
    zipped = reply(("Content-Encoding", "gzip"))
    zipped.body = gzip.compress(b"<img src=i#x><img src=i>" + b"one " * words)
    content = Content(zipped)
    with_pool(lambda pool: content.read_ahead(pool, "document", "assets", "phrases"), 0)
    assert (content.document.word_count, content.assets) == (words, [f"{SITE}/dir/i"])
    assert content.phrases
    assert decode.call_count == decodings_here


@pytest.mark.parametrize(
    ("content_type", "assets"), [("text/css", [f"{SITE}/a"]), ("image/png", []), ("", [])]
)
def test_what_is_no_page_has_no_document(content_type, assets):
    content = Content(Reply(SITE, 200, [("Content-Type", content_type)], b"p { b: url(/a) }"))
    assert (content.html, content.document, content.phrases) == (None, None, None)
    assert content.assets == assets


def test_a_crawls_readings_load_neither_scrapy_nor_lxml():
    program = """
import sys
from crawlerproj.core.reply import Reply
from crawlerproj.page.content import Content
content = Content(Reply("http://a.test/", 200, [], b"<p>one<img src=i>"))
assert content.document and content.assets and content.phrases
print({"scrapy", "lxml"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_page_whose_outline_passes_a_limit_keeps_its_document():
    content = Content(reply(), body=b"one<style>url(/a)" + b"(" * 500_000)
    assert (content.document.word_count, content.phrases) == (1, None)
    with pytest.raises(FetchError, match=r"^Too large") as raised:
        _ = content.assets
    assert raised.value.status == 200


@pytest.mark.parametrize(
    ("html", "is_new"),
    [
        ("<img src=/{}.jpg>", True),
        ("<img data-src=/{}.jpg>", True),
        ("<iframe src=/video/{}></iframe>", True),
        ("<p style='background: url(/{}.jpg)'>", True),
        ('<script type=application/json>["story {}"]</script>', True),
        ("<script>token = {}</script><!-- {} -->", False),
        ("<link rel=alternate type=application/rss+xml href=/feed/{}>", False),
        ("<p>Nothing on {} марта 2026", False),
    ],
)
def test_what_makes_a_pages_phrases_new(html, is_new):
    first, second = (Content(reply(), body=html.replace("{}", n).encode()).phrases for n in "12")
    assert (first != second) == is_new
