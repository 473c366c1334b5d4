"""A tree as plain text: a line for each block, and code as it was written."""

import re

from lxml import etree

from crawlerproj.page.main_content.formulas import DOLLAR
from crawlerproj.page.main_content.tree import BLOCKS, PARAGRAPHS, Element

_SPACES = re.compile(r"[ \t\n\r\f]+")


def write_text(root: Element) -> str:
    lines = _Lines()
    markers: list[int | None] = []
    """For each open list, the number of its last item, or None if it has bullets."""
    open_cells = 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        tag, starts = element.tag, event == "start"
        if tag in ("td", "th"):
            open_cells += 1 if starts else -1
            if starts and element.getprevious() is not None:
                lines.add(" | ")
        elif tag in ("ul", "ol"):
            markers = [*markers, 0 if tag == "ol" else None] if starts else markers[:-1]
        if tag in BLOCKS or tag == "br":
            if open_cells:
                lines.add(" ")
            else:
                lines.end(blank=tag in PARAGRAPHS and not markers)
        if starts and tag == "li" and markers and not open_cells:
            if markers[-1] is not None:
                markers[-1] += 1
            marker = "-" if markers[-1] is None else f"{markers[-1]}."
            lines.prefix = f"{'  ' * (len(markers) - 1)}{marker} "
        elif tag == "li":
            lines.prefix = ""
        if starts and tag == "pre":
            lines.add_code(element.text or "")
        elif starts or element is not root:
            lines.add((element.text if starts else element.tail) or "")
    lines.end(blank=False)
    return "\n".join(lines.done).strip("\n").replace(DOLLAR, "$")


class _Lines:
    def __init__(self) -> None:
        self.done: list[str] = []
        self.prefix = ""
        """What the next line with text starts with."""
        self._pieces: list[str] = []
        self.add = self._pieces.append

    def add_code(self, code: str) -> None:
        self.done.append(code)
        self.prefix = ""

    def end(self, *, blank: bool) -> None:
        if line := _SPACES.sub(" ", "".join(self._pieces)).strip():
            self.done.append(self.prefix + line)
            self.prefix = ""
        self._pieces.clear()
        if blank and self.done and self.done[-1]:
            self.done.append("")
