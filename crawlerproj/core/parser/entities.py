"""Character references, such as "&amp;", as a browser decodes them."""

import re
from html import unescape
from html.entities import html5

_NAMED = re.compile(r"&([a-zA-Z0-9]++[;=]?)")
# The usual ones, from "&#32;" to "&#99;", need no care.
_NUMERIC = re.compile(r"&#(?!(?:3[2-9]|[4-9][0-9]);)(?:([0-9]++)|[xX]([0-9a-fA-F]++));?")


def decode_text(text: str) -> str:
    return unescape(_NUMERIC.sub(_numeric, text)) if "&" in text else text


def decode_attribute(value: str) -> str:
    """In an attribute only a whole name counts, so that "?a=1&copy=2" holds no "©"."""
    if value.count("&") == value.count("&amp;"):
        return value.replace("&amp;", "&")
    return decode_text(_NAMED.sub(_escape_unless_whole, value))


def _escape_unless_whole(name: re.Match[str]) -> str:
    return name[0] if name[1] in html5 else f"&amp;{name[1]}"


def _numeric(reference: re.Match[str]) -> str:
    """Respell what html.unescape would drop, such as a control code, or fail on: endless digits."""
    digits = (reference[1] or reference[2]).lstrip("0")[:8] or "0"
    code = int(digits, 10 if reference[1] else 16)
    control = 0 < code < 0x20 or code == 0x7F
    noncharacter = 0xFDD0 <= code <= 0xFDEF or (code & 0xFFFE == 0xFFFE and code <= 0x10FFFF)
    return chr(code) if control or noncharacter else f"&#{code};"
