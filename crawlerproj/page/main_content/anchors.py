"""Markdown has no ids, so a link to a place in a page must name the heading of that place."""

import unicodedata
from collections import Counter

from lxml import etree

from crawlerproj.page.main_content.tree import HEADINGS, Element, text_of


def headings_by_anchor(root: Element) -> dict[str, Element]:
    """Return for each id the heading in or under which the first text from there on lies."""
    found: dict[str, Element] = {}
    waiting: list[str] = []
    heading = None
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            heading = element if element.tag in HEADINGS else heading
            waiting += filter(None, (element.get("id"), element.get("name")))
        if waiting and ((element.text if event == "start" else element.tail) or "").strip():
            while waiting:
                found.setdefault(waiting.pop(), heading)
    return dict.fromkeys(waiting, heading) | found


def heading_slugs(root: Element) -> dict[Element, str]:
    """Return the id that GitHub gives each heading, which most Markdown viewers give it too."""
    slugs, seen = {}, Counter[str]()
    for heading in root.iter(*HEADINGS):
        words = "-".join(text_of(heading).lower().split())
        if slug := "".join(c for c in words if c in "-_" or unicodedata.category(c)[0] in "LMN"):
            slugs[heading] = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
    return slugs
