"""From a Scrapy response or failure to a row, by the rules that all our engines share."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from scrapy.http import HtmlResponse, Response

from crawlerproj.core.errors import UsageError, describe
from crawlerproj.core.failures import FailureKind, FetchError, failure, parse_errors
from crawlerproj.core.helpers.pool import HelperDied, HelperPool
from crawlerproj.core.reading import error_row, page_row
from crawlerproj.core.result import ScrapeResult
from crawlerproj.engine.messages import as_reply
from crawlerproj.engine.meta import DURATION, LINK
from crawlerproj.frontier.model import Link
from crawlerproj.http.content_coding import decode_body
from crawlerproj.http.pages import check_status, html_body
from crawlerproj.http.redirects import check_hop, redirect_target
from crawlerproj.items import is_field_name, with_fields
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import Stopper
from crawlerproj.options import Options
from crawlerproj.page.content import Content
from crawlerproj.page.kept_outlines import KeptOutlines
from crawlerproj.politeness.host import WithdrawnError
from crawlerproj.scope.page import Page

logger = logging.getLogger(__name__)


def redirect_or_error(response: Response, link: Link) -> str | None:
    """Return where a redirect leads, or None for a success. Raises `FetchError` for the rest."""
    check_status(reply := as_reply(response))
    if target := redirect_target(reply):
        check_hop((*link.chain, link.url), target, reply.status)
    return target


@dataclass
class RowMaker:
    spec: JobSpec
    options: Options
    helpers: HelperPool
    stopper: Stopper
    extract: Callable[[HtmlResponse], Any] | None
    outlines: KeptOutlines | None

    def of_status(self, response: Response, target: str | None = None) -> ScrapeResult:
        """Return the row of a response with no page. A redirect's one link is its `target`."""
        meta = response.meta
        row = page_row(self._url(meta[LINK]), response.status, None, meta.get(DURATION, 0))
        row.links_found = [target] if target else []
        return row

    def of_error(self, link: Link, meta: Mapping[str, Any], error: FetchError) -> ScrapeResult:
        final = error.after_retries(meta.get("retry_times", 0))
        return error_row(self._url(link), final, meta.get(DURATION, 0))

    def read(self, response: Response) -> Page:
        """Read the response to a request of the spider's own, here and now."""
        link = response.meta.get(LINK) or Link(b"", response.url, "")
        self.spec.scope.named_hosts.add(link.host)  # As good as one that the user named.
        try:
            return self._page(response, link, self._content(response))
        except FetchError as error:
            return self._unreadable(response, link, error)

    async def read_ahead(self, response: Response, *, with_phrases: bool) -> Page:
        """Do the same for a link's response, with the parsing on any core."""
        link, readings = response.meta[LINK], ["document"]
        readings += ["phrases"] * with_phrases + ["routes"] * ("render" in self.spec.extras)
        readings += ["assets", "more_pages"] * ("assets" in self.spec.extras)
        outlines = self.outlines if "assets" in readings else None
        readings += ["packed_outline"] * (outlines is not None)
        try:
            if content := self._content(response):
                await content.read_ahead(self.helpers, *readings)
                if outlines is not None:
                    outlines.keep(link.url, content.packed_outline)
            return self._page(response, link, content)
        except HelperDied as death:
            return self._unreadable(response, link, failure(FailureKind.PARSE, str(death)))
        except FetchError as error:
            return self._unreadable(response, link, error)

    def _content(self, response: Response) -> Content | None:
        """Return a successful page, or a file that names wanted assets. Raises `FetchError`."""
        reply, options = as_reply(response), self.options
        with parse_errors():
            names_files = not reply.declares_html and Content(reply).names_files
            if "assets" in self.spec.extras and names_files and reply.status < 300:
                body: bytes | None = decode_body(reply, options.max_size)
            else:
                body = html_body(reply, max_size=options.max_size, timeout=options.timeout)
        if body is None:
            return None
        marks_actions = self.spec.scope.skips_actions
        return Content(reply, parser=options.parser, marks_actions=marks_actions, body=body)

    def _page(self, response: Response, link: Link, content: Content | None) -> Page:
        document = content.document if content else None
        if content and document and "render" in self.spec.extras:
            document.follow += content.routes
        row = page_row(self._url(link), response.status, document, response.meta.get(DURATION, 0))
        if content is None:
            return Page(link, row, Content(as_reply(response)))
        more = (content.assets, content.more_pages) if "assets" in self.spec.extras else ((), ())
        if self.extract and content.html is not None:
            try:
                row = with_fields(row, self._extra_fields(response, content.html))
            except FetchError as error:  # The page's links are still good.
                row = error_row(row.url, error, row.duration_ms)
        return Page(link, row, content, document, *more)

    def _unreadable(self, response: Response, link: Link, error: FetchError) -> Page:
        error.status = error.status or (None if error.unanswered else response.status)
        return Page(link, self.of_error(link, response.meta, error))

    def _extra_fields(self, response: Response, html: str) -> dict[str, Any]:
        assert self.extract is not None
        try:
            given = self.extract(response.replace(cls=HtmlResponse, body=html, encoding="utf-8"))
            pairs = list(given.items() if isinstance(given, Mapping) else given or ())
        except Exception as error:
            logger.debug("extract() failed on %s", response.url, exc_info=True)
            detail = f"extract() raised {describe(error)}"
            raise failure(FailureKind.PARSE, detail, status=response.status) from error
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise self._misuse(
                "extract() must return a dict of fields; to yield items, use parse()"
            )
        for name, _ in pairs:
            if not is_field_name(name):
                raise self._misuse(f"extract() gave the field {name!r}: use a new Python name")
        return dict(pairs)

    def _misuse(self, text: str) -> BaseException:
        """End the run, and leave the page queued."""
        self.stopper.fail(UsageError(text))
        return WithdrawnError()

    def _url(self, link: Link) -> str:
        """Return the row's URL. In a list, that is the entry as it was given."""
        return (*link.entries, *link.chain, link.url)[0] if self.spec.is_list else link.url
