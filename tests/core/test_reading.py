"""From a response to a document."""

import os

import pytest

from crawlerproj.core import charset, huge_pages
from crawlerproj.core.failures import FetchError
from crawlerproj.core.huge_pages import read_page_of_any_size
from crawlerproj.core.reading import HUGE_PAGE_BYTES, read_page
from crawlerproj.core.reply import Reply

SITE = "http://a.test"


def reply(*headers):
    return Reply(f"{SITE}/dir/page", 200, [("Content-Type", "text/html"), *headers])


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
