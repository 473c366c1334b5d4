"""Why one URL failed, and the text of its row's `error`."""

from enum import StrEnum
from http import HTTPStatus

from crawlerproj.core.errors import CrawlerError, describe

GONE_STATUSES = frozenset({404, 410})


class FailureKind(StrEnum):
    """Each value is the fixed prefix of an error text."""

    HTTP = "HTTP"
    TIMEOUT = "Timeout"
    CONNECTION = "ConnectionError"
    PARSE = "ParseError"
    INVALID_URL = "Invalid URL"
    DISALLOWED = "Disallowed by robots.txt"
    TOO_LARGE = "Too large"
    REDIRECT_LOOP = "Redirect loop"
    BAD_REDIRECT = "Bad redirect"
    PRIVATE_ADDRESS = "Private address"
    CHALLENGE = "Challenge page"
    SITE_DOWN = "Site down"
    NOT_ARCHIVED = "Not in the archive"


def kind_of(error: str) -> FailureKind | None:
    """The kind of a row's error text; None for a text that a user's pipeline wrote."""
    return next((kind for kind in FailureKind if error.startswith(kind)), None)


class FetchError(Exception):
    """One URL's failure. It becomes a row or a skip, and never ends a run."""

    def __init__(self, text: str, *, status: int | None = None, retryable: bool = False) -> None:
        super().__init__(text)
        self.text = text
        self.status = status
        self.retryable = retryable

    @property
    def kind(self) -> FailureKind | None:
        return kind_of(self.text)

    @property
    def unanswered(self) -> bool:
        """Whether the server was tried and gave no whole response."""
        return self.kind in (FailureKind.CONNECTION, FailureKind.TIMEOUT)

    def after_retries(self, retries: int) -> "FetchError":
        """The final form of this failure. Only HTTP errors say how often they were retried."""
        if not retries or self.kind is not FailureKind.HTTP or not self.retryable:
            return self
        return FetchError(f"{self.text} (after {retries} retries)", status=self.status)

    def of_robots(self) -> "FetchError":
        """What an origin's URLs report when its robots.txt failed this way."""
        if self.kind is FailureKind.PRIVATE_ADDRESS:
            return FetchError(self.text)  # Kept for minutes, so without our traceback.
        return FetchError(f"{self.text} (robots.txt)")


def failure(kind: FailureKind, detail: str, *, status: int | None = None) -> FetchError:
    """A failure that trying again cannot mend."""
    return FetchError(f"{kind}: {detail}", status=status)


class parse_errors:
    """Whatever a parser or decoder raises within becomes the page's ParseError.

    That includes a Rust library's panic, which is no `Exception`. The code within never awaits,
    so no cancellation can pass through here. A `status` goes into any `FetchError` from within.
    """

    def __init__(self, status: int | None = None) -> None:
        self._status = status

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, FetchError):
            error.status = self._status or error.status
        elif error and not isinstance(error, CrawlerError | KeyboardInterrupt | SystemExit):
            raise failure(FailureKind.PARSE, describe(error), status=self._status) from error


def connection_error(detail: str, *, retryable: bool = True) -> FetchError:
    """Refused, reset, cut short, DNS or TLS. A bad certificate is not retryable."""
    return FetchError(f"{FailureKind.CONNECTION}: {detail}", retryable=retryable)


def timeout_error(seconds: float) -> FetchError:
    return FetchError(f"{FailureKind.TIMEOUT} after {seconds:g}s", retryable=True)


def http_error(status: int, *, has_retry_after: bool = False) -> FetchError:
    try:
        phrase = HTTPStatus(status).phrase
    except ValueError:
        phrase = "Unknown Status"
    retryable = 500 <= status < 600 or (status == 429 and has_retry_after)
    return FetchError(f"{FailureKind.HTTP} {status}: {phrase}", status=status, retryable=retryable)
