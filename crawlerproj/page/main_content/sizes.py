"""How much of each element is prose, and how much is links."""

from dataclasses import dataclass

from crawlerproj.page.main_content.tree import BLOCKS, Element, leads_elsewhere

PARAGRAPH_CHARACTERS = 80
_IMAGE_CHARACTERS = 4
"""The least that a link counts for, so that a row of logos is a menu too."""


@dataclass(slots=True)
class Size:
    """Of an element with all that is in it, in characters."""

    prose: int = 0
    linked: int = 0
    in_paragraphs: int = 0
    """The prose that comes in long runs, as opposed to labels, dates and prices."""
    run: int = 0
    """The prose that is in no block within the element."""
    has_code: bool = False

    @property
    def total(self) -> int:
        return self.prose + self.linked

    def is_links(self, share: float) -> bool:
        return self.linked > share * self.total


def measure(root: Element) -> dict[Element, Size]:
    sizes = {element: Size() for element in root.iter()}
    for element, size in reversed(sizes.items()):  # Children before their parent.
        tag, own = element.tag, len((element.text or "").strip())
        size.prose += own
        size.run += own
        if tag == "pre":
            size.has_code = True
        elif tag == "a" and leads_elsewhere(element):
            size.linked += max(size.prose, _IMAGE_CHARACTERS)
            size.prose = size.run = size.in_paragraphs = 0
        is_block = tag in BLOCKS or tag == "body"
        if is_block and (size.run >= PARAGRAPH_CHARACTERS or tag == "tr"):
            size.in_paragraphs += size.run
        if element is not root:
            outer, tail = sizes[element.getparent()], len((element.tail or "").strip())
            outer.prose += size.prose + tail
            outer.run += tail if is_block else size.run + tail
            outer.linked += size.linked
            outer.in_paragraphs += size.in_paragraphs
            outer.has_code |= size.has_code
    return sizes
