"""The quick pass over a page, which takes its title, its text and its links.

It builds no tree: tree builders turn quadratic on deep nesting, and a row needs none.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress, count

from crawlerproj.core.parser.entities import decode_attribute, decode_text
from crawlerproj.core.parser.references import names_a_page, refresh_of
from crawlerproj.core.parser.scopes import Scopes
from crawlerproj.core.parser.stdlib import texts_and_tags
from crawlerproj.core.parser.tags import SHOWN_RAW_TEXT, Tag, read_tag
from crawlerproj.core.parser.tokens import token_pattern

_HREF_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src", "link": "href"}


@dataclass(slots=True)
class FlatPage:
    """Hrefs are in page order, with their character references decoded."""

    title: str | None = None
    text: str = ""
    """The text that is counted, with a space for each tag. Character references are not decoded."""
    hrefs: list[str] = field(default_factory=list)
    """Of <a>, outside any template."""
    other_hrefs: list[str] = field(default_factory=list)
    """Of whatever else leads to a page."""
    base: str | None = None
    clickable: list[Mapping[str, str]] = field(default_factory=list)
    """The attributes of each <a> and <area>. It is complete only with `every_attribute`."""


def flatten(html: str, backend: str, *, every_attribute: bool = False) -> FlatPage:
    flattener = _Flattener()
    if backend == "auto":
        flattener.read(html, every_attribute)
    else:
        flattener.read_with_stdlib(html)
    return flattener.finish()


class _Flattener:
    def __init__(self) -> None:
        self._page = FlatPage()
        self._markup: list[str] = []
        self._scopes = Scopes()

    def read(self, html: str, every_attribute: bool) -> None:
        parts = token_pattern(tidy_links=not every_attribute).split(html.replace("\0", "\ufffd"))
        texts, tidy_hrefs, notable = parts[::3], parts[1::3], parts[2::3]
        del parts
        done = 0
        for end in compress(count(1), notable):
            self._take_stretch(texts[done:end], tidy_hrefs[done:end])
            if tag := read_tag(notable[end - 1]):
                self._take_tag(tag)
            done = end
        self._take_stretch(texts[done:], tidy_hrefs[done:])

    def read_with_stdlib(self, html: str) -> None:
        for found in texts_and_tags(html):
            if isinstance(found, str):
                self._take_stretch([found], [])
            else:
                self._take_tag(found)

    def _take_stretch(self, texts: list[str], tidy_hrefs: list[str | None]) -> None:
        """What lies between two notable tags. Links in <noscript> count: we run no scripts."""
        scopes = self._scopes
        if not (scopes.templates or scopes.noscript):
            self._markup += texts
        if not scopes.inert and any(tidy_hrefs):
            hrefs = self._page.other_hrefs if scopes.templates else self._page.hrefs
            hrefs += [
                decode_attribute(href) if "&" in href else href for href in filter(None, tidy_hrefs)
            ]

    def _take_tag(self, tag: Tag) -> None:
        name, scopes, page = tag.name, self._scopes, self._page
        if name in Scopes.TAGS:
            scopes.take(tag)
        elif scopes.inert:
            return
        elif name in _HREF_ATTRIBUTES:
            self._take_link(tag)
        elif name == "meta" and (target := refresh_of(tag.attributes)):
            page.other_hrefs.append(target)
        elif scopes.templates:
            return  # A shadow root gives links to follow, and adds nothing to the row.
        elif name == "base" and page.base is None:
            page.base = tag.attributes.get("href")
        elif name == "title" and page.title is None and scopes.may_hold_the_title:
            page.title = decode_text(tag.content).strip()
        elif name in SHOWN_RAW_TEXT and not scopes.noscript:
            self._markup.append(tag.content_as_markup)

    def finish(self) -> FlatPage:
        self._page.text = " ".join(self._markup)
        return self._page

    def _take_link(self, tag: Tag) -> None:
        name, page = tag.name, self._page
        href = tag.attributes.get(_HREF_ATTRIBUTES[name])
        if href is None or (name == "link" and not names_a_page(tag.attributes)):
            return
        listed = name == "a" and not self._scopes.templates
        (page.hrefs if listed else page.other_hrefs).append(href)
        if name in ("a", "area"):
            page.clickable.append(tag.attributes)
