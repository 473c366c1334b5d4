"""From a response to a row, the same way in every engine."""

from crawlerproj.core.charset import decode_html
from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.parser import Document, read_document
from crawlerproj.core.parser.references import refresh_target
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import ScrapeResult, timestamp
from crawlerproj.core.urls import resolve_header, without_fragment

MAX_BODY_BYTES = 32 * 1024 * 1024
HUGE_PAGE_BYTES = 1024 * 1024
"""A larger page could hold up other requests, so it is always parsed in a helper process."""


def read_page(
    reply: Reply, html: bytes, backend: str = "auto", mark_actions: bool = False
) -> Document:
    """Parse what `html_body` gave. Any failure is a `FetchError` with the response's status."""
    try:
        text, encoding = decode_html(html, reply.content_type)
        document = read_document(
            text, reply.url, backend=backend, encoding=encoding, mark_actions=mark_actions
        )
    except FetchError as error:
        raise FetchError(error.text, status=reply.status) from error
    if (target := _refresh_header_target(reply)) and target not in document.follow:
        document.follow.append(target)
    return document


def _refresh_header_target(reply: Reply) -> str | None:
    href = without_fragment(refresh_target(reply.header("refresh") or ""))
    return resolve_header(href, reply.url) if href else None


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
