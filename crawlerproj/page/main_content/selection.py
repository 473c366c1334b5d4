"""Which part of a page is its own content, and which is what every page of its site has.

The page's own word comes first: <main>, <nav> and ARIA roles. Then come class names, and last the
share of a block's text that is links. No guess removes most of a page's prose, or any code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from crawlerproj.page.main_content.tree import HEADINGS, Element, leads_elsewhere, remove

_NEVER_READ = (
    *(
        "title",
        "script",
        "style",
        "template",
        "svg",
        "canvas",
        "iframe",
        "object",
        "video",
        "audio",
    ),
    *("select", "input", "textarea", "dialog"),
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CONTAINERS = frozenset(
    {"div", "section", "aside", "header", "footer", "form", "center", "table", "td", "ul", "ol"}
)
_NAMEABLE = _CONTAINERS | {"p", "a", "span", "li", "dl", "details"}
_MENU_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar"}
)
# Words of a class or an id. The first mark clutter anywhere. The second do so only outside the
# content, or on a block of links: a restaurant's page has a menu, and a card has a header.
_CLUTTER = re.compile(
    r"\b(?:ads?|advert\w*|sponsored|promo|cookies?|consent|gdpr|share|sharing|social|newsletter"
    r"|subscribe|comments?|breadcrumbs?|pagination|pager|skip|sr only|visually hidden"
    r"|screen reader|editsection|noprint|linenos?)\b"
)
_FRAME = re.compile(
    r"\b(?:\w*nav(?:bar|igation|header|footer)?|\w*menu|\w*sidebar|header|masthead|footer|banner"
    r"|toc|related|toolbar|widget|copyright)\b"
)
_WORD_BREAK = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")
_PARAGRAPH_CHARACTERS = 80
_IMAGE_CHARACTERS = 4
"""The least that a link counts for, so that a row of logos is a menu too."""


@dataclass(slots=True)
class _Size:
    """Of an element with all that is in it, in characters."""

    prose: int = 0
    linked: int = 0
    has_code: bool = False

    def is_links(self, share: float) -> bool:
        return self.linked > share * (self.linked + self.prose)


def main_element(document: Element) -> Element:
    """Removes the rest from the tree, and returns the element that holds the content."""
    remove(document.iter(*_NEVER_READ), document)
    sizes = _measure(document)
    marked = document.xpath("//main | //*[@role='main']")
    root = max(marked, key=lambda element: sizes[element].prose, default=document)
    if not sizes[root].prose:
        root = document
    remove(_Pruner(root, sizes, is_marked=root is not document).unwanted(), root)
    return root


class _Pruner:
    def __init__(self, root: Element, sizes: dict[Element, _Size], *, is_marked: bool) -> None:
        self._root, self._sizes = root, sizes
        # Of a site's name and a page's title, the title comes last.
        titles = root.xpath("descendant::h1[position() < 3]")
        title = next((h1 for h1 in reversed(titles) if sizes[h1].prose), None)
        self._around_title = set() if title is None else set(title.iterancestors())
        self._core = self._find_core(is_marked)
        self._around_core = {self._core, *self._core.iterancestors()}
        self._has_prose = sizes[root].prose >= _PARAGRAPH_CHARACTERS
        """Without any, the page is an index, and its links are its content."""
        self._has_begun = is_marked
        """Whether the walk has passed the content's first heading or paragraph."""

    def unwanted(self) -> Iterator[Element]:
        """In page order, and none within another."""
        stack = [(child, self._root is self._core) for child in reversed(self._root)]
        while stack:
            element, in_core = stack.pop()
            if element not in self._around_core and self._is_unwanted(element, in_core):
                yield element
                continue
            in_core = in_core or element is self._core
            if in_core and not self._has_begun:
                self._has_begun = self._begins_content(element)
            if element.tag not in ("pre", "code"):
                stack += [(child, in_core) for child in reversed(element)]

    def _find_core(self, is_marked: bool) -> Element:
        """The innermost container that has most of the prose, and the title if there is one."""
        core, total = self._root, self._sizes[self._root].prose
        articles = list(core.iter("article"))
        if len(articles) == 1 and articles[0] in self._around_title:
            return articles[0]
        element = core
        while len(element):
            element = max(element, key=lambda child: self._sizes[child].prose)
            if self._sizes[element].prose <= 0.6 * total or element.tag in ("nav", "footer"):
                break
            if self._around_title and element not in self._around_title:
                break
            if element.tag == "article" or (element.tag in _CONTAINERS and not is_marked):
                core = element
        return core

    def _begins_content(self, element: Element) -> bool:
        prose = self._sizes[element].prose
        if element.tag in (*HEADINGS, "pre"):
            return prose > 0
        return element.tag == "p" and prose >= _PARAGRAPH_CHARACTERS

    def _is_unwanted(self, element: Element, in_core: bool) -> bool:
        tag, size = element.tag, self._sizes[element]
        if tag == "nav" or element.get("role") in _MENU_ROLES:
            return True
        is_most = size.prose > self._sizes[self._root].prose / 2
        if size.has_code or (is_most and (in_core or self._core.tag != "article")):
            return False
        if tag in ("button", "noscript") or _is_hidden(element):
            # A button in a heading opens a section of an accordion.
            return tag != "button" or element.getparent().tag not in HEADINGS
        if tag not in _NAMEABLE:
            return False
        hint = _hint(_names(element))
        if hint == "clutter":
            return True
        if in_core and (hint == "note" or element in self._around_title):
            return False
        if hint == "frame" or tag in ("header", "footer", "aside"):
            return not in_core or (tag != "a" and size.is_links(1 / 3)) or _is_page_frame(element)
        if (in_core and self._has_begun) or not self._has_prose:
            return False
        return tag in _CONTAINERS and size.is_links(1 / 2)


def _measure(document: Element) -> dict[Element, _Size]:
    sizes = {element: _Size() for element in document.iter()}
    for element, size in reversed(sizes.items()):  # Children before their parent.
        size.prose += len((element.text or "").strip())
        if element.tag == "pre":
            size.has_code = True
        elif element.tag == "a" and leads_elsewhere(element):
            size.prose, size.linked = 0, size.linked + max(size.prose, _IMAGE_CHARACTERS)
        if (parent := element.getparent()) is not None:
            outer = sizes[parent]
            outer.prose += size.prose + len((element.tail or "").strip())
            outer.linked += size.linked
            outer.has_code |= size.has_code
    return sizes


def _names(element: Element) -> str:
    """Its classes and its id. A section's id, or a long one, is a title."""
    names, id = element.get("class", ""), element.get("id", "")
    if element.tag in _CONTAINERS and id.count("-") < 3 and "sect" not in f"{element.tag} {names}":
        names = f"{names} {id}"
    return str(names)


@lru_cache(maxsize=4096)
def _hint(names: str) -> Literal["clutter", "note", "frame"] | None:
    words = _WORD_BREAK.sub(" ", names).lower()
    if _CLUTTER.search(words):
        return "clutter"
    if "note" in words:
        return "note"
    return "frame" if _FRAME.search(words) else None


def _is_hidden(element: Element) -> bool:
    if element.get("role") == "tabpanel" or element.get("hidden") == "until-found":
        return False
    if (style := element.get("style")) and _HIDING_STYLE.search(style):
        return True
    return element.get("hidden") is not None or element.get("aria-hidden") == "true"


def _is_page_frame(element: Element) -> bool:
    """On a page with no container around its content, the header and footer lie right beside it."""
    return bool(element.getparent().tag in ("body", "head"))
