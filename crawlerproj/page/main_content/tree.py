"""A page as an lxml tree."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from lxml import etree

from crawlerproj.core.parser.limits import check_count

Element: TypeAlias = Any

# A tree takes far more memory than the tokenizer does.
MAX_TAGS = 1_000_000
MAX_CHARACTERS = 20_000_000

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
PARAGRAPHS = frozenset({"p", "pre", "blockquote", "ul", "ol", "dl", "table", "hr", *HEADINGS})
"""The blocks that a blank line sets off."""
BLOCKS = PARAGRAPHS | {
    *("div", "section", "article", "main", "aside", "header", "footer", "form", "center"),
    *("li", "dt", "dd", "tr", "caption", "figure", "figcaption", "details", "summary", "address"),
}

_REMOVED = "removed-element"
# Browsers show what follows these tags, and lxml would drop it.
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


def parse(html: str) -> Element:
    """Return the <html> element, or raise `FetchError` for a page past a limit.

    Whatever follows a tag that is nested 2,048 deep is lost.
    """
    check_count(len(html), MAX_CHARACTERS, "characters to find the main content in")
    check_count(html.count("<"), MAX_TAGS, "tags to find the main content in")
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    # The first tag gives even an empty page a tree.
    markup = "<html>" + _END_OF_PAGE.sub("", html)
    return etree.fromstring(markup.encode(errors="replace"), parser)


def remove(elements: Iterable[Element], root: Element) -> None:
    """Take them out of `root`, and keep the text that follows each."""
    for element in list(elements):
        element.tag = _REMOVED
    etree.strip_elements(root, _REMOVED, with_tail=False)


def leads_elsewhere(link: Element) -> bool:
    """An <a> may also be an anchor, or a heading's link to itself."""
    href = link.get("href")
    return href is not None and not (href.startswith("#") and link.getparent().tag in HEADINGS)


def text_of(element: Element) -> str:
    return str(etree.tostring(element, method="text", encoding="unicode", with_tail=False))
