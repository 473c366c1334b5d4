"""Coarse patterns of URLs, by which trap detection groups pages."""

import re

from crawlerproj.core.urls import request_target

LONGEST_PATTERN = 120
TOKEN = re.compile(
    r"(?:(?<![a-zA-Z\d%])|(?<=%[\dA-Fa-f]{2}))"
    r"(?=[a-zA-Z\d]{16})(?=[a-zA-Z]*+\d)(?=\d*+[a-zA-Z])[a-zA-Z\d]++"
)
"""A long run of both letters and digits, such as a session's id."""
FORGERY_TOKEN_NAME = re.compile(
    r"[cx]srf|(?<!an)nonce(?![a-z])"  # An "annonce" is a French advertisement.
    r"|(?<![a-z])(?:sectok|sesskey|authenticity_token|form_?key)(?![a-z])"
)
"""Part of the name of a parameter that guards against forged requests, in lower case."""

_VARYING_SEGMENT = re.compile(r"[^/]*\d[^/]*")
_RETURN_ADDRESS = re.compile(
    r"([?&](?:next|return|redir|back|continue|dest|goto|came_from|refer)\w{0,12}=)"
    r"(?:/|%2f|%252f|http)[^&\n]*+",
    re.IGNORECASE,
)


def family_of(url: str) -> str:
    """Return a pattern so coarse that a trap cannot escape it by growing its path or its query."""
    path, mark, _ = request_target(url).partition("?")
    first, _, rest = path[1:].partition("/")
    if not (rest or mark):
        return "/*"
    pattern = path if mark and "/" not in rest else f"/{first}/*"
    return _VARYING_SEGMENT.sub("*", pattern)[:LONGEST_PATTERN] + ("?*" if mark else "")


def without_return_addresses(text: str) -> str:
    return _RETURN_ADDRESS.sub(r"\1*", text)
