"""An HTTP response as it came off the wire, whichever client read it."""

import hashlib
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Literal

Headers = list[tuple[str, str]]
"""In wire order, with the sender's spelling. Bytes are decoded as Latin-1, so none is lost."""

Truncation = Literal["length", "time", "unspecified"]
"""WARC's words for why a body is not whole. "unspecified" means that we chose not to read it."""

_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
_UNKNOWN_TYPES = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})


@dataclass(slots=True)
class Reply:
    url: str
    status: int
    headers: Headers
    body: bytes = b""
    """Without transfer coding (chunks), but still with its Content-Encoding."""
    truncated: Truncation | None = None
    reason: str = ""
    version: str = "HTTP/1.1"
    address: str | None = None

    def header(self, name: str) -> str | None:
        """The first value of a header, whose name is given in lower case."""
        for key, value in self.headers:
            if key.lower() == name:
                return value
        return None

    def header_values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def headers_without(self, *names: str) -> Headers:
        return [pair for pair in self.headers if pair[0].lower() not in names]

    def body_hash(self) -> str:
        """SHA-256, in hex."""
        return hashlib.sha256(self.body).hexdigest()

    @property
    def content_type(self) -> str | None:
        """Browsers obey the last of several Content-Type headers."""
        for key, value in reversed(self.headers):
            if key.lower() == "content-type":
                return value
        return None

    @property
    def media_type(self) -> str:
        """Content-Type without parameters, or "" when it says nothing and the body decides."""
        return _media_type(self.content_type or "")

    @property
    def declares_html(self) -> bool:
        return self.media_type in _HTML_TYPES


@lru_cache(maxsize=32)
def _media_type(content_type: str) -> str:
    essence = content_type.partition(";")[0].rpartition(",")[2].strip().lower()
    return "" if essence in _UNKNOWN_TYPES or "/" not in essence else essence


class BodyPlan(Enum):
    """What a client does with a body, once it has the headers."""

    WHOLE = "whole"
    """Read it all. Passing the size or time limit is a failure."""
    AS_MUCH_AS_FITS = "as much as fits"
    """At the size or time limit, keep what came and mark it truncated."""
    NONE = "none"
    """Stop at the headers."""


def plan_body(head: Reply, *, archiving: bool) -> BodyPlan:
    """The plan for a page. `head` has no body yet."""
    if head.media_type.startswith(("audio/", "video/")):
        return BodyPlan.NONE
    if head.declares_html and 200 <= head.status < 300:
        return BodyPlan.WHOLE
    if archiving or head.declares_html or not head.media_type:
        return BodyPlan.AS_MUCH_AS_FITS
    return BodyPlan.NONE
