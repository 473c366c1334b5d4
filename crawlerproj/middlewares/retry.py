"""Deciding whether to try again, by the rules that all our engines share."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.failures import FetchError, http_error, timeout_error
from crawlerproj.engine.downloads import retry_of
from crawlerproj.engine.messages import TRUNCATION_FLAGS, as_reply, fetch_error_of
from crawlerproj.engine.wiring import run_of
from crawlerproj.http.pages import check_status, may_be_page
from crawlerproj.options import Options


class RetryMiddleware:
    """The scheduler gives a retry its backoff, in which it takes no download slot."""

    def __init__(self, crawler: Crawler, options: Options) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._timeout, self._retries = options.timeout, options.retries
        self._chosen_statuses: set[int] | None = None
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._chosen_statuses = {int(code) for code in settings.getlist("RETRY_HTTP_CODES")}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, run_of(crawler).options)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        error = self._passing_fault(response)
        return (error and retry_of(request, error, self._crawler, self._retries)) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        error = fetch_error_of(exception)
        return retry_of(request, error, self._crawler, self._retries) if error else None

    def _passing_fault(self, response: Response) -> FetchError | None:
        if TRUNCATION_FLAGS["time"] in response.flags and may_be_page(as_reply(response)):
            return timeout_error(self._timeout)
        if self._chosen_statuses is not None:
            chosen = response.status in self._chosen_statuses
            return FetchError(http_error(response.status).text, retryable=True) if chosen else None
        try:
            if response.status >= 400:
                check_status(as_reply(response))
        except FetchError as error:
            return error
        return None
