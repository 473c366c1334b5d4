"""A request with its response, and where they lie in the archive."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from crawlerproj.core.reply import Reply
from crawlerproj.core.result import timestamp


@dataclass(frozen=True, slots=True)
class Capture:
    """One WARC record with a body. The archive makes these and the frontier keeps them."""

    file: str
    """The file's name within the content store."""
    offset: int
    length: int
    url: str
    date: str
    """The record's WARC-Date."""
    content_hash: str
    """SHA-256, in hex, of the payload as the server sent it."""
    reusable: bool = False
    """Whether later copies of this payload may be stored as revisits of this record."""
    original: "Capture | None" = None
    """For a revisit, the response record that holds the payload."""
    method: str = "GET"
    decoded_hash: str | None = None
    """SHA-256, in hex, of the payload if that is stored without its Content-Encoding."""
    source: "Capture | None" = None
    """For a rendered page, the record of what the server sent."""

    @property
    def served(self) -> "Capture":
        """The record of what the server sent."""
        return self.source or self

    @property
    def fetched_at(self) -> str:
        return timestamp(datetime.fromisoformat(self.date).timestamp())

    @property
    def stored_hash(self) -> str:
        """The record's WARC-Payload-Digest."""
        return self.decoded_hash or self.content_hash


@dataclass(slots=True, eq=False)
class Exchange:
    """One request with its response, as they went over the wire."""

    reply: Reply
    request_headers: Mapping[str, str]
    """As they are to be stored: without secrets."""
    fetched_at: str
    content_hash: str
    """`reply.body_hash()`, or empty if it is not known yet."""
    unchanged: Capture | None = None
    """The earlier capture of this URL, when the reply is a 304."""
    method: str = "GET"
    request_body: bytes = field(default=b"", repr=False)
    """It may hold a password, so the archive only notes that there was one."""
    is_side: bool = False
    """Whether it was made on another request's behalf, as a media pipeline's download is."""
    source: "Exchange | None" = None
    """For a rendered page, which never went over the wire, the exchange that did."""
