"""Evens out the ways in which site generators write code blocks, tables and links."""

import re

from lxml import etree

from crawlerproj.core.output.text import plain_text
from crawlerproj.page.main_content.tree import (
    BLOCKS,
    HEADINGS,
    Element,
    leads_elsewhere,
    remove,
    text_of,
)

_PERMALINK_TEXT = re.compile(r"[¶#§🔗\u200b\s\ue000-\uf8ff]*")  # The range is that of icon fonts.
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight)-(?!default|none)([\w+-]+)", re.ASCII)
_LINE_NUMBERS = etree.XPath(
    "descendant::span/@class[. = 'linenos' or . = 'lineno' or . = 'ln' or . = 'lnt']/.."
)
_RUNS_CODE = re.compile(r"(?:javascript|vbscript|data):", re.IGNORECASE)
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_TOO_BIG_FOR_A_CELL = ("pre", "table", *HEADINGS)


def drop_highlighting(document: Element) -> None:
    """Most of a manual's elements colour its code, so all else is quicker once they are gone."""
    for code in list(document.iter("pre", "code")):
        if len(code):
            if code.tag == "pre":
                remove(_LINE_NUMBERS(code), code)
            etree.strip_tags(code, "span")


def tidy(root: Element) -> None:
    remove(root.xpath("descendant::td[@class='linenos' or @class='gutter']"), root)
    remove(filter(_is_permalink, root.iter("a")), root)
    for block in root.xpath("descendant::pre[not(ancestor::pre)]"):
        _flatten_code(block)
    _unwrap_layout(root)
    for power in root.iter("sup"):
        if (power.text or "").lstrip("-−").isdigit():  # Or 2 to the 31st would read as 231.
            power.text = f"^{power.text}"
    for link in root.iter("a"):
        _tidy_link(link)


def _tidy_link(link: Element) -> None:
    """Leaves only its target, or only its text if it runs a script or leads nowhere."""
    href, is_link = link.get("href", ""), leads_elsewhere(link)
    link.attrib.clear()
    if not is_link or _RUNS_CODE.match(re.sub(r"[\0- ]", "", href)):
        link.tag = "span"
    else:
        link.set("href", plain_text(href))


def _is_permalink(link: Element) -> bool:
    is_to_a_place = "#" in link.get("href", "") and link.find(".//img") is None
    return is_to_a_place and _PERMALINK_TEXT.fullmatch(text_of(link)) is not None


def _flatten_code(block: Element) -> None:
    """Leaves only its text, with a line for each <br> and for each block in it."""
    for part in block.iterdescendants("br", *BLOCKS):
        tail = part.tail or ""
        if part.tag == "br" or not (tail.startswith("\n") or _ends_its_line(part)):
            part.tail = f"\n{plain_text(tail)}"
    wrappers = block.xpath("ancestor::*[position() < 3]")
    classes = " ".join(each.get("class", "") for each in (*block[:1], block, *wrappers))
    code = plain_text(text_of(block)).strip("\n").rstrip()
    block.attrib.clear()
    block[:] = []
    block.text = code
    if language := _LANGUAGE.search(classes):
        block.set("class", f"language-{language[1]}")


def _ends_its_line(part: Element) -> bool:
    last = part[-1] if len(part) else None
    if last is not None and not last.tail and (last.tag == "br" or last.tag in BLOCKS):
        return True
    return text_of(part).endswith("\n")


def _unwrap_layout(root: Element) -> None:
    """A cell of a Markdown table holds one line. A table with more in it becomes plain blocks."""
    for table in list(root.iter("table")):
        if next(table.iterdescendants(*_TOO_BIG_FOR_A_CELL), None) is not None:
            _unwrap(table)
    # The content may itself lie in a table that lays the page out.
    if root.tag in _TABLE_PARTS[1:]:
        _unwrap(root)
    for quote in root.xpath("descendant::blockquote[.//pre]"):  # Or each line would start with ">".
        quote.tag = "div"


def _unwrap(table: Element) -> None:
    parts = [table]
    while parts:
        part = parts.pop()
        part.tag = "div"
        parts += part.iterchildren(*_TABLE_PARTS[1:])
