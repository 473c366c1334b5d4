"""Whether a response is a page, judged the same way in every engine."""

from crawlerproj.core.charset import looks_like_html
from crawlerproj.core.failures import FailureKind, failure, http_error, timeout_error
from crawlerproj.core.reply import Reply
from crawlerproj.http.challenges import check_challenge
from crawlerproj.http.content_coding import decode_body
from crawlerproj.http.retry_after import retry_after


def check_status(reply: Reply) -> None:
    """Raise `FetchError` for a challenge page, a 4xx or a 5xx."""
    check_challenge(reply)
    if reply.status >= 400:
        raise http_error(reply.status, has_retry_after=retry_after(reply) is not None)


def may_be_page(head: Reply) -> bool:
    return 200 <= head.status < 300 and (head.declares_html or not head.media_type)


def html_body(reply: Reply, *, max_size: int, timeout: float) -> bytes | None:
    """The decompressed HTML of a successful response, or None if it holds none.

    Raises `FetchError` if the page is not whole. That can be retryable, so engines call this as
    part of an attempt.
    """
    if not may_be_page(reply):
        return None
    body = decode_body(reply, max_size)
    if not reply.declares_html and not looks_like_html(body):
        return None
    if reply.truncated == "time":
        raise timeout_error(timeout)
    if reply.truncated:
        raise failure(FailureKind.TOO_LARGE, f"body is over {max_size} bytes", status=reply.status)
    return body
