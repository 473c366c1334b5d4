"""What a page reads as. Every case runs with both parsers."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import (
    choose_backend,
    document,
    limits,
    parse_page,
    read_document,
)

SITE = "http://a.test"
PAGE = f"{SITE}/dir/page.html?q=1"


@pytest.fixture(params=["html.parser", "auto"])
def read(request):
    return lambda html, url=PAGE, **options: read_document(
        html, url, backend=request.param, **options
    )


def on_site(urls):
    return [url.removeprefix(SITE) for url in urls]


@pytest.mark.parametrize(
    ("html", "title", "words"),
    [
        ("", None, 0),
        ("<head><meta charset=utf-8><link rel=icon><title>T</title><p>one two", "T", 2),
        ("<TITLE lang=en>\n A &amp; <b>B</b> </TITLE >x", "A & <b>B</b>", 1),
        ("<title>a\r\nb&#1;</title>", "a\nb\x01", 0),
        ("<title>first</title><title>second</title>", "first", 0),
        ("<title></title><title>second</title>", "", 0),
        ("<p>one</p><title>late</title>", "late", 1),
        ("<title>never closed<p>one", "never closed<p>one", 0),
        ("<body><svg><title>icon</title></svg>", None, 0),
        ("<svg><svg></svg><title>icon</title><text>one</text></svg><title>T</title>", "T", 1),
        ("<svg><title/><style/></svg>one two", None, 2),
        ("<svg/><title>T</title>", "T", 0),
        ("<template><title>x</title></template><noscript><title>y</title></noscript>", None, 0),
        ("<p>one <![foo]> two", None, 2),
        ("<![if !IE]>one<![endif]><!--[if IE]>no<![endif]-->", None, 1),
        ("<body><noscript><noscript></noscript><p>one two", None, 2),
        ("<head><noscript><img src=x>no</noscript><title>T</title></head>one", "T", 1),
        ("<template>a<template>b</template>c</template>one", None, 1),
        ("</template></noscript></svg>one", None, 1),
        ("<p>fish &chips", None, 2),
        ("a < b <3 <", None, 5),
        ("one <a href='x", None, 1),
        ("one&nbsp;two\u3000three&#32;four &shy;", None, 5),
        ("one<b>two</b>three<br>four</i>five<td>six<a href=x>seven</a>eight", None, 8),
        ("""<p title="a > b" data-x='<a href="no">'>one""", None, 1),
        ('<p class=it\'s x=">">one', None, 1),
        ("<script>if (a<b) x = '</p>'</script\n>one<style>p > a {}</STYLE>", None, 1),
        ("<script><!-- no </script>one", None, 1),
        ("<script src='x.js' />one two", None, 2),
        ("<script src=dir/>no</script>one", None, 1),
        ("one<script>never closed", None, 1),
        ("<textarea><p> one</textarea><xmp>&nbsp;</xmp>", None, 3),
        ("<title>a\0b</title>c\0d", "a\ufffdb", 1),
    ],
    ids=lambda value: str(value)[:50],
)
def test_title_and_words(read, html, title, words):
    found = read(html)
    assert (found.title, found.word_count) == (title, words)


@pytest.mark.parametrize(
    ("html", "title", "words"),
    [
        ("<?xml version='1.0'?><!DOCTYPE html>one</>two</3>", None, 2),
        ("one<!-->two<!--->three<!-- a > b --!>four<!-- open", None, 4),
        ("&#" + "0" * 5000 + "32; &#" + "9" * 5000 + ";", None, 1),
        ("<script><!-- write('<script>x</script>') no --></script>one", None, 1),
        ("<plaintext></plaintext> <b>", None, 2),
    ],
    ids=lambda value: str(value)[:50],
)
def test_the_tokenizer_follows_the_standard_where_html_parser_may_not(html, title, words):
    found = read_document(html, PAGE)
    assert (found.title, found.word_count) == (title, words)


@pytest.mark.parametrize(
    ("html", "links"),
    [
        ('<a href="/i.php?/t/1/&amp;b=2&amp;a">', ["/i.php?/t/1/&b=2&a"]),
        ('<a href="/s?a=1&pound=2&copy=3">', ["/s?a=1&pound=2&copy=3"]),
        ("<a href=/s?a&notit;&region&#38;b&copy>", ["/s?a&notit;&region&b%C2%A9"]),
        ('<a href=" \n/a\r\n\tb c ">', ["/ab%20c"]),
        ("<a href=/ABC><a href=/abc><a href=/abc>", ["/ABC", "/abc"]),
        ('<a href="http://a.test]"><a href="http://[bad/"><a href><a><a href=/ok>', ["/ok"]),
        ('<a href=""><a href="#top"><a href=" #top"><a href="b#top">', ["/dir/b#top"]),
        ('<a href="mailto:a@b.test"><a href="javascript:go()"><a href="ftp://a.test/">', []),
        ('<a href="?p=2"><a href="..\\up"><a href="./">', ["/dir/page.html?p=2", "/up", "/dir/"]),
        ('<a href="//user:secret@B.test:80">', ["http://b.test/"]),
        ("<A\nHREF = '/a\"b' href=/second><a/href=/c>", ["/a%22b", "/c"]),
        ('<a id="a"><a title=">"\n  href="/1"\n id="b"><a href="#" href="/no">', ["/1"]),
        ('<a data-href="/no" title="href=/no" href="/yes" href="/no">', ["/yes"]),
        (f"<style>{'p {} ' * 1300}</style><base href=/other/><a href=x>", ["/other/x"]),
        ("<a href=x><base target=_top><base href=../one/><base href=/two/>", ["/one/x"]),
        ('<base href="http://[bad/"><a href=x>', ["/dir/x"]),
        ('<base href="file:///C:/site/"><a href=x>', ["/dir/x"]),
        ("<!-- <a href=/no> --><script>'<a href=/no>'</script><textarea><a href=/no>", []),
        ('<template><a href="/no"><a href=/no></template>', []),
        ('<a href=/1><noscript><a href="/2"><a href=/3></noscript>', ["/1", "/2", "/3"]),
        ("<frameset><noframes><a href=/1></noframes></frameset>", ["/1"]),
        (
            "<table><tr><td><a href=/1></td><a href=/2></table><select><a href=/3>",
            ["/1", "/2", "/3"],
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_links(read, html, links):
    assert on_site(read(html).links) == links


def test_query_is_sent_in_the_encoding_of_the_page(read):
    html = '<a href="/洪?q=洪">'
    assert on_site(read(html, encoding="gbk").links) == ["/%E6%B4%AA?q=%BA%E9"]
    assert on_site(read(html).links) == ["/%E6%B4%AA?q=%E6%B4%AA"]


def test_pages_of_one_folder_keep_their_own_query_links(read):
    html = '<a href="?p=2"><a href="http:?p=3"><a href=" ?p=4">'
    for name in ("/a", "/b"):
        assert on_site(read(html, SITE + name).links) == [f"{name}?p={p}" for p in (2, 3, 4)]


@pytest.mark.parametrize(
    ("html", "follow"),
    [
        ("<frameset><frame src=/a><frame src='/b#x'></frameset>", ["/a", "/b"]),
        ("<iframe src=/a></iframe><iframe></iframe><iframe src=about:blank>", ["/a"]),
        (
            "<link rel=next href=/a><LINK REL='Prev' href=/b><link rel=canonical href=/a>",
            ["/a", "/b"],
        ),
        ('<meta http-equiv="Content-Type" content="0;/no">', []),
        ('<meta content="0;/a" http-equiv="refresh" />', ["/a"]),
        ("<link rel=alternate hreflang=de type='text/html; charset=utf-8' href=/a>", ["/a"]),
        ("<link rel=alternate type=application/rss+xml href=/no><link rev=made href=a@b.test>", []),
        ("<link rel='alternate stylesheet' href=/no><link rel='alternate icon' href=/no>", []),
        ('<template shadowrootmode=open><a href="/a"><a href=/b></template>', ["/a", "/b"]),
        ("<template shadowrootmode=closed><template><a href=/no></template><a href=/a>", ["/a"]),
        ("<template><template shadowrootmode=open><a href=/no></template><a href=/no>", []),
        ("<map><area href=/a><area nohref></map><img src=/no><link href=/no>", ["/a"]),
        ('<meta http-equiv="refresh" content="0; url=/a?b=1&copy=2">', ["/a?b=1&copy=2"]),
        ("<META CONTENT=\"1.5,URL = '/a b'x\" HTTP-EQUIV=Refresh>", ["/a%20b"]),
        ('<noscript><meta http-equiv=refresh content="0;/a"></noscript>', ["/a"]),
        ('<meta http-equiv=refresh content="30"><meta http-equiv=refresh content="30; ">', []),
        ('<meta http-equiv=refresh content="30; url="><meta name=refresh content="0;/no">', []),
    ],
)
def test_followed_but_not_listed(read, html, follow):
    found = read(html)
    assert (found.links, on_site(found.follow)) == ([], follow)


def test_the_cap_is_on_the_report_alone(read):
    found = read("".join(f'<a href="/{n}#a"><a href="/{n}#b">' for n in range(150)))
    assert on_site(found.links) == [f"/{n}#{part}" for n in range(50) for part in "ab"]
    assert on_site(found.follow) == [f"/{n}" for n in range(150)]


def test_parse_page():
    page = parse_page("<title>T</title><a href=/x>one</a>", PAGE)
    assert page == {"title": "T", "word_count": 1, "links": [f"{SITE}/x"]}


def test_references_and_bare_brackets_count_as_words(read):
    found = read("<title>no</title><p>one &amp;<b>two</b><script>no</script><textarea><3")
    assert found.word_count == 4


@pytest.mark.parametrize(
    ("html", "mark"),
    [
        ('<a href="/x#y" data-method="delete" data-confirm="Sure?" rel="nofollow">', "data-method"),
        ("<a href=/x data-turbo-method=POST>", "data-method"),
        ("<a href=/x data-method=GET>", None),
        ("<a href=/x>Show</a><a href=/x data-method=delete data-confirm=Sure?>Delete</a>", None),
        ("<a href=/x><a href=/x data-confirm>", "data-confirm"),
        ("<area href=/x data-turbo-confirm=Sure? rel=nofollow>", "data-confirm"),
        ("""<a href="/x" onclick="return window.confirm ('Sure?')">""", "data-confirm"),
        ('<a href="/x" onclick="track()" rel="noopener">', None),
        ('<a rel="UGC NoFollow" href="/x">', "nofollow"),
        ('<a href="/x"><a href="#" data-method="post">', None),
    ],
)
def test_marked_links(read, html, mark):
    found, plain = read(html, mark_actions=True), read(html)
    assert found.marked == ({f"{SITE}/x": mark} if mark else {})
    assert (found.links, found.follow, plain.marked) == (plain.links, [f"{SITE}/x"], {})


@pytest.mark.parametrize("unit", ["<div>", "<b a={}><p>", "<svg>", "<table><td>", "<a x{}>"])
def test_nesting_has_no_limit(read, unit):
    found = read("".join(map(unit.format, range(20_000))) + "one <a href=/x>two")
    assert (found.word_count, on_site(found.links)) == (2, ["/x"])


@pytest.mark.parametrize("unit", ["<a ", "<!--", "<a href='", "</", "<![", "<script><!--"])
def test_a_run_of_unclosed_markup_hides_only_itself(read, unit):
    assert read("one two" + unit * 50_000).word_count == 2


@pytest.mark.parametrize(
    ("limit", "html", "error"),
    [
        ("MAX_TAGS", "<p>" * 101, "Too large: more than 100 tags"),
        ("MAX_LINKS", "<a href=x>" * 100 + "<frame src=y>", "Too large: more than 100 links"),
        ("MAX_LINK_CHARACTERS", "<a href=x>" * 4, "Too large: links of over 100 characters"),
        ("MAX_CHARACTER_REFERENCES", "&lt;" * 101, "Too large: more than 100 character references"),
        ("MAX_ATTRIBUTES", f"<a{' b' * 10_000}>", "Too large: more than 100 attributes in a tag"),
    ],
    ids=["tags", "links", "characters", "references", "attributes"],
)
def test_limits(read, monkeypatch, limit, html, error):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(FetchError, match=f"^{error}$"):
        read(html)


class Panic(BaseException):
    """As a Rust library raises it."""


@pytest.mark.parametrize(
    ("raised", "expected", "text"),
    [
        (ZeroDivisionError, FetchError, "^ParseError: ZeroDivisionError"),
        (Panic, FetchError, "^ParseError: Panic"),
        (KeyboardInterrupt, KeyboardInterrupt, None),
    ],
)
def test_a_failing_parser_is_a_parse_error(read, monkeypatch, raised, expected, text):
    monkeypatch.setattr(document, "flatten", Mock(side_effect=raised))
    with pytest.raises(expected, match=text):
        read("<p>&nbsp;")


def test_threads_do_not_mix_pages(read):
    def links(n):
        return on_site(read(f"<a href=x><a href=y{n}>", f"{SITE}/{n % 7}/").links)

    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(links, range(400)))
    assert found == [[f"/{n % 7}/x", f"/{n % 7}/y{n}"] for n in range(400)]


def test_choosing_a_parser():
    assert [choose_backend(name) for name in ("auto", "html.parser")] == ["auto", "html.parser"]
    with pytest.raises(UsageError, match="Unknown HTML parser 'lxml'"):
        choose_backend("lxml")
    with pytest.raises(UsageError, match="lexbor parser was removed: use auto"):
        parse_page("one", PAGE, backend="lexbor")
