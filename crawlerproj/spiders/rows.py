"""From a Scrapy response or failure to a row, by the rules that all our engines share."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from crawlerproj.core.charset import decode_html
from crawlerproj.core.errors import UsageError, describe
from crawlerproj.core.failures import FailureKind, FetchError, failure, parse_errors
from crawlerproj.core.helpers.pool import HelperDied
from crawlerproj.core.reading import HUGE_PAGE_BYTES, error_row, page_row
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import ScrapeResult
from crawlerproj.engine.messages import as_reply
from crawlerproj.engine.meta import DURATION, LINK
from crawlerproj.engine.parts import ending_of, helpers_of
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.http.content_coding import decode_body
from crawlerproj.http.pages import check_status, html_body
from crawlerproj.http.redirects import check_hop, redirect_target
from crawlerproj.items import is_field_name, with_fields
from crawlerproj.options import Options
from crawlerproj.politeness.host import WithdrawnError
from crawlerproj.scope.contents import BodyReader, Contents
from crawlerproj.spiders.pages import PageReading
from crawlerproj.spiders.plans import SeededPlan

logger = logging.getLogger(__name__)

_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-datadome")


def redirect_or_error(response: Response, link: Link) -> str | None:
    """Where a redirect leads, or None for a success. Raises `FetchError` for anything else."""
    if response.status < 300:
        return None
    reply = as_reply(response)
    try:
        check_status(reply)
    except FetchError as error:
        if link.purpose is Purpose.OUTSIDE and any(map(reply.header, _CHALLENGE_HEADERS)):
            raise FetchError(f"{error.text} (challenge page)", status=error.status) from None
        raise
    if target := redirect_target(reply):
        check_hop((*link.chain, link.url), target, reply.status)
    return target


class RowMaker:
    def __init__(
        self, crawler: Crawler, plan: SeededPlan, extract: Callable[[HtmlResponse], Any] | None
    ) -> None:
        self._crawler = crawler
        self._plan = plan
        self._extract = extract
        self._options = Options.read(crawler.settings)
        self._helpers = helpers_of(crawler)

    @cached_property
    def _reader(self) -> BodyReader:
        """Not before the job is open, which may remember a login."""
        plan = self._plan
        return BodyReader(self._options.parser, "assets" in plan.extras, plan.skips_actions)

    def of_status(self, response: Response, target: str | None = None) -> ScrapeResult:
        """The row of a response with no page in it. A redirect's one link is its `target`."""
        meta = response.meta
        row = page_row(self._url(meta[LINK]), response.status, None, meta.get(DURATION, 0))
        row.links_found = [target] if target else []
        return row

    def of_error(self, meta: Mapping[str, Any], error: FetchError) -> ScrapeResult:
        final = error.after_retries(meta.get("retry_times", 0))
        return error_row(self._url(meta[LINK]), final, meta.get(DURATION, 0))

    def read(self, response: Response) -> PageReading:
        """For the response to a request of the spider's own."""
        link = response.meta.get(LINK) or Link(b"", response.url, "")
        self._plan.trust_host(link.host)
        try:
            reply, body = self._body(response)
            found = self._reader.read(reply, body) if body is not None else Contents()
        except FetchError as error:
            return PageReading(link, self.of_error({**response.meta, LINK: link}, error))
        return self._reading(response, link, reply, body, found)

    async def read_on_any_core(self, response: Response, *, with_phrases: bool) -> PageReading:
        link = response.meta[LINK]
        try:
            reply, body = self._body(response)
            if body is None:
                return self._reading(response, link, reply, body, Contents())
            long = len(body) > HUGE_PAGE_BYTES
            found = await self._helpers.run(self._reader.read, reply, body, with_phrases, long=long)
        except HelperDied as death:
            error = failure(FailureKind.PARSE, str(death), status=response.status)
            return PageReading(link, self.of_error(response.meta, error))
        except FetchError as error:
            error.status = error.status or (None if error.unanswered else response.status)
            return PageReading(link, self.of_error(response.meta, error))
        return self._reading(response, link, reply, body, found)

    def _body(self, response: Response) -> tuple[Reply, bytes | None]:
        """The head alone, and the body if it has anything to read."""
        reply, options = as_reply(response), self._options
        with parse_errors():
            if self._reader.wants(reply):
                body: bytes | None = decode_body(reply, options.max_size)
            else:
                body = html_body(reply, max_size=options.max_size, timeout=options.timeout)
        reply.body = b""
        return reply, body

    def _reading(
        self,
        response: Response,
        link: Link,
        head: Reply,
        html: bytes | None,
        found: Contents,
    ) -> PageReading:
        document, assets = found.document, found.assets
        row = page_row(self._url(link), response.status, document, response.meta.get(DURATION, 0))
        if document is None or html is None:
            return PageReading(link, row, (), assets)
        if self._extract:
            try:
                row = with_fields(row, self._extra_fields(response, head, html))
            except FetchError as error:  # The page's links are still good.
                row = error_row(row.url, error, row.duration_ms)
        return PageReading(link, row, document.follow, assets, True, document.marked, found.phrases)

    def _extra_fields(self, response: Response, head: Reply, html: bytes) -> dict[str, Any]:
        assert self._extract is not None
        text, _ = decode_html(html, head.content_type)
        try:
            given = self._extract(response.replace(cls=HtmlResponse, body=text, encoding="utf-8"))
            pairs = list(given.items() if isinstance(given, Mapping) else given or ())
        except Exception as error:
            logger.debug("extract() failed on %s", head.url, exc_info=True)
            detail = f"extract() raised {describe(error)}"
            raise failure(FailureKind.PARSE, detail, status=head.status) from error
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise self._misuse(
                "extract() must return a dict of fields; to yield items, use parse()"
            )
        for name, _ in pairs:
            if not is_field_name(name):
                raise self._misuse(f"extract() gave the field {name!r}: use a new Python name")
        return dict(pairs)

    def _misuse(self, text: str) -> BaseException:
        """Ends the run, and leaves the page queued."""
        ending_of(self._crawler).fail(UsageError(text))
        return WithdrawnError()

    def _url(self, link: Link) -> str:
        return (*link.entries, *link.chain, link.url)[0] if self._plan.keeps_entries else link.url
