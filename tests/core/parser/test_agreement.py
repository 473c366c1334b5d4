"""The tokenizer agrees with the standard library's parser, which reads the raw page by itself."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.core.parser import read_document, read_outline
from crawlerproj.core.parser.entities import decode_text
from crawlerproj.core.parser.flatten import flatten
from crawlerproj.core.parser.words import count_words
from crawlerproj.core.urls import STRIPPED_FROM_HREF
from tests.support import need

PAGE = "http://a.test/dir/page.html"
MANUALS = ["/usr/share/doc/postgresql-doc-15/html", "/usr/share/doc/python3.11/html"]
EVERY_NTH_PAGE = 12

# Pieces of malformed markup. Python's releases differ on it, so only our two passes are compared.
SYNTAX = [
    *"<>\"'=/-&;# \n\r\t\f\xa0\x0b",
    *["one", "twö", "<p", "<P ", "<span", "<div>", "<br>", "<hr ", ' class="x"', " x='", ' y="'],
    *["<a ", "<a href=", '<a href="/t">', '<a href="', " href=", " HREF='u'", "/p?q", '">'],
    *[
        "<!--",
        "-->",
        "--!>",
        "<!",
        "<?",
        "</ ",
        "<![CDATA[",
        "]]>",
        "</p>",
        "</br ",
        "<base href=/b/>",
    ],
    *[
        "<script>",
        "</script> ",
        " </SCRIPT ",
        "<script ",
        "<style>",
        "</style> ",
        "<title>",
        "</title> ",
    ],
    *["<textarea>", "</textarea> ", "<xmp>", "</xmp> ", "<titles>", "<pre>", "<abbr>"],
    *[
        "&amp;",
        "&amp",
        "&copy",
        "&nbsp",
        "&notin;",
        "&#32",
        "&#x1;",
        "&#13;",
        "&#0;",
        "&#150;",
        "&#x",
    ],
]
STRUCTURE = [
    *(
        f"<{slash}{name}>"
        for slash in ("", "/")
        for name in ("a", "b", "svg", "template", "noscript", "table", "td", "select", "frameset")
    ),
    *["<iframe src=f>", "<area href=", "<meta http-equiv=refresh content=0;", "<title/>", "</"],
    *["<link rel=next href=n>", "<template shadowrootmode=open>", "<h1>"],
    *["<plaintext>", "\0", "\ufeff", "\ud800", "\U0001f600", "&#xffff;", "&#xd800;"],
]

# Pages whose every tag and comment is whole, however they are spelled and nested.
TEXTS = st.sampled_from(
    ["one", " twö ", "\r\n", "\xa0", "\0", "a < b", "1 > 0", "& ", "&amp;", "&nbsp;", "&#x41;", "'"]
)
RAW_NAMES = ["script", "style", "title", "textarea", "xmp", "SCRIPT", "Title"]
NAMES = st.sampled_from(
    [
        *("a", "a", "A", "abbr", "area", "b", "base", "br", "div", "frame", "h1", "h2", "html"),
        *("iframe", "img", "li", "link", "meta", "noscript", "p", "span", "svg", "td", "template"),
        *("titles", "time", "my-tag"),
    ]
)
ATTRIBUTES = st.lists(
    st.builds(
        str.format,
        st.sampled_from([' {}="{}"', ' {}="{}"', " {}='{}'", '\n{} = "{}"', " {}"]),
        st.sampled_from(["href", "href", "HREF", "src", "class", "id", "title", "data-src", "alt"]),
        st.sampled_from(["/a", "b#c", "#", "", "a > b", "<a href=no>", "?a&copy=1&amp;b", "\r\n"]),
    )
    | st.sampled_from(
        [
            *(" href=/bare", " rel=next", ' rel="stylesheet"', " rel=nofollow", " name=n"),
            *(' http-equiv="refresh" content="0;/r"', " shadowrootmode=open", " itemprop=p"),
            *(' style="b:url(/s)"', " type=application/json"),
        ]
    ),
    max_size=3,
).map("".join)
RAW_TEXTS = st.lists(TEXTS | st.sampled_from(["<a href=no>", "</p>", "url(/u)"])).map("".join)
PAGES = st.lists(
    TEXTS
    | st.builds("<{}{}{}".format, NAMES, ATTRIBUTES, st.sampled_from([">", ">", " >", " />"]))
    | st.builds("</{}>".format, NAMES)
    | st.builds("<{0}{1}>{2}</{0}>".format, st.sampled_from(RAW_NAMES), ATTRIBUTES, RAW_TEXTS)
    | st.builds('<a href="/t">{}</a>'.format, TEXTS)
    | st.just("<a href=/u>one<br>two<p id=c>three<b>four</a>")
    | st.builds("<!-- {} -->".format, RAW_TEXTS)
    | st.sampled_from(["<!DOCTYPE html>", "<?xml version='1.0'?>", "<![endif]>"]),
    min_size=5,
    max_size=40,
).map("".join)


def generated(pieces, count):
    generator = random.Random(0)
    for _ in range(count):
        yield "".join(generator.choices(pieces, k=generator.randrange(1, 30)))


def readings(html, backend):
    outline = read_outline(html, PAGE, backend=backend)
    words = outline.text().split(), outline.text(with_links=False).split()
    document = read_document(html, PAGE, backend=backend, mark_actions=True)
    return document, replace(outline, markup=[], unlinked_markup=[]), words


def check_both_parsers(html):
    assert readings(html, "auto") == readings(html, "html.parser"), html[:2000]
    assert read_document(html, PAGE) == read_document(html, PAGE, backend="html.parser")


def check_against_outline(html):
    """A crawl follows the pages that an audit finds named, whether or not it marks actions."""
    found, outline = read_document(html, PAGE), read_outline(html, PAGE)
    assert found.word_count == len(decode_text(flatten(html, "auto").text).split()), html[:2000]
    named = {
        link.url.partition("#")[0]
        for link in outline.references
        if link.url and not link.is_asset and link.href.lstrip(STRIPPED_FROM_HREF)[:1] not in "#"
    }
    assert (outline.title, named) == (found.title, set(found.follow)), html[:2000]
    marking = read_document(html, PAGE, mark_actions=True)
    assert (marking.links, marking.follow) == (found.links, found.follow), html[:2000]


@pytest.mark.parametrize("manual", MANUALS)
def test_real_manuals(manual):
    pages = sorted(need(manual).rglob("*.html"))
    assert len(pages) > 500
    for page in pages[::EVERY_NTH_PAGE]:
        check_both_parsers(page.read_text(encoding="utf-8"))


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(PAGES)
def test_whole_tags_in_any_order(html):
    check_both_parsers(html)


def test_html_parser_does_not_stand_on_the_tokenizer(monkeypatch):
    html = "<title>T</title><p id=a>one <a href='/x'>two</a>"
    expected = readings(html, "auto")
    for name in ("flatten.token_pattern", "outline.outline_pattern", "tags.TAG", "tags.ATTRIBUTE"):
        monkeypatch.setattr(f"crawlerproj.core.parser.{name}", None)
    assert readings(html, "html.parser") == expected


def test_generated_tag_soup():
    for html in generated(SYNTAX + STRUCTURE, 4000):
        check_against_outline(html)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(SYNTAX + STRUCTURE)).map("".join))
def test_any_text(html):
    check_against_outline(html)


def test_words_are_split_at_every_unicode_space():
    for char in map(chr, range(0x3100)):
        text = f"{char}a{char}{char}é{char}b"
        assert count_words(text) == len(text.split()), hex(ord(char))
