"""Puts in place what a browser would: streamed parts, shadow roots, lazy images and ticks."""

import re
from collections import defaultdict

from lxml import etree

from crawlerproj.core.output.text import plain_text
from crawlerproj.page.main_content.tree import Element, outermost, parse, remove

_STREAM_CALL = re.compile(r'\$RC\("([^"]+)",\s*"([^"]+)"')
_STREAM_LEVELS = 8
_UNWRAPPED = "unwrapped-element"
_TASK_BOXES = etree.XPath("//input[@type='checkbox'][@disabled][(.. | ../..)[self::li]]")


def assemble(html: str) -> Element:
    """Return the page's tree as it is once it has loaded."""
    is_streamed = "<template id=" in html and "S:" in html
    document = parse(html, keep_comments=is_streamed)
    if is_streamed:
        _place_streamed_parts(document, dict(_STREAM_CALL.findall(html)))
    for shadow_root in document.xpath("//template[@shadowrootmode or @shadowroot][1]"):
        _fill_slots(shadow_root)
    _load_images(document)
    for box in _TASK_BOXES(document):
        box.tag, box.text = _UNWRAPPED, "[ ] " if box.get("checked") is None else "[x] "
        if box.getparent().tag == "label":
            box.getparent().tag = _UNWRAPPED
    etree.strip_tags(document, _UNWRAPPED, etree.Comment)
    return document


def _place_streamed_parts(document: Element, part_ids: dict[str, str]) -> None:
    """React sends a slow part last, hidden, and a script swaps it for a <template>."""
    parts = {id: id.getparent() for id in document.xpath("//@id[contains(., 'S:')]")}
    waiting, fallbacks = set(parts.values()), []
    for _ in range(_STREAM_LEVELS):  # From the outside in, so that no part is moved twice.
        for slot in outermost(document, lambda each: each.tag == "template" or each in waiting):
            id = slot.get("id", "")
            part: Element = parts.get(part_ids.get(id) or re.sub("[BP]:", "S:", id))
            if part in waiting and slot not in waiting:
                fallbacks += [] if "P:" in id else _take_fallback(slot)
                waiting.remove(part)
                part.tail, part.tag, slot.tag = None, _UNWRAPPED, _UNWRAPPED
                slot.append(part)
    remove(fallbacks, document)


def _take_fallback(slot: Element) -> list[Element]:
    """Return the elements up to the comment that closes the slot, and clear the text between."""
    fallback, depth, slot.tail = [], 1, None
    for node in slot.itersiblings():
        if node.tag is etree.Comment:
            depth += node.text.startswith("$") - (node.text == "/$")
        if not depth or node.tag == "template":
            break
        fallback += [] if node.tag is etree.Comment else [node]
        node.tail = None
    return [] if depth else fallback


def _fill_slots(shadow_root: Element) -> None:
    shadow_root.tag, assigned = _UNWRAPPED, defaultdict(list)
    for child in shadow_root.itersiblings():
        assigned[child.get("slot", "")].append(child)
    for slot in list(shadow_root.iter("slot")):
        name, slot.tag, text = slot.get("name", ""), _UNWRAPPED, ""
        if not name:
            text, shadow_root.tail = plain_text(shadow_root.tail or ""), None
        if text.strip() or name in assigned:
            slot.text, slot[:] = text, assigned.pop(name, [])


def _load_images(document: Element) -> None:
    for spare in document.xpath("//noscript[count(*) = 1][img[not(@width < 2)]]"):
        before = spare.getprevious()
        if before is not None and before.tag == "img":
            spare.tag = before.tag = _UNWRAPPED
        elif spare.find("img").get("alt"):
            spare.tag = _UNWRAPPED
    for image in document.iter("img"):
        source = image.get("data-src") or image.get("data-lazy-src") or image.get("data-original")
        if not source and image.get("src", "data:").startswith("data:"):
            source = (image.get("data-srcset") or image.get("srcset", "")).strip().split(" ")[0]
        if source:
            image.set("src", plain_text(source))
