"""Which part of a page is its own content, and which is what every page of its site has.

The page's own word comes first: <main>, <nav>, ARIA roles and what is hidden. Then come guesses,
from class names and from the share of a block's text that is links. No guess removes code.
"""

import re
from collections.abc import Iterator
from itertools import islice

from crawlerproj.page.main_content.names import kind_of
from crawlerproj.page.main_content.sizes import PARAGRAPH_CHARACTERS, Size, Sizes
from crawlerproj.page.main_content.tree import HEADINGS, Element, outermost, remove, set_text
from crawlerproj.page.main_content.trimming import are_alike, trim

_NEVER_READ = (
    *("title", "script", "style", "template", "svg", "canvas", "iframe", "object", "video"),
    *("audio", "select", "input", "textarea", "dialog"),
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CONTAINERS = frozenset(
    {"div", "section", "aside", "header", "footer", "form", "center", "table", "td", "ul", "ol"}
)
_NAMEABLE = _CONTAINERS | {"p", "a", "span", "li", "dl", "details"}
_MENU_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar"}
)
_FORUM_URL = re.compile(
    r"\b(?:forums?|(?:show)?threads?|viewtopic|topic|discussions?|comments)[./]"
)
_INTRODUCTION_CHARACTERS = 1500
_FORM_CHARACTERS = 400


def main_element(document: Element, html: str, url: str) -> Element:
    """Remove the rest from the tree, and return the element that holds the content."""
    summary = document.xpath("(//title)[1]/text() | (//meta[@name='description'])[1]/@content")
    remove(document.iter(*_NEVER_READ), document)
    is_forum = "DiscussionForumPosting" in html or "QAPage" in html or _FORUM_URL.search(url)
    sizes = Sizes(document)
    pruner = _Pruner(document, sizes, is_forum=bool(is_forum))
    pruner.remove_unread()
    pruner.remove_guessed()
    trim(root := pruner.root, sizes, pruner.around_title)
    if not any(map(str.strip, root.itertext())) and root.find(".//img[@alt]") is None:
        root.clear()
        for line in summary:
            root.append(paragraph := root.makeelement("p"))
            set_text(paragraph, line)
    return root


class _Pruner:
    def __init__(self, document: Element, sizes: Sizes, *, is_forum: bool) -> None:
        self._sizes, self._is_forum = sizes, is_forum
        marked = document.xpath("//main | //*[@role='main']")
        main = max(marked, key=lambda element: sizes[element].total, default=document)
        has_title = any(sizes[h1].prose for h1 in main.iter("h1"))
        least = sizes[document].in_paragraphs / (20 if has_title else 5)
        self.root = main if sizes[main].total > least else document
        self._is_marked = self.root is not document
        # Of a site's name and a page's title, the title comes last.
        titles = [h1 for h1 in self.root.xpath("descendant::h1[position() < 3]") if sizes[h1].prose]
        self.around_title = {titles[-1], *titles[-1].iterancestors()} if titles else set()

    def remove_unread(self) -> None:
        unread = outermost(self.root, self._is_unread)
        left = self._sizes[self.root].total - sum(self._sizes[each].total for each in unread)
        if self._is_marked and any(self._sizes[h1].total == left for h1 in self.root.iter("h1")):
            unread = [each for each in unread if each.tag != "nav"]  # The page is an index.
        if left:
            self._sizes.remove(unread, self.root)

    def _is_unread(self, element: Element) -> bool:
        tag, size, whole = element.tag, self._sizes[element], self._sizes[self.root]
        is_most = size.prose > whole.prose / 2
        if element is self.root or (is_most and element in self.around_title):
            return False
        if tag == "nav" or element.get("role") in _MENU_ROLES:
            return True
        if is_most and not (self.around_title and whole.in_paragraphs > size.in_paragraphs):
            return False
        kind = kind_of(element) if tag in _NAMEABLE else None
        is_unseen = kind == "unseen" or (kind == "overlay" and tag in _CONTAINERS)
        is_control = tag in ("button", "label", "noscript")
        return not size.has_code and (is_unseen or is_control or _is_hidden(element))

    def remove_guessed(self) -> None:
        """With too little left, the page is an index or a discussion, and its lists stay."""
        sizes, guessed = self._sizes, set(self._guessed())
        left = sizes[self.root].total - sum(sizes[each].total for each in guessed)
        prose = sizes[self.root].in_paragraphs - sum(sizes[each].in_paragraphs for each in guessed)
        kinds = (None, "tools") if prose else (None, "tools", "comments", "clutter", "appeal")
        lists = {each for each in guessed if kind_of(each) in kinds or not left}
        if prose < _INTRODUCTION_CHARACTERS and sum(sizes[each].total for each in lists) > 2 * left:
            guessed -= lists
        sizes.remove(guessed, self.root)

    def _guessed(self) -> Iterator[Element]:
        self._core = core = self._find_core()
        around_core = {core, *core.iterancestors()}
        has_begun = self._is_marked  # Whether the content's first heading or paragraph is past.
        stack = [(child, self.root is core) for child in reversed(self.root)]
        while stack:
            element, in_core = stack.pop()
            if element not in around_core and self._is_guessed(element, in_core, has_begun):
                yield element
                continue
            in_core = in_core or element is core
            if in_core and not has_begun and element.tag in (*HEADINGS, "pre", "p"):
                least = PARAGRAPH_CHARACTERS if element.tag == "p" else 1
                has_begun = self._sizes[element].prose >= least
            if element.tag != "code" and kind_of(element) != "note":
                stack += [(child, in_core) for child in reversed(element)]

    def _find_core(self) -> Element:
        """The innermost container that has most of the prose, and the title if there is one."""
        core, total = self.root, self._sizes[self.root].prose
        articles = list(core.iter("article"))
        if len(articles) == 1 and articles[0] in self.around_title:
            return articles[0]
        element = core
        while len(element):
            element = max(element, key=lambda child: self._sizes[child].prose)
            if self._sizes[element].prose <= 0.6 * total or element.tag in ("nav", "footer"):
                break
            if self.around_title and element not in self.around_title:
                break
            if not self.around_title and any(
                are_alike(element, each) for each in element.getparent()
            ):
                break
            if element.tag == "article" or (element.tag in _CONTAINERS and not self._is_marked):
                core = element
        return core

    def _is_guessed(self, element: Element, in_core: bool, has_begun: bool) -> bool:
        tag, size = element.tag, self._sizes[element]
        if tag not in _NAMEABLE or size.has_code or (in_core and element in self.around_title):
            return False
        if _is_data(element, size):
            return False
        kind = kind_of(element)
        if kind == "comments" and tag in _CONTAINERS | {"li"} and not self._is_forum:
            return element not in self.around_title
        is_most = size.prose > self._sizes[self.root].prose / 2
        is_in_a_sentence = tag in ("a", "span") and self._sizes[element.getparent()].run > size.run
        if (
            is_in_a_sentence
            or kind == "note"
            or (is_most and (in_core or self._core.tag != "article"))
        ):
            return False
        if kind == "clutter" or (
            kind == "tools" and (size.is_links(1 / 4) or not size.in_paragraphs)
        ):
            return True
        if kind == "appeal":  # Paragraphs that offer nothing to click are about something else.
            return element.find("p") is None or bool(element.xpath("(.//a | .//form)[1]"))
        if tag == "form" and not self._is_forum:
            return size.in_paragraphs < _FORM_CHARACTERS
        if kind == "frame":
            # With no container around the content, the header and footer lie right beside it.
            if not in_core or element.getparent().tag in ("body", "head"):
                return True
            is_heading = tag == "header" and any(each.tag in HEADINGS for each in element)
            return tag != "a" and not is_heading and size.is_links(1 / 3)
        return not (in_core and has_begun) and tag in _CONTAINERS and size.is_links(1 / 2)


def _is_data(element: Element, size: Size) -> bool:
    """Whether it is a table with headings or a cell with one value, and so no layout."""
    if element.tag == "td":
        return size.run == size.prose and len(list(islice(element.iter("a"), 3))) < 3
    return bool(element.tag == "table" and element.xpath("(tr | */tr)[1]/th[2]"))


def _is_hidden(element: Element) -> bool:
    if (style := element.get("style")) and _HIDING_STYLE.search(style):
        return True
    if element.get("aria-hidden") == "true":  # A note's title may be hidden only from the blind.
        return "title" not in element.get("class", "") or kind_of(element) != "note"
    return element.get("hidden") not in (None, "until-found") or element.get("role") == "tooltip"
