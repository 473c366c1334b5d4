"""The back ends agree with each other, and with the tree that a browser builds of the raw page."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.parser import read_document, read_outline
from crawlerproj.core.parser.backends import load_backend
from crawlerproj.core.parser.flatten import flatten
from crawlerproj.core.parser.words import count_words
from crawlerproj.core.urls import STRIPPED_FROM_HREF, resolve
from tests.support import need

PAGE = "http://a.test/dir/page.html"
MANUALS = ["/usr/share/doc/postgresql-doc-15/html", "/usr/share/doc/python3.11/html"]
EVERY_NTH_PAGE = 12

# Pieces that try the tokenizer, and leave the tree builder nothing to move or drop.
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


def generated(pieces, count):
    generator = random.Random(0)
    for _ in range(count):
        yield "".join(generator.choices(pieces, k=generator.randrange(1, 30)))


def read_with_both(html):
    found = read_document(html, PAGE, backend="lexbor")
    plain = read_document(html, PAGE, backend="html.parser")
    assert plain == found, html[:2000]
    _, whole_text = load_backend("lexbor").title_and_text(flatten(html).text)
    assert found.word_count == len(whole_text.split()), html[:2000]
    return found


def check_against_outline(html):
    """A crawl follows the pages that an audit finds named, whether or not it marks actions."""
    # No decoder gives a lone surrogate, and only a back end replaces one.
    found, outline = read_with_both(html), read_outline(html.replace("\ud800", "\ufffd"), PAGE)
    named = {
        link.url.partition("#")[0]
        for link in outline.references
        if link.url and not link.is_asset and link.href.lstrip(STRIPPED_FROM_HREF)[:1] not in "#"
    }
    assert (outline.title, named) == (found.title, set(found.follow)), html[:2000]
    marking = read_document(html, PAGE, mark_actions=True)
    assert (marking.links, marking.follow) == (found.links, found.follow), html[:2000]


def read_from_tree(html):
    tree = LexborHTMLParser(html, scripting=True)
    title, base = tree.css_first("title:not(svg title)"), tree.css_first("base[href]")
    title = title and title.text().strip()
    base = (base and resolve(base.attrs.sget("href"), PAGE)) or PAGE
    hrefs = [node.attrs.sget("href").strip(" \t\n\r\f\x0b\x01") for node in tree.css("a[href]")]
    links = dict.fromkeys(resolve(href, base) for href in hrefs if href[:1] not in "#")
    tree.strip_tags(["head", "title", "script", "style", "noscript", "template"])
    return title, len(tree.text(separator=" ").split()), list(filter(None, links))[:100]


def check_against_tree(html):
    found = read_with_both(html)
    assert (found.title, found.word_count, found.links) == read_from_tree(html), html[:2000]


@pytest.mark.parametrize("manual", MANUALS)
def test_real_manuals(manual):
    pages = sorted(need(manual).rglob("*.html"))
    assert len(pages) > 500
    for page in pages[::EVERY_NTH_PAGE]:
        check_against_tree(page.read_text(encoding="utf-8"))


def test_generated_syntax_reads_as_in_a_browser():
    for html in generated(SYNTAX, 4000):
        # Unlike a browser, we take <script/> as empty.
        if not ("<script " in html and "/>" in html):
            check_against_tree(f"<body>{html}")


def test_generated_tag_soup():
    for html in generated(SYNTAX + STRUCTURE, 4000):
        check_against_outline(html)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(SYNTAX + STRUCTURE)).map("".join))
def test_any_text(html):
    read_with_both(html)


def test_words_are_split_at_every_unicode_space():
    for char in map(chr, range(0x3100)):
        text = f"{char}a{char}{char}é{char}b"
        assert count_words(text) == len(text.split()), hex(ord(char))
