"""Crawling a site from a program or a notebook."""

import asyncio
import queue
import threading
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from os import PathLike
from typing import Any

from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.settings import Settings
from scrapy.utils.reactor import is_reactor_installed

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.stored_items import items_of
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.jobs import is_shared, read_job
from crawlerproj.frontier.model import Record
from crawlerproj.items import ScrapeResult
from crawlerproj.signals import job_opened, records_stored, run_failed
from crawlerproj.spiders import SiteSpider

_BATCHES_AHEAD = 10
"""The crawl pauses while its caller is further behind than this."""


def crawl(
    start_url: str,
    *,
    job: str | PathLike[str] | None = None,
    delay: float | None = None,
    depth: int | None = None,
    max_pages: int | None = None,
    sitemap: bool = False,
    allow: str | Sequence[str] | None = None,
    deny: str | Sequence[str] | None = None,
    assets: bool = False,
    outside: bool = False,
    subdomains: bool = False,
    within: str | None = None,
    render: bool = False,
    wait_for: str | None = None,
    cookies: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    **unknown: object,
) -> Generator[ScrapeResult, None, None]:
    """Crawl a site, and yield each row once the job has stored it.

    Leaving the loop early stops the crawl, and the same `job` resumes it. As in `-O`, the rows of a
    folder's earlier runs come last. Raises `UsageError` for a bad argument, and `CrawlerError` if
    the crawl cannot do its job.
    """
    if unknown:
        raise UsageError(f"crawl() takes no {min(unknown)}; Scrapy's settings go in settings=")
    where = "FRONTIER_URL" if "://" in str(job) else "JOBDIR"
    options = {where: job and str(job), "COOKIES_FILE": cookies and str(cookies)}
    chosen = {
        **options,
        "DOWNLOAD_DELAY": delay,
        "DEPTH_LIMIT": depth,
        "CLOSESPIDER_PAGECOUNT": max_pages,
    }
    given = Settings()
    given.setdict({"TWISTED_REACTOR_ENABLED": False, "LOG_ENABLED": False}, "command")
    given.setdict(
        {**(settings or {}), **{k: v for k, v in chosen.items() if v is not None}}, "cmdline"
    )
    given["EXTENSIONS"].set("crawlerproj.extensions.summary.PrintSummary", None, "command")
    arguments = {"start_url": start_url, "sitemap": sitemap, "allow": allow, "deny": deny}
    arguments |= {"assets": assets, "outside": outside, "subdomains": subdomains, "within": within}
    return _CrawlInThread(given, arguments | {"render": render, "wait_for": wait_for}).rows()


class _CrawlInThread:
    """With an event loop of its own and no Twisted reactor, which could start only once."""

    def __init__(self, settings: Settings, arguments: dict[str, Any]) -> None:
        if is_reactor_installed():
            raise CrawlerError("this process runs a Twisted reactor: use AsyncCrawlerRunner")
        self._runner = AsyncCrawlerRunner(settings)
        self._crawler: Crawler = self._runner.create_crawler(SiteSpider)
        self._crawler.signals.connect(self._stored, records_stored)
        self._crawler.signals.connect(self._job_opened, job_opened)
        self._crawler.signals.connect(self._failed, run_failed)
        self._opened: Run | None = None
        self._error: BaseException | None = None
        self._is_left = False
        self._arguments = arguments
        self._batches: queue.SimpleQueue[Sequence[Record] | None] = queue.SimpleQueue()

    def rows(self) -> Generator[ScrapeResult, None, None]:
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._run, name="crawl", daemon=True)
        thread.start()
        try:
            while (records := self._batches.get()) is not None:
                for record in records:
                    yield from items_of(record)
                self._tell(self._go_on)
        finally:
            self._tell(self._leave)
            thread.join()
        if self._error:
            raise self._error
        yield from self._earlier_rows()

    def _earlier_rows(self) -> Iterator[ScrapeResult]:
        """A caller that left early, or was killed, never saw the last rows that its run stored."""
        assert self._opened is not None
        job, run = self._opened.location, self._opened.dispatcher.roster.run
        if run == 1 or is_shared(job):
            return
        with closing(read_job(job)) as reader:
            for record in reader.records():
                if record.visit and record.visit.run != run:
                    yield from items_of(record)

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                asyncio.set_event_loop(self._loop)
                runner.run(self._crawl())
        except BaseException as error:
            self._failed(error)
        finally:
            self._batches.put(None)

    async def _crawl(self) -> None:
        await self._runner.crawl(self._crawler, **self._arguments)

    def _job_opened(self) -> None:
        self._opened = run_of(self._crawler)
        if self._is_left:
            self._leave()

    def _leave(self) -> None:
        self._is_left = True
        if self._opened:
            self._opened.stopper.stop()

    def _failed(self, error: BaseException) -> None:
        self._error = self._error or error

    def _stored(self, records: Sequence[Record]) -> None:
        self._batches.put(records)
        if self._batches.qsize() > _BATCHES_AHEAD:
            self._crawler.engine.pause()

    def _go_on(self) -> None:
        engine = engine_of(self._crawler)
        if engine.paused and self._batches.qsize() < _BATCHES_AHEAD:
            engine.unpause()
            engine.wake()

    def _tell(self, action: Any) -> None:
        with suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(action)
