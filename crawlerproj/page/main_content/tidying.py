"""Evens out the ways in which site generators write tables and links."""

import re

from lxml import etree

from crawlerproj.core.output.text import plain_text
from crawlerproj.page.main_content.tree import (
    HEADINGS,
    Element,
    leads_elsewhere,
    remove,
    text_of,
)

_PERMALINK_TEXT = re.compile(r"[¶#§🔗\u200b\s\ue000-\uf8ff]*")  # The range is that of icon fonts.
_RUNS_CODE = re.compile(r"(?:javascript|vbscript|data):", re.IGNORECASE)
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_HAS_COLUMNS = etree.XPath("boolean((tr | */tr)/*[self::th or position() = 2])")
_HAS_COLUMNS_OF_LISTS = etree.XPath("boolean(.//li//li or (.//li and not((tr | */tr)[2])))")
_TOO_BIG_FOR_A_CELL = ("pre", "table", *HEADINGS)


def tidy(root: Element) -> None:
    remove(filter(_is_permalink, root.iter("a")), root)
    _unwrap_layout(root)
    for inner in root.xpath("(.//ul | .//ol)/*[self::ul or self::ol]"):
        if (item := inner.getprevious()) is not None and item.tag == "li":
            item.append(inner)  # Browsers indent it under that item.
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


def _unwrap_layout(root: Element) -> None:
    """A cell of a Markdown table holds one line. A table with more in it becomes plain blocks."""
    for table in list(root.iter("table")):
        is_too_big = next(table.iterdescendants(*_TOO_BIG_FOR_A_CELL), None) is not None
        is_layout = table.get("role") == "presentation" or _HAS_COLUMNS_OF_LISTS(table)
        if is_too_big or is_layout or not _HAS_COLUMNS(table):
            _unwrap(table)
        else:  # The library takes a table with no heading for layout, and writes a list.
            table.attrib.clear()
            for cell in table.xpath("(tr | */tr)[1]/td"):
                cell.tag = "th"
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
