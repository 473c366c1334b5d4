"""The row that every engine gives for a URL."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime


@dataclass
class ScrapeResult:
    url: str
    status: int | None
    title: str | None
    word_count: int
    links_found: list[str]
    error: str | None
    fetched_at: str
    duration_ms: int


FIELDS = tuple(field.name for field in fields(ScrapeResult))
NOT_COMPARED = ("fetched_at", "duration_ms", "links_found")
"""These make no change of a page. Its links may hold tokens, and its digest covers them."""


def timestamp(seconds: float | None = None) -> str:
    """Now, or a Unix time, as ISO 8601 in UTC with milliseconds. Such texts sort by time."""
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds")
