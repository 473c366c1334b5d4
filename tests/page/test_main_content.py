import pytest
from parsel import Selector

from crawlerproj.core.failures import FetchError
from crawlerproj.page.content import Content
from crawlerproj.page.main_content import MainContent
from tests.archive.samples import exchange
from tests.support import need
from tests.support.nginx import POSTGRESQL_MANUAL, PYTHON_MANUAL

STORY = ("The harbour froze in January, and the ferries stayed in port for six weeks. " * 3).strip()
ARTICLE = f"<h1>Ice</h1><p>{STORY}</p><p>{STORY}</p>"
LINKS = '<a href="/">Home</a> <a href="/shop">Shop</a> <a href="/about">About us</a>'
BLURB = "<p>We are a family firm, founded in 1902.</p>"


def markdown(html):
    return MainContent(html, "http://site.test/a/b").markdown()


def text(html):
    return MainContent(html, "http://site.test/a/b").text()


@pytest.mark.parametrize(
    "html",
    [
        f"<header>{BLURB}</header><main>{ARTICLE}</main><div>{BLURB}</div>",
        f"<div>{BLURB}</div><div role=main><nav>{LINKS}</nav>{ARTICLE}</div>",
        f"<body><header>{BLURB}</header>{ARTICLE}<aside>{BLURB}</aside><footer>{BLURB}</footer>",
        f"<div id=siteHeader>{BLURB}</div><div>{ARTICLE}</div><div class=col_sidebar>{BLURB}</div>",
        f"<div>{LINKS}</div><div><div>{ARTICLE}</div><ul><li>{LINKS}</ul></div>",
        f"<body><div>{LINKS}</div>{ARTICLE}",
        f"<table><tr><td>{LINKS}<td>{ARTICLE}</table>",
        f"<form><div class=has-sidebar>{ARTICLE}</div><input value=x><button>Go</button></form>",
        f"<main>{ARTICLE}<div class=share-this>Tell a friend</div><p hidden>No</p></main>",
        f"<main><article>{ARTICLE}</article><section class=comments-area>{BLURB}</section></main>",
        f"<article>{ARTICLE}</article><div id=comments>{BLURB * 40}</div>",
        f"<div class=cookie-notice>{BLURB}</div><main></main><div>{ARTICLE}</div>",
        f"<header><h1><a href=/>Logo</a></h1></header><article>{ARTICLE}</article>",
        f"<header><h1>Logo</h1>{LINKS}</header><div class=post>{ARTICLE}</div>",
        f"<article><header><h1>Ice</h1></header><p>{STORY}<p>{STORY}</article>",
        f"<html><body></body></html>{ARTICLE}",
        f"<title>Site</title><header>{BLURB}</header><section>{ARTICLE}</section>",
    ],
)
def test_the_site_around_an_article_is_left_out(html):
    assert markdown(html) == f"# Ice\n\n{STORY}\n\n{STORY}"
    assert text(html) == f"Ice\n\n{STORY}\n\n{STORY}"


@pytest.mark.parametrize(
    "html",
    [
        "<section id=comments><h2>Kept</h2></section>",
        "<div class=sect2 id=SQL-COOKIES><h2>Kept</h2></div>",
        "<div class=table id=list-of-comment-functions>Kept</div>",
        "<div class=menu>Kept soup, 4 euros</div>",
        "<aside class=footnote><a href=#1>Kept</a></aside>",
        "<ul><li><a href=/one>Kept</a><li><a href=/two>Further reading</a></ul>",
        "<div role=tabpanel hidden>Kept</div>",
        "<h2><button>Kept</button></h2>",
        "<p><code><span class=comment>Kept</span></code></p>",
    ],
)
def test_content_that_looks_like_a_menu_stays(html):
    assert "Kept" in text(f"<main>{ARTICLE}{html}</main>")
    assert "Kept" in markdown(f"<main>{ARTICLE}{html}</main>")


def test_a_page_that_is_all_links_keeps_them():
    assert text(f"<nav>Menu</nav><ul><li>{LINKS}</ul>") == "- Home Shop About us"


def test_structure_is_kept():
    html = """<base href="/docs/"><h2><a href="#use">Use</a><a href="#use">¶</a></h2>
        <p>One
           <b>line</b>, <a href="x.html#y" title="Tip">a link</a> and 2<sup>31</sup>.
           <img src=i.png alt=Cat></p>
        <ol><li><p>First</p><ul><li>Inner</ul><li>Second</ol>
        <table><tr><th>Name<th>Size<tr><td><p>a</p><p>b</p><td>1</table>"""
    assert markdown(html) == (
        "## Use\n\nOne **line**, [a link](http://site.test/docs/x.html#y) and 2^31. "
        "![Cat](http://site.test/docs/i.png)\n\n1. First\n\n   - Inner\n\n2. Second\n\n"
        "| Name | Size |\n| --- | --- |\n| a b | 1 |"
    )
    assert text(html) == (
        "Use\n\nOne line, a link and 2^31.\n\n1. First\n  - Inner\n2. Second\n\n"
        "Name | Size\na b | 1"
    )


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ("<pre>\nif a &lt; b:\n    <b>go</b>(<a href=/x>*</a>)\n</pre>", ""),
        ("<div class=highlight-py><div><pre>if a &lt; b:\n    go(*)</pre></div></div>", "py"),
        ("<pre><code class='x language-py'>if a &lt; b:<br>    go(*)</code></pre>", "py"),
        ("<pre><div>if a &lt; b:<br></div><div>    go(*)</div></pre>", ""),
        ("<pre><code><div>if a &lt; b:</div><div>    go(*)</div></code></pre>", ""),
        ("<table><tr><td class=linenos><pre>1\n2</pre><td><pre>if a &lt; b:\n    go(*)</pre>", ""),
        ("<blockquote><pre>if a &lt; b:\n    go(*)</pre></blockquote>", ""),
    ],
)
def test_code_keeps_its_lines(html, language):
    assert markdown(html) == f"```{language}\nif a < b:\n    go(*)\n```"
    assert text(html) == "if a < b:\n    go(*)"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("&lt;<span>script>x &lt; y", r"\<script>x < y"),
        (r"\&lt;b> C:\dir <tt>a&lt;b</tt>", r"\\\<b> C:\dir `a<b`"),
        ("[a](javascript:x) and f(x)", r"[a]\(javascript:x) and f(x)"),
        ("<a href=' Java\tScript:x'>run</a>", "run"),
        ("` <code>&lt;b>(</code> well-known 3.11", r"\` `<b>(` well-known 3.11"),
        ("<img alt='&lt;b> (1)' src=/a(1).png>", r"![\<b> (1)](http://site.test/a(1).png)"),
    ],
)
def test_text_does_not_become_markup(html, expected):
    assert markdown(f"<p>{html}</p>") == expected


@pytest.mark.parametrize(
    "html",
    ["", "\0&#1;<pre>&#1;<br>&#11;", "<?xml version='1.0' encoding='koi8-r'?>", "<div>" * 2000],
    ids=["empty", "controls", "declaration", "deep"],
)
def test_a_page_without_words_has_none(html):
    assert not any(sign.isalnum() for sign in text(html) + markdown(html))


def test_a_page_that_is_nested_too_deep_is_refused_rather_than_cut_short():
    with pytest.raises(FetchError, match="Too large: tags that are nested more than 2,048 deep"):
        text(ARTICLE + "<div>" * 100_000 + "The end")


@pytest.mark.parametrize(
    ("path", "content_type", "body"),
    [
        ("/a", "text/plain; charset=windows-1252", "# Café\n\n<b>  x".encode("cp1252")),
        ("/a", "text/markdown", "# Café\n\n<b>  x".encode()),
        ("/a.md?raw", "application/octet-stream", "# Café\n\n<b>  x".encode("utf-8-sig")),
    ],
)
def test_a_text_file_is_its_own_content(path, content_type, body):
    content = Content(exchange(path, body, headers=[("Content-Type", content_type)]).reply)
    assert content.text == content.markdown == "# Café\n\n<b>  x"


@pytest.mark.parametrize("manual", [PYTHON_MANUAL, POSTGRESQL_MANUAL])
def test_the_code_of_real_manuals_keeps_its_lines(manual):
    def lines(text):
        return "\n".join(filter(None, map(str.strip, text.splitlines())))

    blocks = 0
    for path in sorted(need(manual).rglob("*.html"))[::15]:
        html = path.read_text()
        content = MainContent(html, "http://site.test/")
        outputs = lines(content.markdown()), lines(content.text())
        assert not any("¶" in output or "Report a Bug" in output for output in outputs), path
        for block in Selector(html, type="html").css("pre").xpath("string()").getall():
            assert all(lines(block) in output for output in outputs), path
            blocks += 1
    assert blocks > 100


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("__slots__ of a_b, <code>__x__</code>", r"\_\_slots\_\_ of a_b, `__x__`"),
        ("_one<br>two_", "\\_one  \ntwo\\_"),
        (
            "snake_case, _private, a _ b, ~5 and AT&amp;T!",
            "snake_case, _private, a _ b, ~5 and AT&T!",
        ),
        ("___", r"\___"),
        ("~~a~~ *b* &amp;copy; &lt;1@a.test>", r"\~\~a\~\~ \*b\* \&copy; \<1@a.test>"),
        ("[1]: /notes", r"\[1]: /notes"),
        ("New!<a href=/_a_>x</a>", r"New\![x](http://site.test/_a_)"),
        ("<img src=/_a_ alt='_b_ *c*'>", r"![\_b\_ \*c\*](http://site.test/_a_)"),
    ],
)
def test_prose_is_escaped_only_where_it_would_be_markup(html, expected):
    assert markdown(f"<p>{html}</p>") == expected


def test_a_wrapped_heading_before_the_body_stays():
    name, title = "<div><h2><a href=/>Our firm</a></h2></div>", "<div><div><h2>Ice</h2></div></div>"
    html = f"<main>{name}{title}<div>{f'<p>{STORY}</p>' * 3}</div></main>"
    assert text(html).split()[:3] == ["Ice", "The", "harbour"]
