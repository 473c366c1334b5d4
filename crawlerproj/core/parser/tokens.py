"""Where tags, comments and raw text end, by the HTML Standard's tokenizer, as one pattern.

Every repeat is possessive and whatever is left open runs to the end of the page, so no stretch is
scanned more than a few times.
"""

import re

SPACE = r"\t\n\f\r "
_END_OF_NAME = rf"(?![^{SPACE}/>])"


def _any_number_of(*choices: str) -> str:
    # Before Python 3.11.5 a possessive group keeps what its last, failed round consumed. A last
    # choice that fails at once undoes that.
    return f"(?:{'|'.join(choices)}|(?!))*+"


def _named(names: str) -> str:
    return f"(?i:{names}){_END_OF_NAME}"


_NAME = rf"[^{SPACE}/>][^{SPACE}/>=]*+"
_EQUALS = rf"[{SPACE}]*+=[{SPACE}]*+"
_VALUE = rf""""[^"]*+"?|'[^']*+'?|[^{SPACE}>]*+"""
_ATTRIBUTES = _any_number_of(rf"[{SPACE}/]*+{_NAME}(?:{_EQUALS}(?:{_VALUE}))?")
_REST_OF_TAG = rf"[^{SPACE}/>]*+{_ATTRIBUTES}[{SPACE}/]*+>?"
# Short cuts for where the first ">" cannot be inside quotes: there are none, or one just closed.
_QUICK_REST_OF_TAG = rf"""(?:[^>"']*+(?:>|[^>']*+(?<=[^={SPACE}]")>)|{_REST_OF_TAG})"""


def _raw_text(name: str, content: str | None = None) -> str:
    """An element whose content is not markup, up to its end tag. "<title/>" has no content."""
    content = content or _any_number_of("[^<]++", f"<(?!/{_named(name)})")
    return rf"{_named(name)}{_ATTRIBUTES}(?:[{SPACE}]*+/>|[{SPACE}/]*+>?{content})"


# In a script, "<!-- <script> </script>" does not end it: old pages write scripts that way.
_SCRIPT_TAG = _named("script")
_IN_COMMENT = ("[^<-]++", "-(?!->)")
_NOT_SCRIPT_END = f"<(?!/{_SCRIPT_TAG})"
_INNER_SCRIPT = f"<{_SCRIPT_TAG}{_any_number_of(*_IN_COMMENT, _NOT_SCRIPT_END)}(?:</)?"
_SCRIPT = _any_number_of(
    "[^<]++",
    f"<!(?=--){_any_number_of(*_IN_COMMENT, _INNER_SCRIPT, _NOT_SCRIPT_END)}",
    _NOT_SCRIPT_END,
)
_COMMENT = rf"!--(?:-?>|{_any_number_of('[^-]++', '-(?!-!?>)')}(?:--!?>)?)"

_SCOPES = "svg|template|noscript"
_LINKING = "a|area|base|meta|i?frame"
_RAW = "script|style|title|textarea|xmp|plaintext"
# The character classes only save time: they pass most tags before any name is compared.
_ORDINARY = (
    rf"(?:/[b-mo-ru-z]|[cdeg-hj-loqru-wyz]|sp|t[dr]|p[ >]"
    rf"|/(?!{_named(f'a|{_SCOPES}')})[a-zA-Z]"
    rf"|(?!{_named(f'{_LINKING}|{_SCOPES}|{_RAW}')})[a-zA-Z]){_QUICK_REST_OF_TAG}"
)
# Both back ends read such a tag alike, and its few attributes cost lexbor no quadratic time.
_TIDY_ANCHOR = r"""a(?: [a-z-]++="[^"]*+"){1,20}>|/a>"""
_NOTABLE = "|".join(
    [
        *(_raw_text(name) for name in ("title", "textarea", "xmp")),
        rf"{_named('plaintext')}(?s:.*)",
        rf"/?[a-zA-Z]{_REST_OF_TAG}",
    ]
)

TOKEN = re.compile(
    rf"<(?:({_TIDY_ANCHOR})|{_ORDINARY}|{_COMMENT}|(?:[!?]|/(?=[^a-zA-Z]))[^>]*+>?"
    rf"|{_raw_text('script', _SCRIPT)}|{_raw_text('style')}|({_NOTABLE}))",
    re.ASCII,
)
"""Splits a page into threes: text, a tidy <a> or </a>, and any other notable tag or raw element.

Each tag lacks its "<". Both are None for markup that only separates words.
"""

TAG = re.compile(rf"(/?[^{SPACE}/>]++)({_ATTRIBUTES})([{SPACE}/]*+>)?")
"""A notable token's name, its attributes and its end, which is None if the page ends first."""

ATTRIBUTE = re.compile(rf"({_NAME})(?:{_EQUALS}({_VALUE}))?")
