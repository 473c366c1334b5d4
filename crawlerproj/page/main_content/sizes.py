"""How much of each element is prose, and how much is links."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from crawlerproj.page.main_content.tree import BLOCKS, Element, leads_elsewhere, remove

_BLOCKS = BLOCKS | {"body"}
PARAGRAPH_CHARACTERS = 80
_IMAGE_CHARACTERS = 4
"""The least that a link counts for, so that a row of logos is a menu too."""


@dataclass(slots=True)
class Size:
    """Of an element with all that is in it, in characters."""

    prose: int
    linked: int
    in_paragraphs: int
    """The prose that comes in long runs, as opposed to labels, dates and prices."""
    run: int
    """The prose that is in no block within the element."""
    has_code: bool

    @property
    def total(self) -> int:
        return self.prose + self.linked

    def is_links(self, share: float) -> bool:
        return self.linked > share * self.total


class Sizes(dict[Element, Size]):
    """The size of each element of a tree."""

    def __init__(self, document: Element) -> None:
        self._measure(list(document.iter()))

    def remove(self, elements: Iterable[Element], root: Element) -> None:
        """Take them out of the tree, and measure anew what held them."""
        elements = list(elements)
        holders: dict[Element, None] = {}
        for element in elements:
            new = list(takewhile(lambda each: each not in holders, element.iterancestors()))
            holders.update(dict.fromkeys(reversed(new)))
        remove(elements, root)
        self._measure(list(holders))

    def _measure(self, parents_first: list[Element]) -> None:
        for element in reversed(parents_first):
            tag, text = element.tag, element.text
            prose = run = len(text.strip()) if text else 0
            linked, in_paragraphs, has_code = 0, 0, tag == "pre"
            for child in element:
                inner, tail = self[child], len((child.tail or "").strip())
                prose += inner.prose + tail
                run += tail if child.tag in _BLOCKS else inner.run + tail
                linked += inner.linked
                in_paragraphs += inner.in_paragraphs
                has_code |= inner.has_code
            if tag == "a" and leads_elsewhere(element):
                linked += max(prose, _IMAGE_CHARACTERS)
                prose = run = in_paragraphs = 0
            elif tag == "tr" or (run >= PARAGRAPH_CHARACTERS and tag in _BLOCKS):
                in_paragraphs += run
            self[element] = Size(prose, linked, in_paragraphs, run, has_code)
