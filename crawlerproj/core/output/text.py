"""Making text from the web harmless where it is shown."""

import dataclasses
import json
import re
from typing import Any

_NOT_TEXT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_NOT_PRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def printable(text: str) -> str:
    """One line with nothing that a terminal would act on."""
    return _NOT_PRINTABLE.sub("\ufffd", text)


def plain_text(text: str) -> str:
    """Without the characters that XML forbids and spreadsheets choke on."""
    return _NOT_TEXT.sub("\ufffd", text)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return plain_text(f"'{text}" if risky else text)


def to_json(value: object) -> str:
    """One line of strict JSON. What JSON has no form for becomes text, a list or null."""
    try:
        line = _encode(value)
    except ValueError:
        line = _encode(json.loads(json.dumps(value, default=_jsonable), parse_constant=_no_number))
    return line if line.isascii() else _UNSAFE_IN_JSON.sub(_escape, line)


def _jsonable(value: Any) -> object:
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _no_number(constant: str) -> None:
    """NaN and Infinity are not JSON."""


def _escape(match: re.Match[str]) -> str:
    is_surrogate = "\ud800" <= match[0] <= "\udfff"
    return "\ufffd" if is_surrogate else f"\\u{ord(match[0]):04x}"


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_jsonable).encode
