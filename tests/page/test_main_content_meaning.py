"""Markup whose meaning is easily lost: what must be kept, how it is written, and what must go."""

import pytest

from crawlerproj.page.main_content import MainContent

SENTENCE = (
    "Bees keep the hive warm through the winter by shivering, and eat the honey that they stored."
)
PROSE = f"<p>{SENTENCE}</p>"
OTHER = (
    "<p>Unwanted words fill this block, and they go on for as long as any paragraph of ours.</p>"
)
MATHJAX = '<script src="/js/mathjax/tex-chtml.js"></script>'
X_SQUARED = "<msup><mi>x</mi><mn>2</mn></msup>"
LINKS = "".join(f"<li><a href=/{n}>Chapter number {n}</a>" for n in range(30))


def read(html, url="http://site.test/"):
    content = MainContent(html, url)
    return content.markdown(), content.text()


def within_an_article(html):
    """The Markdown and the text of just this part of a page."""
    outputs = read(f"<main><h1>Bees</h1>{PROSE * 4}{html}{PROSE * 4}</main>")
    return [each.split("Bees", 1)[1].replace(SENTENCE, "").strip() for each in outputs]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<main><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--></main>'
            '<div hidden id="S:0"><p>One</p></div><script>$RC("B:0","S:0")</script>',
            "One",
        ),
        (
            '<main><!--$?--><template id="B:0"></template>Wait<!--$--><p>Wait</p><!--/$-->Wait'
            '<!--/$--><p>Three</p></main><div hidden id="S:5"><p>One</p><template id="P:1">'
            '</template></div><div hidden id="S:1"><p>Two</p></div>'
            '<script>$RS("S:1","P:1");$RC("B:0","S:5")</script>',
            "One Two Three",
        ),
        (
            '<main><!--$?--><template id="B:0"></template><p>Loading</p><!--/$--></main>'
            '<div hidden id="S:1"><template id="B:1"></template>Other</div>',
            "Loading",
        ),
        ('<x-box><template shadowrootmode="open"><p>Open</p></template></x-box>', "Open"),
        (
            '<x-box><template shadowrootmode="open"><p><slot name=a>None</slot> of <slot></slot>.'
            "</p></template>bees<span slot=a>Ten</span></x-box>",
            "Ten of bees.",
        ),
        ("<p>Shown</p><template><p>Inert</p></template>", "Shown"),
    ],
)
def test_a_page_is_read_as_it_is_once_loaded(html, expected):
    assert [" ".join(each.split()) for each in read(html)] == [expected, expected]


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="cookie-consent">{OTHER * 8}<button>Accept</button></div>',
        f'<div id="terms-popup" style="display:none">{OTHER * 8}</div>',
        f'<div id="cookies"><h2>Cookies</h2>{OTHER}<button>Accept</button></div>',
        f'<div class="cookiebar">{OTHER * 8}</div>',
        f"<div role=dialog>{OTHER * 8}</div>",
        f"<div id=comments><h2>Comments</h2><ol><li>{OTHER * 8}</ol></div>",
        '<div class="share-buttons"><a href=/x>Share</a></div>',
        "<button aria-expanded=false aria-controls=m>Menu</button><div id=m hidden>Shop</div>",
        "<form><input type=radio id=a><label for=a>Yes</label><button>Send</button></form>",
    ],
)
def test_what_surrounds_a_short_notice_goes_however_long_it_is(html):
    page = f'<div class="content"><h1>Notice</h1>{PROSE}</div>{html}'
    assert read(page) == (f"# Notice\n\n{SENTENCE}", f"Notice\n\n{SENTENCE}")


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="cookies"><h2>Cookies kept</h2>{PROSE * 2}</div>',
        '<div class="cookie-recipe">Dough is kept cold.</div>',
        '<p>It closed at <span class="share-price">kept</span> today.</p>',
        '<p>Join our <a class="newsletter" href=/n>well kept list</a> today.</p>',
        '<div class="post tag-share category-social">kept</div>',
        '<div class="image has-share-button">kept</div>',
        '<h3><button aria-expanded="false" aria-controls="a">Q</button></h3>'
        "<div id=a hidden>kept</div>",
        '<button aria-expanded="false">Why?</button><div style="display:none">kept</div>',
        '<button class="accordion" aria-expanded="false">Is it kept</button><div>Yes.</div>',
        '<div class="tab-content"><div class="tab-pane" style="display:none">kept</div></div>',
        '<aside class="callout"><p class="callout__title" aria-hidden="true">kept'
        "</p>Erased.</aside>",
        '<aside class="admonition tip"><p>Tip</p><p>See '
        '<a href="/k">how keys are kept</a>.</p></aside>',
        '<div class="warning"><div><a href="/k">How your keys are kept</a></div></div>',
        '<div class="toctree-wrapper"><ul><li><a href="/k">How your keys are kept</a></ul></div>',
        '<div class="wp-block-buttons"><div><a href=/k.zip>Get what we kept</a></div></div>',
        '<div class="buttons"><a href=/k.zip>Get what we kept</a><a href=/l>Source</a></div>',
        "<div><a href=/k.pdf>What we kept</a><a href=/k.pdf download>Download</a></div>",
        "<h2>Related work</h2><p>It is kept.</p>",
        '<div class="market-share"><p>We kept a fifth.</p></div>',
        '<div class="field--label-visually_hidden">kept</div>',
        f'<div id="toc_2">{OTHER}<a href=/k>kept</a></div>',
        '<table><tr><td>Tea<td class="share">kept<tr><td>Milk<td class="comment">None</table>',
        '<table class="sticky-header"><tr><th>A<th>B<tr><td>1<td>'
        "<a href=/k>Who kept it</a></table>",
        "<div><p>See <a href=/k>how your keys are kept</a>.</p></div>",
        "<h2>Next</h2><div><div><a href=/k>How keys are kept</a><a href=/l>Locks</a></div></div>",
    ],
)
def test_a_word_in_a_name_or_a_fold_costs_no_content(html):
    assert all("kept" in each for each in within_an_article(html))


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><td><ul><li>\n zip\n\n <ul>\n <li>module</ul></ul><td></table>",
        "<ul><li>zip</li><ul><li>module</li></ul></ul>",
    ],
)
def test_a_list_within_a_list_is_nested(html):
    assert within_an_article(html)[0] == "- zip\n  * module"


def test_every_post_of_a_blog_is_kept():
    posts = [("news", 20), ("share", 1), ("news", 2)]
    html = "".join(
        f'<div class="post tag-{tag}"><h2>Post</h2>{PROSE * n}</div>' for tag, n in posts
    )
    assert read(f"<main><h1>Blog</h1>{html}</main>")[1].count("Post") == 3


@pytest.mark.parametrize(
    ("attributes", "path", "replies"),
    [
        ('itemtype="https://schema.org/DiscussionForumPosting"', "a", 2),
        ("", "forum/12", 2),
        ("", "blog/12", 0),
    ],
)
def test_replies_are_content_only_on_a_forum(attributes, path, replies):
    html = f"""<main {attributes}><h1>Tap drips</h1><div class="Discussion">{PROSE * 3}</div>
        <ul class="Comments">{f'<li class="ItemComment">{OTHER}</li>' * 2}</ul></main>"""
    assert read(html, f"http://site.test/{path}")[1].count("Unwanted") == replies


@pytest.mark.parametrize(
    "html",
    [
        "<div><button role=tab aria-controls=a>Linux</button><button role=tab aria-controls=b>Mac"
        "</button></div><p id=a>apt</p><p id=b hidden>brew</p>",
        "<ul role=tablist><li role=tab>Linux<li role=tab>Mac</ul>"
        "<div><div role=tabpanel>apt</div><div role=tabpanel hidden>brew</div></div>",
        "<div><input type=radio id=a><input type=radio id=b><div><label for=a>Linux</label>"
        "<label for=b>Mac</label></div><div><div>apt</div><div>brew</div></div></div>",
        "<div><input type=radio id=a><label for=a>Linux</label><div>apt</div>"
        "<input type=radio id=b><label for=b>Mac</label><div>brew</div></div>",
        "<div class=tabs><label>Linux</label><label>Mac</label></div><div>apt</div><div>brew</div>",
        "<div><div><button role=tab>Linux</button><button role=tab>Mac</button></div>"
        "<div role=tabpanel>apt</div><div role=tabpanel hidden>brew</div></div>",
    ],
)
def test_each_label_stands_before_its_panel(html):
    assert within_an_article(html) == ["Linux\n\napt\n\nMac\n\nbrew"] * 2


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            f'<span class="katex"><span class="katex-mathml"><math><semantics>{X_SQUARED}'
            '<annotation encoding="application/x-tex">x^2</annotation></semantics></math></span>'
            '<span class="katex-html" aria-hidden="true">x2</span></span>',
            "$x^2$",
        ),
        (
            '<span class="mwe-math-element"><span style="display: none;"><math alttext="x^2">'
            f'{X_SQUARED}</math></span><img src="/m.svg" aria-hidden="true" alt="x^2"></span>',
            "$x^2$",
        ),
        ('<p>So <script type="math/tex">x^2</script> holds.</p>', "So $x^2$ holds."),
        ('<script type="math/tex; mode=display">a % why\n+ b</script>', "$$a + b$$"),
        ("<math><msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt></math>", r"$\sqrt{x+1}$"),
        (
            f"<math display=block><mfrac><mn>1</mn>{X_SQUARED}</mfrac></math>",
            r"$$\frac{1}{x^{2}}$$",
        ),
        ('<span role="math" data-formula="x^2"><svg><path d="M0 0"/></svg></span>', "$x^2$"),
        (rf'{MATHJAX}<span class="math inline">\(a*b \; c*d\)</span>', r"$a*b \; c*d$"),
        (rf"{MATHJAX}<p>\[a \\[2pt] \{{b\}}\] or $c*d$</p>", r"$$a \\[2pt] \{b\}$$ or $c*d$"),
        (r'<div class="math display">\[a*b\]</div>', "$$a*b$$"),
        (
            f'<span class="MathJax_Preview">x2</span><span class="MathJax"><math>{X_SQUARED}</math>'
            '</span><script type="math/tex">x^2</script>',
            "$x^2$",
        ),
        (f"{MATHJAX}<p>From $5 to $10</p>", "From $5 to $10"),
    ],
)
def test_a_formula_is_written_once_as_tex(html, expected):
    assert within_an_article(html) == [expected, expected]


def test_a_formula_does_not_become_markup():
    html = '<script type="math/tex">a<img src=x>[b](c)</script>'
    assert within_an_article(html) == ["$a< img src=x>[b] (c)$", "$a<img src=x>[b](c)$"]


def test_what_only_looks_like_a_formula_is_left_alone():
    assert within_an_article(r"<p>\(a*b\)</p>")[1] == r"\(a*b\)"
    assert within_an_article(rf"{MATHJAX}<code>\(a*b\)</code>") == [r"`\(a*b\)`", r"\(a*b\)"]


@pytest.mark.parametrize(
    "html",
    [
        '<pre><code><span class="line">if a:</span><span class="line">  b = 2</span></code></pre>',
        '<pre><span class="line">if a:</span>\n<span class="line">  b = 2</span></pre>',
        '<pre><span class="token-line">if a:<br></span>\n'
        '<span class="token-line">  b = 2<br></span></pre>',
        '<pre><span class="line"><span class="line">if a:\n</span></span>  b = 2</pre>',
        '<div><code style="white-space: pre">if a:\n  b = 2</code></div>',
        '<table class="highlight">\n<tr>\n<td class="blob-num" data-line-number="1"></td>\n'
        '<td class="blob-code">if a:</td></tr>\n<tr><td class="blob-num"></td>'
        '<td class="blob-code">  b = 2</td></tr></table>',
        "<table><tr><td><pre>1\n2</pre><td><pre>if a:\n  b = 2</pre></table>",
        '<pre><span class="line-number">1</span>if a:\n<span class="ln">2</span>  b = 2</pre>',
        '<pre><span style="user-select:none">1</span>if a:\n  b = '
        '<span class="hljs-number">2</span></pre>',
        '<pre><code>if a:\n  b = 2</code><ul class="pre-numbering"><li>1</li><li>2</li></ul></pre>',
        '<pre><code class="line-numbers">if a:\n  b = 2</code><button>Copy</button></pre>',
    ],
)
def test_code_has_its_lines_and_no_line_numbers(html):
    assert within_an_article(html) == ["```\nif a:\n  b = 2\n```", "if a:\n  b = 2"]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<pre data-language="ruby">a</pre>', "```ruby\na\n```"),
        ('<pre class="brush: ruby; gutter: false">a</pre>', "```ruby\na\n```"),
        ('<div class="highlight highlight-source-ruby"><pre>a</pre></div>', "```ruby\na\n```"),
        ('<pre><code class="sourceCode ruby">a</code></pre>', "```ruby\na\n```"),
        (
            '<pre><span class="line">a</span><span class="line"></span>'
            '<span class="line">b</span></pre>',
            "```\na\n\nb\n```",
        ),
        (
            '<pre><span class="line diff remove">a</span>\n<span class="line diff add">b</span>\n'
            '<span class="line diff add">+c</span></pre>',
            "```\n-a\n+b\n+c\n```",
        ),
        ('<p>Run <code style="white-space: pre">a  b</code>.</p>', "Run `a  b`."),
        (
            '<ul><li><input type="checkbox" checked disabled> Pack<li><label>'
            '<input type="checkbox" disabled></label> Post</ul>',
            "- [x] Pack\n- [ ] Post",
        ),
        ('<img src="/spacer.gif" data-src="/m.jpg" alt="Mill">', "![Mill](http://site.test/m.jpg)"),
        ('<img srcset="/m.jpg 1x, /n.jpg 2x" alt="Mill">', "![Mill](http://site.test/m.jpg)"),
        (
            '<img alt=""><noscript><img src="/m.jpg" alt="Mill"></noscript>',
            "![Mill](http://site.test/m.jpg)",
        ),
        (
            '<div class="has-share-button"><img src="/m.jpg" alt="Mill"></div>',
            "![Mill](http://site.test/m.jpg)",
        ),
        ("<table><tr><td><p>One<p>Two</table>", "One\n\nTwo"),
        ('<noscript><img src="/pixel" alt="x" width="1"></noscript>', ""),
        (
            '<table border="0"><tr><td>Size<td>Tea<td>Coffee<tr><td>Small<td>2<td>3'
            '<tr><td>Large<td colspan="2">4</table>',
            "| Size | Tea | Coffee |\n| --- | --- | --- |\n| Small | 2 | 3 |\n| Large | 4 | |",
        ),
    ],
)
def test_markdown_says_what_the_page_shows(html, expected):
    assert within_an_article(html)[0] == expected


@pytest.mark.parametrize(
    "html",
    [
        f"<h1>Manual</h1>{PROSE}<div class=toc><ul>{LINKS}</ul></div>",
        f"<div><h1>Manual</h1>{PROSE}</div><div><ul>{LINKS}</ul></div>",
        f"<main><h1>Manual</h1><nav><ul>{LINKS}</ul></nav></main>",
        f"<nav><ul>{LINKS}</ul></nav>",
        "<header><h1>Manual</h1><p>Chapter number 1</p></header>",
        "<header><p>Chapter number 1</p></header><footer>Us</footer>",
        "<main><img src=/a.png></main><div>Chapter number 1</div>",
        "<div id=app></div><noscript>Chapter number 1</noscript>",
        "<title>Manual</title><meta name=description content='Chapter number 1'><div id=app></div>",
        "<div>" * 1000 + "Chapter number 1",
    ],
    ids=range(10),
)
def test_a_page_that_says_anything_is_not_empty(html):
    assert all("Chapter number 1" in each for each in read(html))


@pytest.mark.parametrize(
    ("after", "is_kept"),
    [
        (f"<div>{OTHER}</div>", False),
        (f"<div><h2>Related posts</h2>{OTHER * 8}</div>", False),
        ("<div><a href=/a>Unwanted story of the week</a><a href=/b>More</a></div>", False),
        (OTHER, True),
        (f"<div class=text>{OTHER}</div>", True),
        (f"<div class=note>{OTHER}</div>", True),
        ("<div><pre>Unwanted</pre></div>", True),
        ("<div><table><tr><th>Unwanted<th>b<tr><td>1<td>2</table></div>", True),
    ],
)
def test_what_follows_an_articles_body_stays_only_if_it_carries_on(after, is_kept):
    markdown, _ = read(f"<main><h1>Bees</h1><div class=text>{PROSE * 9}</div>{after}</main>")
    assert markdown.startswith("# Bees")
    assert markdown.count(SENTENCE) == 9
    assert ("Unwanted" in markdown) == is_kept
