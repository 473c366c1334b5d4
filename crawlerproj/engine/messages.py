"""Between Scrapy's requests, responses and exceptions, and those that all our engines share."""

from typing import get_args

from scrapy import Request, exceptions
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from crawlerproj.core.errors import describe
from crawlerproj.core.failures import (
    FailureKind,
    FetchError,
    connection_error,
    failure,
    timeout_error,
)
from crawlerproj.core.reply import Reply, Truncation
from crawlerproj.core.urls import hostname, repair
from crawlerproj.engine.meta import ADDRESS, LINK

TRUNCATION_FLAGS = {why: f"truncated ({why})" for why in get_args(Truncation)}
NEVER_CONNECTED = (exceptions.DownloadConnectionRefusedError, exceptions.CannotResolveHostError)


def url_of(request: Request) -> str:
    """The request's URL as `core.urls` spells it: without credentials or a fragment."""
    url, link = request.url, request.meta.get(LINK)
    if (link and link.url == url) or not is_http(url):
        return url
    return repair(url) or url


def address_of(request: Request) -> str:
    """Return the URL that the server sees, by which cookies and credentials are chosen."""
    return request.meta.get(ADDRESS) or url_of(request)


def host_of(request: Request) -> str:
    """Empty for a URL that goes to no server."""
    return hostname(url_of(request)) if request.url.partition(":")[2].startswith("//") else ""


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def header_pairs(headers: Headers) -> list[tuple[str, str]]:
    return [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in dict.items(headers)
        for value in values
    ]


def as_headers(pairs: list[tuple[str, str]]) -> Headers:
    """The same as `Headers(pairs, "latin-1")`, without checking each name's and value's type."""
    headers = Headers(encoding="latin-1")
    for name, value in pairs:
        key = name.encode("latin-1").title()
        dict.setdefault(headers, key, []).append(value.encode("latin-1"))
    return headers


def sent_headers(request: Request) -> dict[str, str]:
    sent: dict[str, str] = {}
    for name, value in header_pairs(request.headers):
        joint = "; " if name == "Cookie" else ", "
        sent[name] = sent[name] + joint + value if name in sent else value
    return sent


def as_reply(response: Response) -> Reply:
    url = response.url if response.request is None else url_of(response.request)
    if response.request is not None and response.url != response.request.url:
        url = repair(response.url) or url
    reply = Reply(url, response.status, header_pairs(response.headers), response.body)
    if response.flags:
        flagged = (why for why, flag in TRUNCATION_FLAGS.items() if flag in response.flags)
        reply.truncated = next(flagged, None)
    return reply


def as_response(request: Request, reply: Reply) -> Response:
    """Return Scrapy's response for a reply that did not come off the wire."""
    headers = as_headers(reply.headers)
    kind = responsetypes.from_args(headers, request.url, body=reply.body)
    flags = [TRUNCATION_FLAGS[reply.truncated]] if reply.truncated else []
    return kind(request.url, status=reply.status, headers=headers, body=reply.body, flags=flags)


def fetch_error_of(error: BaseException | None) -> FetchError | None:
    """What an exception means for its URL's row, if it is a failure to fetch that URL."""
    return error if isinstance(error, FetchError) else getattr(error, "fetch_error", None)


def explained_by(error: BaseException, meaning: FetchError) -> BaseException:
    """Scrapy's own exception goes on to middlewares and errbacks, which know it by its class."""
    error.fetch_error = meaning  # type: ignore[attr-defined]
    return error


def meaning_of(error: Exception, timeout: float) -> FetchError:
    """What an exception of another download handler means."""
    if isinstance(error, exceptions.DownloadTimeoutError) or "Timeout" in type(error).__name__:
        return timeout_error(timeout)
    if isinstance(error, exceptions.DownloadCancelledError):
        return failure(FailureKind.TOO_LARGE, str(error))
    if isinstance(error, exceptions.NotSupported | exceptions.UnsupportedURLSchemeError):
        return failure(FailureKind.INVALID_URL, "not an http or https URL")
    return connection_error(
        describe(error), retryable=not isinstance(error, exceptions.StopDownload)
    )
