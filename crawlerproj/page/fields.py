"""Fields that a user picks from a page with CSS or XPath."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cssselect import SelectorError
from lxml import etree
from parsel import Selector, css2xpath

from crawlerproj.core.errors import UsageError
from crawlerproj.page.main_content.tree import BLOCKS, Element, parse

_WORD_BREAKS = BLOCKS | {"br", "td", "th"}
# Strings are matched only to be passed over.
_CALLED = re.compile(r"""'[^']*'|"[^"]*"|([a-z][\w-]*(?::[\w-]+)?)\s*\(""", re.IGNORECASE)


class Field(NamedTuple):
    name: str
    xpath: str
    is_list: bool


def parse_field(option: str) -> Field:
    """Read NAME=SELECTOR or NAME[]=SELECTOR. Raises `UsageError` for a bad one."""
    label, _, selector = (part.strip() for part in option.partition("="))
    name = label.removesuffix("[]")
    if not (name and selector) or "[" in name:
        raise UsageError(f"--field needs NAME=SELECTOR or NAME[]=SELECTOR, not {option!r}")
    try:
        xpath = selector if selector.startswith(("/", "(")) else css2xpath(selector)
        _check(xpath)
    except (SelectorError, ValueError) as error:
        raise UsageError(f"--field {name} has a bad selector: {error}") from error
    return Field(name, xpath, name != label)


def _check(xpath: str) -> None:
    """Raise `ValueError` for a fault. An unknown function shows only when it is called."""
    page = Selector(text="<p>")
    page.xpath(xpath)
    for function in set(_CALLED.findall(xpath)) - {"", "and", "or", "div", "mod"}:
        try:
            page.xpath(f"{function}()")
        except (ValueError, TypeError) as error:  # Most miss their arguments.
            if "Unregistered function" in str(error):
                raise ValueError(f"XPath 1.0 has no function {function}") from error


def select_fields(html: str, fields: Sequence[Field]) -> dict[str, str | list[str] | None]:
    page = Selector(root=parse(html), type="html")
    found: dict[str, str | list[str] | None] = {}
    for field in fields:
        values = map(_value_of, page.xpath(field.xpath))
        found[field.name] = list(values) if field.is_list else next(values, None)
    return found


def _value_of(match: Selector) -> str:
    if not etree.iselement(match.root):
        return str(match.get()).strip()
    return " ".join("".join(_texts(match.root)).split())


def _texts(root: Element) -> Iterator[str]:
    """Yield an element's text, without that of scripts and styles within it."""
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in _WORD_BREAKS:
            yield " "
        if event == "start" and (element is root or element.tag not in ("script", "style")):
            yield element.text or ""
        elif event == "end" and element is not root:
            yield element.tail or ""
