"""Where tags, comments and raw text end, by the HTML Standard's tokenizer, as one pattern.

Every repeat is possessive and whatever is left open runs to the end of the page, so no stretch is
scanned more than a few times.
"""

import re
import sys
from functools import cache

from crawlerproj.core.errors import UsageError

SPACE = r"\t\n\f\r "
_END_OF_NAME = rf"(?![^{SPACE}/>])"


def choose_backend(name: str) -> str:
    """Return the name of a parser, or raise `UsageError`. "auto" is the tokenizer in this file."""
    if name == "lexbor":
        raise UsageError("the lexbor parser was removed: use auto, the default, which is as fast")
    if name not in ("auto", "html.parser"):
        raise UsageError(f"Unknown HTML parser {name!r}: use auto or html.parser")
    return name


def preprocessed(html: str) -> str:
    """Replace NUL, and end each line with LF, as the standard does before it reads a page."""
    if "\r" in html:
        html = html.replace("\r\n", "\n").replace("\r", "\n")
    return html.replace("\0", "\ufffd")


def _any_number_of(*choices: str) -> str:
    # Before Python 3.11.5 a possessive group keeps what its last, failed round consumed. A last
    # choice that fails at once undoes that.
    undo = "|(?!)" if sys.version_info < (3, 11, 5) else ""
    return f"(?:{'|'.join(choices)}{undo})*+"


def _named(names: str) -> str:
    return f"(?i:{names}){_END_OF_NAME}"


def _tidy_attributes(unless: str = "") -> str:
    return _any_number_of(f'[ \n]++{unless and f"(?!{unless})"}[a-z-]++="[^"]*+"')


_NAME = rf"[^{SPACE}/>][^{SPACE}/>=]*+"
_EQUALS = rf"[{SPACE}]*+=[{SPACE}]*+"
_VALUE = rf""""[^"]*+"?|'[^']*+'?|[^{SPACE}>]*+"""
_ATTRIBUTES = _any_number_of(rf"[{SPACE}/]*+{_NAME}(?:{_EQUALS}(?:{_VALUE}))?")
_REST_OF_TAG = rf"[^{SPACE}/>]*+{_ATTRIBUTES}[{SPACE}/]*+>?"
# A short cut for where the first ">" cannot be inside quotes: there are none, or one just closed.
_SIMPLE_REST_OF_TAG = rf"""(?:[^>']*+(?<=[^={SPACE}]")>|[^>"']*+>)"""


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
_BOGUS_COMMENT = r"(?:[!?]|/(?![a-zA-Z]))[^>]*+>?"

_SCOPES = "svg|template|noscript"
_RAW_TEXT_NAMES = "script|style|title|textarea|xmp|plaintext"
_NOTABLE_NAMES = f"a|area|base|link|meta|i?frame|{_SCOPES}|{_RAW_TEXT_NAMES}"
# Only for speed: most tags have one of these shapes, and no notable name starts this way.
_COMMON_TAG = (
    r"/(?:span>|a>|[b-mo-ru-z][a-z0-9]*+>|t[abdhr][a-z]*+>|strong>)"
    r'|span class="[^"]*+">|p>|li>'
    r"|(?:[cdeghjkoqru-wyz]|s(?:p|tr)|t[abdhr]|p(?![lL])|l(?![iI][nN])|b(?![aA]))[a-z]*+"
    rf'(?:>| class="[^"]*+">|{_SIMPLE_REST_OF_TAG})'
)
# So are these. A tidy link's group holds its href, if it has one that is more than a fragment.
_TIDY_LINK = (
    "a"
    + _tidy_attributes(unless="href=")
    + f'(?:>|[ \n]++href="(?:#[^"]*+|([^"]*+))"{_tidy_attributes()}>)'
)
_TIDY_WITHOUT_A_PAGE = (
    f"meta{_tidy_attributes(unless='http-equiv=.(?!Content-)')} ?/?>"
    f'|link rel="stylesheet"{_tidy_attributes()} ?/?>'
)
_NOTABLE = "|".join(
    [
        *(_raw_text(name) for name in ("title", "textarea", "xmp")),
        rf"{_named('plaintext')}(?s:.*)",
        rf"/?[a-zA-Z]{_REST_OF_TAG}",
    ]
)


@cache
def token_pattern(*, tidy_links: bool) -> re.Pattern[str]:
    """Matches all markup, and has two groups.

    The first holds a tidy link's href. The second holds a notable tag or raw element, without its
    "<". Without `tidy_links`, every link is such a tag.
    """
    choices = [
        _COMMON_TAG,
        _TIDY_LINK if tidy_links else "(?!)()",
        _TIDY_WITHOUT_A_PAGE,
        rf"(?:/(?!{_named(_SCOPES)})|(?!{_named(_NOTABLE_NAMES)}))[a-zA-Z]{_REST_OF_TAG}",
        _COMMENT,
        _BOGUS_COMMENT,
        _raw_text("script", _SCRIPT),
        _raw_text("style"),
        f"({_NOTABLE})",
    ]
    common_run = _any_number_of(f"[{SPACE}]*+<(?:{_COMMON_TAG})")
    return re.compile(f"<(?:{'|'.join(choices)}){common_run}", re.ASCII)


@cache
def outline_pattern() -> re.Pattern[str]:
    """Matches a stretch of text and of tags that say nothing, and then a link or one token.

    The groups are the stretch; the href and the content of a link that says no more than those;
    and else the token, without its "<". That is empty for a comment and at the end of the page.
    """
    notable = _named(f"a|h[1-6]|{_SCOPES}|{_RAW_TEXT_NAMES}")
    bare_tag = rf'/?+(?:span|(?!{notable})[a-zA-Z][a-zA-Z0-9]*+)(?: class="[^"<>]*+")?(?: ?/)?>'
    # The first choices and the look for a link are only for speed.
    silent = f"<(?:p>|/p>|li>|/li>|(?!a |/a>)(?:{bare_tag}|(?![a-zA-Z!?/])))"
    stretch = "[^<]*+" + _any_number_of(f"{silent}[^<]*+")
    token = "|".join([_raw_text("script", _SCRIPT), _raw_text("style"), _NOTABLE])
    # Only for speed.
    extras = _any_number_of(' (?:class|title|target|accesskey)="[^"]*+"')
    link = rf'a{extras} href="([^"]++)"{extras}>({stretch})</a>'
    return re.compile(
        rf"({stretch})(?:<(?:{link}|{_COMMENT}|{_BOGUS_COMMENT}|({token}))|\Z)", re.ASCII
    )


TAG = re.compile(rf"(/?[^{SPACE}/>]++)({_ATTRIBUTES})([{SPACE}/]*+>)?")
"""A notable token's name, its attributes and its end, which is None if the page ends first."""

ATTRIBUTE = re.compile(rf"({_NAME})(?:{_EQUALS}({_VALUE}))?")
