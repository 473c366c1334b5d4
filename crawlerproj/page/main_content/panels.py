"""Opens tabs and accordions, and puts the label of each panel before it."""

import re
from collections import defaultdict
from itertools import islice

from crawlerproj.page.main_content.tree import HEADINGS, Element, remove, set_text

_PANEL = re.compile(r"\btabs?[-_]*(?:pane|content|item)|accordion|faq", re.IGNORECASE)


def open_panels(document: Element) -> None:
    by_id = {id: id.getparent() for id in document.xpath("descendant::*/@id")}
    _label_tabs(document, by_id)
    for button in document.xpath("descendant::*[@aria-expanded or self::button]"):
        _open_accordion(button, by_id)
    for panel in document.xpath("descendant::*[@hidden or @style or @aria-hidden]"):
        names = f"{panel.get('role')} {panel.get('class')} {panel.getparent().get('class')}"
        if panel.tag in ("div", "section", "dd") and _PANEL.search(names):
            _show(panel)


def _label_tabs(document: Element, by_id: dict[str, Element]) -> None:
    radios = set(document.xpath("descendant::input[@type = 'radio']/@id"))
    strips, moved = defaultdict(list), []
    for tab in document.xpath("descendant::*[@role = 'tab' or self::label]"):
        strip = tab.getparent()
        if tab.tag != "label" or tab.get("for") in radios or "tab" in strip.get("class", ""):
            strips[strip.getparent() if strip.tag == "li" else strip].append(tab)
    for strip, tabs in strips.items():
        panels: list[Element] = [by_id.get(tab.get("aria-controls")) for tab in tabs]
        if None in panels:
            panels = _panels_in_order(strip, len(tabs))
        for tab, panel in zip(tabs, panels, strict=False):
            panel.addprevious(label := panel.makeelement("p"))
            set_text(label, _label_of(tab))
            _show(panel)
            moved.append(tab.getparent() if tab.getparent().tag == "li" else tab)
    remove(moved, document)


def _panels_in_order(strip: Element, count: int) -> list[Element]:
    """Find a block for each tab: among the tabs, after them, or within what follows them."""
    groups = [strip]
    for holder in (strip, *islice(strip.iterancestors(), 1)):
        following = list(islice(holder.itersiblings(), count + 1))
        groups += [following, *following[:1]]
    for group in groups:
        children = islice(group, 4 * count)
        panels = [each for each in children if each.tag in ("div", "section", "pre")]
        if len(panels) == count > 1 and panels[0].get("role") != "tab":
            return panels
    return []


def _open_accordion(button: Element, by_id: dict[str, Element]) -> None:
    """Keep a button that is a heading or a question as text, and show what it unfolds."""
    parent, folds = button.getparent(), button.get("aria-expanded") is not None
    is_heading = parent.tag in (*HEADINGS, "dt") or any(each.tag in HEADINGS for each in button)
    is_question = folds and _label_of(button).endswith(("?", "？"))
    if is_heading or is_question or _PANEL.search(button.get("class", "")):
        if button.tag == "button":
            button.tag = "span" if parent.tag in HEADINGS else "div"
        beside = (parent if button.getnext() is None else button).getnext() if folds else None
        if (panel := by_id.get(button.get("aria-controls"), beside)) is not None:
            _show(panel)


def _label_of(control: Element) -> str:
    return "".join(islice(control.itertext(), 20))[:500].strip()


def _show(panel: Element) -> None:
    for name in ("hidden", "style", "aria-hidden"):
        panel.attrib.pop(name, None)
