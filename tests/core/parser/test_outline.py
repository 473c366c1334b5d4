"""What a page or a style sheet names, and a page's anchors and metadata."""

import pytest

from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import Reference, css_references, limits, read_outline

SITE = "http://a.test"
PAGE = f"{SITE}/dir/page.html?q=1"


def named(references):
    return " ".join(f"{r.kind}:{r.url.removeprefix(SITE)}" for r in references if r.url)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<picture><source srcset="/l.jpg, /xl.jpg 2x"><img src=/e.jpg>',
            "image:/l.jpg image:/xl.jpg image:/e.jpg",
        ),
        ('<img srcset="/c_fill,w_576/a.webp 576w,/b 2x">', "image:/c_fill,w_576/a.webp image:/b"),
        ('<img srcset="data:image/png;base64,AAAA 1x,\n/b.png 2x">', "image:/b.png"),
        ('<img src=""><img src="#"><script src=" "></script><use href="#icon"/>', ""),
        ("<script src=/s.js>'<img src=/no>'</script><!-- <img src=/no> -->", "script:/s.js"),
        ("<LINK REL='Alternate StyleSheet' HREF=/a>", "stylesheet:/a"),
        ("<link rel='shortcut icon' href=/a><link rel=manifest href=/b>", "icon:/a other:/b"),
        ("<link rel=preload as=font href=/a><link rel=modulepreload href=/b>", "font:/a script:/b"),
        ("<link rel=preload as=image imagesrcset='/a 1x, /b 2x'>", "image:/a image:/b"),
        (
            "<link rel=preconnect href=/no><link rel=dns-prefetch href=/no><link rev=made href=x>",
            "",
        ),
        ("<link rel=next href=/a><link rel=alternate type=application/json href=/no>", "link:/a"),
        ("<link rel=alternate type=application/rss+xml href=/a>", "other:/a"),
        (
            "<video src=/a poster=/b><source src=/c><track src=/d></video><audio src=/e>",
            "media:/a image:/b media:/c media:/d media:/e",
        ),
        ("<object data=/a><embed src=/b>", "other:/a other:/b"),
        ("<svg><image href=/a /><use xlink:href=/b#c /></svg>", "image:/a image:/b#c"),
        ("<input type=image src=/a><input src=/no><td background=/b>", "image:/a image:/b"),
        ("<style>p { background: url('/a') }</style>", "image:/a"),
        ('<p style="background: url(&quot;/a&quot;)"><a style="x:url(/b)">', "image:/a image:/b"),
        ("<iframe src=/a></iframe><frame src=/b><area href=/c>", "frame:/a frame:/b link:/c"),
        ('<meta http-equiv=Refresh content="0; url=/a">', "refresh:/a"),
        ('<a href="#x"><a href="">', "link:/dir/page.html?q=1#x link:/dir/page.html?q=1"),
        ('<a href="#x"><img src=i><base href=/b/>', "link:/b/#x image:/b/i"),
        ('<a href="/a?b&amp;c&copy=1#许">', "link:/a?b&c&copy=1#%E8%AE%B8"),
        ("<template><img src=/no></template><noscript><img src=/a></noscript>", "image:/a"),
        ("<template shadowrootmode=open><template><a href=/no></template><a href=/a>", "link:/a"),
    ],
)
def test_references(html, expected):
    assert named(read_outline(html, PAGE).references) == expected


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ('@import "a.css"; p { content: "no" }', "stylesheet:/css/a.css"),
        ("@import url(/a) (color: dark); p { b: URL( 'b' ) }", "stylesheet:/a image:/css/b"),
        ("/* url(/no) */ p { content: 'url(/no)'; fill: url(#no) }", ""),
        (
            "@font-face { src: url(/a) format('woff'), url('/b') } p { b: url(/c) }",
            "font:/a font:/b image:/c",
        ),
        ("@media print { p { b: image-set('/a' type('x/y'), url(/b) 2x) } }", "image:/a image:/b"),
        ("@namespace svg url(http://a.test/no); p { b: url(/a\\)b) }", "image:/a)b"),
        ("(" * 50_000 + "url(/a)", "image:/a"),
    ],
    ids=lambda value: value[:40],
)
def test_style_sheets(css, expected):
    assert named(css_references(css, f"{SITE}/css/site.css")) == expected


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<a href=x> The <b>fir</b>st\n&amp; best<br>one </A> no", "The first & best one"),
        ("<a href=x><img src=i alt='A  logo'></a>", "A logo"),
        ("<a href=x><img src=i alt=no> Home</a>", "Home"),
        ("<a href=x aria-label=Close><svg><title>no</title></svg></a>", "Close"),
        ("<a href=x>1 < 2<script>no</script><a href=y>no", "1 < 2"),
    ],
)
def test_link_text(html, text):
    assert read_outline(html, PAGE).references[0].text == text


def test_a_reference_keeps_its_href_and_rel():
    link, image = read_outline("<a href=../x rel='NoFollow  ugc'><img src=i>", PAGE).references
    assert link == Reference("../x", f"{SITE}/x", "link", "", "nofollow ugc")
    assert (link.is_asset, image.is_asset) == (False, True)


def test_only_what_is_no_url_is_malformed():
    bad = ["http://", "http://[bad/", " HTTPS://a b/", "//:80"]
    good = ["mailto:a@b.test", "tel:+1", " javascript:go()", "data:,x", "x y", "#", ""]
    outline = read_outline("".join(f'<a href="{href}">' for href in bad + good), PAGE)
    assert [found.href for found in outline.references if found.is_malformed] == bad


def test_anchors():
    html = '<p ID=a><a name=b><span class="x" id="许"><input name=no><svg id=c&amp;d><!-- id=no -->'
    assert read_outline(html, PAGE).anchors == {"a", "b", "许", "c&d"}


def test_metadata():
    outline = read_outline(
        """<html lang=de><svg><title>no</title></svg><title> T &amp; U </title><meta charset=utf-8>
        <meta NAME=Description content=" D "><meta property=og:title content=O>
        <a rel=canonical href=/no></a><link rel=canonical href=../c><link rel=canonical href=/no>
        <h3>Menu</h3><h1><img src=x></h1><h1><code>os</code>.path<a href=#x>¶</a></h1><h1>no""",
        PAGE,
    )
    assert (outline.title, outline.description, outline.language) == ("T & U", "D", "de")
    assert (outline.canonical, outline.first_heading) == (f"{SITE}/c", "os.path")
    assert outline.meta == [("description", "D"), ("og:title", "O")]


@pytest.mark.parametrize("unit", ["<div>", "<b a={}><p>", "<svg>", "<h1><table><td>", "<a x{}>"])
def test_nesting_has_no_limit(unit):
    html = "".join(map(unit.format, range(10_000))) + "<a href=/x>"
    assert named(read_outline(html, PAGE, backend="html.parser").references) == "link:/x"


def test_too_many_references(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINKS", 2)
    with pytest.raises(FetchError, match="Too large: more than 2 links"):
        read_outline("<img srcset='a 1x, b 2x, c 3x'>", PAGE)


@pytest.mark.parametrize(
    ("css", "error"),
    [
        ("p { b: url(/a) }" * 400_000, "5,000,000 characters of CSS"),
        ("url(/a)" + "(" * 500_000, "500,000 brackets in CSS"),
    ],
    ids=["characters", "brackets"],
)
def test_too_much_css_is_refused(css, error):
    with pytest.raises(FetchError, match=f"^Too large: more than {error}$"):
        css_references(css, PAGE)
    with pytest.raises(FetchError, match=f"^Too large: more than {error}$"):
        read_outline(f"<style>{css}</style>", PAGE)


def test_the_css_of_a_page_shares_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CSS_CHARACTERS", 100)
    with pytest.raises(FetchError, match="characters of CSS"):
        read_outline('<p style="b: url(/a)">' * 11, PAGE)


def test_embedded_fonts_do_not_count_toward_the_limit_on_css():
    font = "A" * limits.MAX_CSS_CHARACTERS
    css = f"@font-face {{ src: url(data:font/woff2;base64,{font}) }} p {{ b: url(/a) }}"
    assert named(css_references(css, PAGE)) == "image:/a"


def test_an_endless_link_text_is_cut():
    [link] = read_outline("<a href=x>" + "word " * 100_000, PAGE).references
    assert len(link.text) == limits.MAX_LABEL_CHARACTERS - 1


def test_text_and_what_scripts_will_show():
    outline = read_outline(
        """<title>T</title><p>one&nbsp;<b>two</b><a href="/">three</a><template>no</template>
        <script>no</script><script type=application/json>[4]</script><img data-src=/5>""",
        PAGE,
    )
    assert outline.text().split() == ["T", "one", "two", "three"]
    assert outline.text(with_links=False).split() == ["T", "one", "two"]
    assert (outline.json_scripts, outline.lazy_sources) == (["[4]"], ["/5"])
