"""A URL's row, made the same way in every engine."""

from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.parser import Document
from crawlerproj.core.result import ScrapeResult, timestamp

MAX_BODY_BYTES = 32 * 1024 * 1024
HUGE_PAGE_BYTES = 1024 * 1024
"""A larger page could hold up other requests, so it is always parsed in a helper process."""


def page_row(url: str, status: int, document: Document | None, duration_ms: int) -> ScrapeResult:
    """The row of a response that just came. `document` is None if it is not HTML."""
    if document is None:
        return ScrapeResult(url, status, None, 0, [], None, timestamp(), duration_ms)
    title, words, links = document.title, document.word_count, list(document.links)
    return ScrapeResult(url, status, title, words, links, None, timestamp(), duration_ms)


def error_row(url: str, error: FetchError, duration_ms: int = 0) -> ScrapeResult:
    return ScrapeResult(url, error.status, None, 0, [], error.text, timestamp(), duration_ms)


def invalid_url() -> FetchError:
    return failure(FailureKind.INVALID_URL, "not an http or https URL")
