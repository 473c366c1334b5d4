"""What the three spiders share: a link becomes a request, and its response a row."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.signals import item_error
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from crawlerproj import signals
from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reading import invalid_url
from crawlerproj.core.reply import BodyPlan
from crawlerproj.engine.draft import SKIPPED_FAILURES, open_draft
from crawlerproj.engine.failure import report_errors_of_this_task
from crawlerproj.engine.messages import as_reply, fetch_error_of
from crawlerproj.engine.meta import BODY_PLAN, LINK
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.jobs import UNQUEUED_NOTE
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.items import Links, ScrapeResult
from crawlerproj.job.report import RunReport
from crawlerproj.job.spec import JobSpec
from crawlerproj.page.kept_outlines import KeptOutlines
from crawlerproj.scope.hints import Hints
from crawlerproj.scope.page import Page
from crawlerproj.scope.session import SessionWatch
from crawlerproj.seeds.seed_list import SeedList, with_routes
from crawlerproj.spiders.audit_seeds import audit_seeds
from crawlerproj.spiders.components import apply_spider_defaults, enable_addons
from crawlerproj.spiders.probes import Probes
from crawlerproj.spiders.requests import request_for
from crawlerproj.spiders.rows import RowMaker, redirect_or_error
from crawlerproj.spiders.sitemaps import Sitemaps

_SEEDED_NOTE = "seeded"
_UNREAD_ATTRIBUTES = {
    "rules": "give allow and deny, or use a CrawlSpider with crawlerproj.Addon",
    "start_urls": "give the spider its start URL or list as an argument",
    "allowed_domains": "it reaches only the requests that you make; give allow or deny",
}


class BaseSpider(Spider):
    job_spec = JobSpec(identity={}, is_built_in=True)
    """Each spider replaces this, but `scrapy shell` builds the crawler before it has one."""

    sitemap: str | bool = False
    render: str | bool = False
    wait_for: str | None = None
    tdmrep: str | bool = False

    _arguments: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, object]] = {}
    """Settings in which this kind of job differs from the project's."""
    _audits = False
    _outlines: KeptOutlines | None = None

    # What a subclass provides, besides `parse`.

    def extract(self, response: Any) -> Mapping[str, Any]:
        """Override this to add fields to the row of each HTML page."""
        return {}

    def parse_redirect(self, response: Response, link: Link, target: str) -> Iterable[Any]:
        raise NotImplementedError

    def _read_seeds(self) -> SeedList:
        raise NotImplementedError

    def _describe_job(self, seeds: SeedList) -> JobSpec:
        raise NotImplementedError

    # From links to rows.

    async def start(self) -> AsyncIterator[Any]:
        spec = self.job_spec
        seeded = "with sitemaps" if spec.reads_sitemaps else "pages"
        if self._notes.get(_SEEDED_NOTE) not in (seeded, "with sitemaps"):
            yield self._seed_links(seeded)
        if self._audits:
            yield audit_seeds(spec, self._probes, self._sitemaps)

    def _seed_links(self, seeded: str) -> Links:
        spec = self.job_spec
        seeds = self._seeds.merged()
        if "render" in spec.extras:
            seeds = with_routes(seeds, is_list=spec.is_list)
        links = (spec.scope.seed_link(url, entries) for url, entries in seeds)
        # A sitemap must not queue a URL ahead of the list entries that are owed its row.
        all_first = spec.reads_sitemaps and spec.is_list
        # An earlier run may have got further.
        unqueued = int(self._notes.get(UNQUEUED_NOTE, self._seeds.left))
        return Links(
            self._sitemaps.among(links) if spec.reads_sitemaps else links,
            notes={_SEEDED_NOTE: seeded},
            count_left=lambda: min(self._seeds.left, unqueued),
            in_parts=not all_first,
        )

    def request_for_link(self, link: Link) -> Request:
        """Build the request for a link from a batch of `Links`, whose turn has come."""
        callback: Callable[..., Any] = self.receive_page
        if link.is_sitemap or link.is_probe:
            callback = self.receive_sitemap if link.is_sitemap else self.receive_probe
        request = request_for(
            link, callback, self.receive_failure, send_referer=self._sends_referer
        )
        if self._sitemaps.may_be_one(link):
            request.meta[BODY_PLAN] = BodyPlan.AS_MUCH_AS_FITS.value
        return request

    async def receive_page(self, response: Response) -> AsyncIterator[Any]:
        """Hand a page to `parse`, and a redirect to `parse_redirect`. Others are just a row."""
        link, spec = response.meta[LINK], self.job_spec
        if spec.reads_sitemaps and link.purpose is Purpose.PAGE:
            yield self._sitemaps.of_origin(link)
        if "tdmrep" in spec.extras and link.purpose is not Purpose.OUTSIDE:
            yield self._probes.tdm_file(link)
        try:
            target = redirect_or_error(response, link)
        except FetchError as error:
            self._session.note_response(link, response.status, None)
            yield self._rows.of_error(link, response.meta, error)
            return
        if target:
            self._session.note_response(link, response.status, target)
            output = self.parse_redirect(response, link, target)
        elif link.purpose is Purpose.OUTSIDE:
            output = [self._rows.of_status(response)]
        else:
            if self._sitemaps.may_be_one(link):
                yield await self._sitemaps.read_if_one(link, as_reply(response))
            self._pages[response] = page = await self._read_ahead(response, link)
            self._session.note_links(link, page.follow)
            self._hints.note_page(page)
            if page.content and page.document and link.is_page and (draft := open_draft()):
                draft.is_shell = "render" not in spec.extras and page.content.is_shell
            output = self.parse(response) if page.document else self._parse_other(response)
        output = await output if inspect.isawaitable(output) else output
        if isinstance(output, AsyncIterator):
            async for each in output:
                yield each
        else:
            for each in arg_to_iter(output):
                yield each

    def read(self, response: Response) -> Page:
        """Return a response's row and links. For a link's response, they are ready by now."""
        return self._pages.pop(response, None) or self._rows.read(response)

    async def _read_ahead(self, response: Response, link: Link) -> Page:
        return await self._rows.read_ahead(response, with_phrases=False)

    def _parse_other(self, response: Response) -> Any:
        """Give what is not HTML its row, without a subclass's `parse`, which expects HTML."""
        return [self.read(response).row]

    async def receive_sitemap(self, response: Response) -> AsyncIterator[Links]:
        link = response.meta[LINK]
        yield self._sitemaps.of_origin(link)
        try:
            if target := redirect_or_error(response, link):
                yield self._sitemaps.redirect(link, target)
            else:
                yield await self._sitemaps.read(link, as_reply(response))
        except FetchError as error:
            yield self._sitemaps.failed(link, error)

    def receive_probe(self, response: Response) -> Iterator[Links]:
        """Follow its redirects. Its answer is only archived, and gives no row."""
        link = response.meta[LINK]
        with suppress(FetchError):
            if target := redirect_or_error(response, link):
                yield self._probes.redirect(link, target)

    def receive_failure(self, failure: Failure) -> Iterator[ScrapeResult]:
        """Give a failed fetch its row. One that gets none ends as a skip."""
        meta, cause = failure.request.meta, failure.value  # type: ignore[attr-defined]
        link = meta[LINK]
        error = fetch_error_of(cause) if link.host else invalid_url()
        if error is None:
            if cause is not None and not isinstance(cause, IgnoreRequest):
                self._fail(f"cannot fetch {link.url}: {describe(cause)}", cause)
        elif link.is_sitemap and error.kind in SKIPPED_FAILURES:
            self._sitemaps.note_miss(link, SKIPPED_FAILURES[error.kind])
        elif link.is_sitemap:
            self._sitemaps.failed(link, error)
        elif not link.is_probe and (error.kind not in SKIPPED_FAILURES or self.job_spec.is_list):
            yield self._rows.of_error(link, meta, error)

    # Setting up.

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        apply_spider_defaults(settings, cls._defaults)
        super().update_settings(settings)
        enable_addons(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        report_errors_of_this_task(crawler)
        for name in kwargs:
            # A subclass may take arguments of its own, and Scrapyd adds `_job`.
            is_known = name in cls._arguments or name.startswith("_")
            if not is_known and cls.__module__.startswith(__package__):
                raise UsageError(f"{cls.name} takes {', '.join(cls._arguments)}; not {name}")
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._prepare(crawler)
        return spider

    def _prepare(self, crawler: Crawler) -> None:
        self._seeds = self._read_seeds()
        self.job_spec = spec = self._describe_job(self._seeds)
        self._notes: Mapping[str, str] = {}
        self._pages: WeakKeyDictionary[Response, Page] = WeakKeyDictionary()
        self._sends_referer = crawler.settings.getbool("REFERER_ENABLED")
        self._probes = Probes(spec.scope)
        self._session = SessionWatch(spec.scope)
        self._hints = Hints(spec.scope, spec.start_url)
        crawler.signals.connect(self._job_opened, signals.job_opened)
        crawler.signals.connect(self._sum_up, signals.summing_up)
        crawler.signals.connect(self._pipeline_failed, item_error)
        for name, advice in _UNREAD_ATTRIBUTES.items():
            if getattr(self, name, None) and (name != "start_urls" or not self._starts_by_itself):
                self.logger.warning("%s does not follow its `%s`: %s", self.name, name, advice)

    @cached_property
    def _crawl_run(self) -> Run:
        """Scrapy makes the spider before the settings are final, so this must wait."""
        return run_of(self.crawler)

    @cached_property
    def _rows(self) -> RowMaker:
        run, extends = self._crawl_run, type(self).extract is not BaseSpider.extract
        extract = self.extract if extends else None
        return RowMaker(
            self.job_spec, run.options, run.helpers, run.stopper, extract, self._outlines
        )

    @cached_property
    def _sitemaps(self) -> Sitemaps:
        run = self._crawl_run
        return Sitemaps(self.job_spec, run.robots.sitemaps_for, run.options.timeout)

    @property
    def _starts_by_itself(self) -> bool:
        """Then it needs no seeds. Only `scrapy shell` makes its spider with the settings frozen."""
        return type(self).start is not BaseSpider.start or self.crawler.settings.frozen

    def _no_seeds(self, needs: str) -> SeedList:
        if not self._starts_by_itself:
            raise UsageError(f"{self.name} needs {needs}")
        return SeedList(None)

    def _job_opened(self, notes: Mapping[str, str]) -> None:
        self._notes = notes

    def _sum_up(self, report: RunReport, reader: JobReader) -> None:
        report.remarks += [*self._sitemaps.remarks(), *self._hints.remarks(reader)]

    def _pipeline_failed(self, item: Any, response: Any, failure: Failure) -> None:
        """End the run. The URL stays queued, so that it passes the pipeline once that is mended."""
        url = getattr(item, "url", None) or getattr(response, "url", "an item")
        assert failure.value is not None
        self._fail(f"a pipeline failed on {url}: {describe(failure.value)}", failure.value)

    def _fail(self, text: str, cause: BaseException) -> None:
        self._crawl_run.stopper.fail(CrawlerError(text), cause)
