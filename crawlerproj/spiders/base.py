"""What the three spiders share: a link becomes a request, and its response a row."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.failures import FetchError, parse_errors, timeout_error
from crawlerproj.core.reading import invalid_url
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.engine.completion import SKIPPED_FAILURES
from crawlerproj.engine.messages import as_reply, fetch_error_of
from crawlerproj.engine.meta import BODY_PLAN, LINK, SITEMAPS
from crawlerproj.engine.parts import ending_of, is_trial, options_of
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.http.content_coding import decode_body
from crawlerproj.items import Links, ScrapeResult
from crawlerproj.options import parse_switch
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.seeds.sitemap import MAX_SITEMAP_BYTES, looks_like_sitemap, parse_sitemap
from crawlerproj.spiders.components import apply_spider_defaults, enable_addons, enable_rendering
from crawlerproj.spiders.pages import PageReading
from crawlerproj.spiders.plans import SeededPlan
from crawlerproj.spiders.requests import request_for
from crawlerproj.spiders.rows import RowMaker, redirect_or_error
from crawlerproj.spiders.session import SessionWatch
from crawlerproj.spiders.sitemaps import Sitemaps
from crawlerproj.spiders.tdmrep import TdmFiles, is_tdm_file

_UNREAD_ATTRIBUTES = {
    "rules": "give allow and deny, or use a CrawlSpider with crawlerproj.Addon",
    "start_urls": "give the spider its start URL or list as an argument",
    "allowed_domains": "it reaches only the requests that you make; give allow or deny",
}


class BaseSpider(Spider):
    _defaults: ClassVar[dict[str, object]] = {}
    """Settings in which this kind of job differs from the project's."""
    _arguments: ClassVar[tuple[str, ...]] = ()
    job_plan: SeededPlan

    render: str | bool = False
    tdmrep: str | bool = False

    def extract(self, response: Any) -> Mapping[str, Any]:
        """Override this to add fields to the row of each HTML page."""
        return {}

    def parse_redirect(self, response: Response, link: Link, target: str) -> Iterable[Any]:
        raise NotImplementedError

    def _plan(self) -> SeededPlan:
        raise NotImplementedError

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        apply_spider_defaults(settings, cls._defaults)
        super().update_settings(settings)
        enable_addons(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        ending_of(crawler).spare_the_traceback()
        for name in kwargs:
            # A subclass may take arguments of its own, and Scrapyd adds `_job`.
            is_known = name in cls._arguments or name.startswith("_")
            if not is_known and cls.__module__.startswith(__package__):
                raise UsageError(f"{cls.name} takes {', '.join(cls._arguments)}; not {name}")
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider._prepare(crawler)
        return spider

    def _prepare(self, crawler: Crawler) -> None:
        self.job_plan = self._plan()
        self.job_plan.renders = parse_switch("render", self.render)
        if self.job_plan.renders:
            enable_rendering(crawler.settings)
        self.job_plan.fetches_tdmrep = parse_switch("tdmrep", self.tdmrep)
        self._tdm_files = TdmFiles(self.job_plan, self.job_plan.action_refusal)
        headers = {name.lower() for name in crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")}
        self.job_plan.sends_login_headers = not headers.isdisjoint(("cookie", "authorization"))
        self._session = SessionWatch()
        self._sitemaps = Sitemaps(self.job_plan)
        self.job_plan.remarkers.append(self._sitemaps.remarks)
        extends = type(self).extract is not BaseSpider.extract
        self._rows = RowMaker(crawler, self.job_plan, self.extract if extends else None)
        self._read_ahead: WeakKeyDictionary[Response, PageReading] = WeakKeyDictionary()
        self._sends_referer = crawler.settings.getbool("REFERER_ENABLED")
        crawler.signals.connect(self._pipeline_failed, signals.item_error)
        for name, advice in _UNREAD_ATTRIBUTES.items():
            if getattr(self, name, None) and (name != "start_urls" or not self._starts_by_itself):
                self.logger.warning("%s does not follow its `%s`: %s", self.name, name, advice)

    @property
    def _starts_by_itself(self) -> bool:
        """Then it needs no seeds. `scrapy shell` makes its spider after the settings are final."""
        in_shell = self.crawler.settings.frozen and is_trial(self.crawler)
        return type(self).start is not BaseSpider.start or in_shell

    def _no_seeds(self, needs: str) -> SeedList:
        if not self._starts_by_itself:
            raise UsageError(f"{self.name} needs {needs}")
        return SeedList(None)

    async def start(self) -> AsyncIterator[Any]:
        yield self.job_plan.start_links()

    def request_for_link(self, link: Link) -> Request:
        """The scheduler calls this when the turn comes of a link from a batch of `Links`."""
        callback: Callable[..., Any] = (
            self.receive_sitemap if link.is_sitemap else self.receive_page
        )
        if is_tdm_file(link):
            callback = self.receive_tdm_file
        request = request_for(
            link, callback, self.receive_failure, send_referer=self._sends_referer
        )
        if self.job_plan.sitemap:
            request.meta[SITEMAPS] = None
            if self._sitemaps.may_be_one(link):
                request.meta[BODY_PLAN] = BodyPlan.AS_MUCH_AS_FITS.value
        return request

    async def _read_page(self, response: Response) -> PageReading:
        return await self._rows.read_on_any_core(response, with_phrases=False)

    def read(self, response: Response) -> PageReading:
        """A response's row and links. For a link's response, they are ready by now."""
        return self._read_ahead.pop(response, None) or self._rows.read(response)

    async def receive_page(self, response: Response) -> AsyncIterator[Any]:
        """Hands a page to `parse`, and a redirect to `parse_redirect`. Others are just a row."""
        link = response.meta[LINK]
        plan, is_page = self.job_plan, link.purpose is Purpose.PAGE
        if plan.sitemap and is_page:
            yield self._sitemaps.of_origin(link, response.meta.get(SITEMAPS))
        if plan.fetches_tdmrep and link.purpose is not Purpose.OUTSIDE:
            yield self._tdm_files.of_origin(link)
        try:
            target = redirect_or_error(response, link)
        except FetchError as error:
            if plan.is_logged_in and is_page:
                self._session.note_response(link, response.status, None)
            yield self._rows.of_error(response.meta, error)
            return
        if not target and self._sitemaps.may_be_one(link):
            yield await self._start_as_sitemap(link, as_reply(response))
        if target:
            if plan.is_logged_in and is_page:
                self._session.note_response(link, response.status, target)
            output = self.parse_redirect(response, link, target)
        elif link.purpose is Purpose.OUTSIDE:
            output = [self._rows.of_status(response)]
        else:
            self._read_ahead[response] = page = await self._read_page(response)
            if plan.is_logged_in and is_page:
                self._session.note_links(link, page.follow)
            output = self.parse(response) if page.is_html else self._parse_other(response)
        output = await output if inspect.isawaitable(output) else output
        if isinstance(output, AsyncIterator):
            async for each in output:
                yield each
        else:
            for each in arg_to_iter(output):
                yield each

    def _parse_other(self, response: Response) -> Iterable[Any]:
        """What is not HTML gets its row without a subclass's `parse`, which expects HTML."""
        return [self.read(response).row]

    def receive_tdm_file(self, response: Response) -> Iterator[Links]:
        """It is only archived, for `export`, and gives no row."""
        link = response.meta[LINK]
        with suppress(FetchError):
            if target := redirect_or_error(response, link):
                yield Links((), redirect=self._tdm_files.redirect(link, target))

    async def receive_sitemap(self, response: Response) -> AsyncIterator[Links]:
        link, reply = response.meta[LINK], as_reply(response)
        yield self._sitemaps.of_origin(link, response.meta.get(SITEMAPS))
        try:
            if target := redirect_or_error(response, link):
                yield Links((), redirect=self._sitemaps.redirect(link, target))
                return
            if reply.truncated == "time":
                raise timeout_error(options_of(self.crawler).timeout)
            with parse_errors():
                body = decode_body(reply, MAX_SITEMAP_BYTES)
            sitemap = await asyncio.to_thread(parse_sitemap, body, link.url)
            if sitemap.pages or sitemap.sitemaps or looks_like_sitemap(body):
                yield self._sitemaps.links_of(link, sitemap)
            else:
                yield self._sitemaps.not_one(link)
        except FetchError as error:
            yield self._sitemaps.failed(link, error)

    async def _start_as_sitemap(self, link: Link, reply: Reply) -> Links:
        with suppress(FetchError), parse_errors():  # The page's row will tell.
            if looks_like_sitemap(body := decode_body(reply, MAX_SITEMAP_BYTES)):
                sitemap = await asyncio.to_thread(parse_sitemap, body, link.url)
                return self._sitemaps.links_of(link, sitemap)
        return Links(())

    def receive_failure(self, failure: Failure) -> Iterator[ScrapeResult]:
        """A failure that gives no row ends as a skip."""
        meta, cause = failure.request.meta, failure.value  # type: ignore[attr-defined]
        link = meta[LINK]
        error = fetch_error_of(cause) if link.host else invalid_url()
        if error is None:
            if cause is not None and not isinstance(cause, IgnoreRequest):
                self._fail(f"cannot fetch {link.url}: {describe(cause)}", cause)
        elif error.kind in SKIPPED_FAILURES and (
            link.is_sitemap or not self.job_plan.keeps_entries
        ):
            if link.is_sitemap:
                self._sitemaps.note_miss(link, SKIPPED_FAILURES[error.kind])
        elif link.is_sitemap:
            self._sitemaps.failed(link, error)
        elif not is_tdm_file(link):
            yield self._rows.of_error(meta, error)

    def _pipeline_failed(self, item: Any, response: Any, failure: Failure) -> None:
        """The URL stays queued, so that it passes the pipeline once that is mended."""
        url = getattr(item, "url", None) or getattr(response, "url", "an item")
        assert failure.value is not None
        self._fail(f"a pipeline failed on {url}: {describe(failure.value)}", failure.value)

    def _fail(self, text: str, cause: BaseException) -> None:
        ending_of(self.crawler).fail(CrawlerError(text), cause)
