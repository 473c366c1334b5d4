"""Scrapy's engine, with one task that sees each request from the scheduler to its end."""

import asyncio
import logging
from contextvars import Context

from scrapy import Request, signals
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.completion import completion_of
from crawlerproj.engine.downloader import PoliteDownloader
from crawlerproj.engine.ending import FAILED, SHUTDOWN
from crawlerproj.engine.harvest import START, Harvest, current_harvest
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.parts import ending_of, host_tasks_of, options_of
from crawlerproj.engine.scheduler import FrontierScheduler
from crawlerproj.engine.scraper import HarvestingScraper
from crawlerproj.engine.shortcuts import take_shortcuts
from crawlerproj.engine.state import spider_state_of
from crawlerproj.politeness.backoff import backoff_delay
from crawlerproj.politeness.host import Ticket, WithdrawnError

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 2.0
"""How long a run that is interrupted lets requests finish. Those cut off stay queued."""


def install_engine(crawler: Crawler) -> None:
    """Scrapy has no setting for the engine's class."""
    crawler._create_engine = lambda: JobEngine(crawler)  # type: ignore[method-assign]
    ending_of(crawler).spare_the_traceback()


class JobEngine(ExecutionEngine):
    downloader: PoliteDownloader
    scraper: HarvestingScraper
    scheduler: FrontierScheduler

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler, lambda _: crawler.stop_async())
        HarvestingScraper.take_over(self.scraper)
        take_shortcuts(self)
        self._ending = ending_of(crawler)
        self._state = spider_state_of(crawler)
        self._requests = BackgroundTasks(self._ending.fail)
        self._unscheduled_downloads: set[asyncio.Task[Response | Request]] = set()

    def wake(self) -> None:
        """Ask the scheduler again. After a None, Scrapy would wait for five seconds."""
        if self._slot is not None and self._slot.closing is None:
            self._slot.nextcall.schedule()

    def _start_scheduled_request(self) -> bool:
        assert self._slot is not None
        leased = self.scheduler.next_ticket()
        if leased is None:
            self.signals.send_catch_log(signals.scheduler_empty)
            return False
        ticket, request = leased
        self._slot.add_request(request)
        self.downloader.active.add(request)
        task = self._requests.start(self._see_through(ticket, request))
        task.add_done_callback(lambda _: self._forget(request))
        return True

    async def _see_through(self, ticket: Ticket, request: Request) -> None:
        """A request is done when its callback or errback and the pipelines of all their items have
        finished, or when a middleware has returned another request in its place.
        """
        harvest = Harvest(ticket.lease.link, request)
        current_harvest.set(harvest)
        result: Response | Request | Failure
        try:
            try:
                result = await self._fetch(request, ticket)
            except Exception:
                result = Failure()  # type: ignore[no-untyped-call]
            async with self._state.changing():
                if isinstance(result, Request):
                    harvest.replacement = result
                    self.crawl(result)
                elif not self._completion.is_unchanged(ticket.lease, result):
                    await self.scraper.scrape(result, request)
                await self.scheduler.note_unstored_requests()
                self._completion.finish(ticket, harvest, result)
        except (WithdrawnError, asyncio.CancelledError):
            self._completion.give_up(ticket, harvest)
        finally:
            harvest.reply = None  # A connection that was opened for it keeps this context alive.

    async def download_async(self, request: Request) -> Response:
        """A download that skips the scheduler, such as a media pipeline's or robots.txt."""
        while True:
            task = asyncio.create_task(self._fetch(request, None))
            self._unscheduled_downloads.add(task)
            try:
                result = await task
            except (WithdrawnError, asyncio.CancelledError):
                if (caller := asyncio.current_task()) and caller.cancelling():
                    raise
                self._completion.stop_storing()  # Some item now lacks what it asked for.
                raise IgnoreRequest("the run is stopping") from None
            finally:
                self._unscheduled_downloads.remove(task)
                self.wake()
            if isinstance(result, Response):
                return result
            if (retries := result.meta.get("retry_times", 0)) > request.meta.get("retry_times", 0):
                base_delay = options_of(self.crawler).retry_base_delay
                await asyncio.sleep(backoff_delay(retries - 1, base_delay))
            request = result

    async def _fetch(self, request: Request, ticket: Ticket | None) -> Response | Request:
        assert self.spider is not None
        result = await self.downloader.download(request, ticket)
        if isinstance(result, Response):
            result.request = result.request or request
            self.crawler.stats.inc_value("response_received_count")
            if entry := self.logformatter.crawled(result.request, result, self.spider):
                logger.log(*logformatter_adapter(entry), extra={"spider": self.spider})
            self.signals.send_catch_log(
                signals.response_received,
                response=result,
                request=result.request,
                spider=self.spider,
            )
        return result

    def _forget(self, request: Request) -> None:
        assert self._slot is not None
        self.downloader.active.discard(request)
        self._slot.remove_request(request)
        self.wake()

    async def _process_start_next(self) -> None:
        current_harvest.set(START)
        await self.scheduler.make_room()
        await super()._process_start_next()

    async def open_spider_async(self, *, close_if_idle: bool = True) -> None:
        """The job is opened first, so that no pipeline starts on a job that is in use."""
        self._completion = completion_of(self.crawler)
        self.job_run = JobRun(self.crawler)
        try:
            await self.job_run.open()
        except Exception as error:
            self._ending.error = error
            self.crawler.stats.set_value("finish_reason", FAILED)
            self._ending.report_failure()
            raise CloseSpider(FAILED) from error
        await super().open_spider_async(close_if_idle=close_if_idle)

    async def start_async(self, *, _start_request_processing: bool = True) -> None:
        await super().start_async(_start_request_processing=_start_request_processing)
        self._ending.report_failure()

    def _start_scheduled_requests(self) -> None:
        # What a handler of `spider_idle` adds is no follow-up of whichever request woke the engine.
        current_harvest.set(None)
        if self._ending.reason and self._slot and self._slot.closing is None:
            self._ending.stop(self._ending.reason)  # It came before the engine was running.
        else:
            super()._start_scheduled_requests()

    async def close_spider_async(self, *, reason: str = "cancelled") -> None:
        if reason in (SHUTDOWN, FAILED):
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._cut_off, context=Context())
        if self._slot is not None and self._slot.closing is None:
            if reason == "start_error":
                self._ending.error = self._ending.error or CrawlerError("start() raised an error")
            self._ending.reason = reason = self.job_run.close_reason(self._ending.reason or reason)
            host_tasks_of(self.crawler).cancel()
            self.downloader.withdraw_waiting()
        await super().close_spider_async(reason=reason)

    def _cut_off(self) -> None:
        self.downloader.cancel_scheduled()
        for download in self._unscheduled_downloads:
            download.cancel()
