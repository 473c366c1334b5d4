"""A page as an lxml tree."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from lxml import etree

from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.output.text import plain_text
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


def parse(html: str, *, keep_comments: bool = False) -> Element:
    """Return the <html> element, or raise `FetchError` for a page past a limit."""
    check_count(len(html), MAX_CHARACTERS, "characters to find the main content in")
    check_count(html.count("<"), MAX_TAGS, "tags to find the main content in")
    parser = etree.HTMLParser(
        encoding="utf-8",
        remove_comments=not keep_comments,
        remove_pis=True,
        huge_tree=True,
        collect_ids=False,
    )
    # The first tag gives even an empty page a tree.
    markup = "<html>" + _END_OF_PAGE.sub("", html)
    root = etree.fromstring(markup.encode(errors="replace"), parser)
    if parser.error_log.filter_types([etree.ErrorTypes.ERR_RESOURCE_LIMIT]):
        # lxml stops there, and half a page must not pass for its content.
        raise failure(FailureKind.TOO_LARGE, "tags that are nested more than 2,048 deep")
    return root


def remove(elements: Iterable[Element], root: Element) -> None:
    """Take them out of `root`, and keep the text that follows each."""
    for element in list(elements):
        element.tag = _REMOVED
    etree.strip_elements(root, _REMOVED, with_tail=False)


def outermost(
    root: Element, test: Callable[[Element], bool] | None = None, *, tag: str = "*"
) -> list[Element]:
    """Return the elements that have the tag and pass the test, but none within another."""
    found = []
    walk = etree.iterwalk(root, events=("start",), tag=tag)
    for _, element in walk:
        if test is None or test(element):
            found.append(element)
            walk.skip_subtree()
    return found


def set_text(element: Element, text: str) -> None:
    """Make the text all that the element has."""
    element.clear(keep_tail=True)
    element.text = plain_text(text)


def leads_elsewhere(link: Element) -> bool:
    """An <a> may also be an anchor, or a heading's link to itself."""
    href = link.get("href")
    return href is not None and not (href.startswith("#") and link.getparent().tag in HEADINGS)


def text_of(element: Element) -> str:
    return str(etree.tostring(element, method="text", encoding="unicode", with_tail=False))
