"""All that we use of Scrapy beyond its documentation. tests/addon/test_internals.py lists it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import Context
from functools import partial
from traceback import walk_stack
from typing import TYPE_CHECKING, Any, cast

from pydispatch import dispatcher
from scrapy import Request, Spider, cmdline, signals
from scrapy.commands import ScrapyCommand
from scrapy.core.downloader import Downloader
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.extensions import closespider
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.log import failure_to_exc_info, logformatter_adapter
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.draft import START, current_draft
from crawlerproj.engine.failure import report_failure
from crawlerproj.job.stopper import FAILED, SHUTDOWN

if TYPE_CHECKING:
    from scrapy.extensions.feedexport import FeedExporter

    from crawlerproj.engine.wiring import Run

logger = logging.getLogger(__name__)

_AROUND_A_CALLBACK = ("process_spider_input", "process_spider_output", "process_spider_exception")
_GRACE_SECONDS = 2.0
"""How long a run that is interrupted lets requests finish. Those cut off stay queued."""


def install_engine(crawler: Crawler, run_of: Callable[[Crawler], "Run"]) -> None:
    """Make the crawler use `JobEngine`. Scrapy has no setting for this."""
    crawler._create_engine = lambda: JobEngine(crawler, run_of(crawler))  # type: ignore[method-assign]


def engine_of(crawler: Crawler) -> "JobEngine":
    """Return the crawler's engine. It exists only once all components have been built."""
    return cast(JobEngine, crawler.engine)


def spider_arguments(crawler: Crawler) -> dict[str, object] | None:
    """Return the arguments of the call to `crawler.crawl` that is under way, if one is.

    Scrapy keeps them nowhere, and has made the spider before it loads any add-on.
    """
    for frame, _ in walk_stack(None):
        if frame.f_code.co_qualname in ("Crawler.crawl", "Crawler.crawl_async"):
            given = frame.f_locals
            if given["self"] is crawler:
                by_place = {f"#{n}": each for n, each in enumerate(given["args"], 1)}
                return {**by_place, **given["kwargs"]}
    return None


def observe_increments(stats: StatsCollector, observer: Callable[[str, int], None]) -> None:
    """Have the observer told of each `inc_value`. The collector caches its own methods."""
    inc_value = stats.inc_value

    def observed(key: str, count: int = 1, *others: Any, **named: Any) -> None:
        inc_value(key, count, *others, **named)
        observer(key, count)

    stats._cached_inc_value = observed  # type: ignore[attr-defined]


def send_signal(crawler: Crawler, signal: object, **arguments: Any) -> list[tuple[Any, Any]]:
    """Send one of a request's many signals, with the spider, if anybody listens. Few ever do."""
    for sender in (crawler.signals.sender, dispatcher.Any):
        heard = dispatcher.connections.get(id(sender), ())
        if signal in heard or dispatcher.Any in heard:
            return crawler.signals.send_catch_log(signal, spider=crawler.spider, **arguments)
    return []


class JobEngine(ExecutionEngine):
    """Scrapy's engine, which here gives each request one task that follows it to its end."""

    def __init__(self, crawler: Crawler, run: "Run") -> None:
        super().__init__(crawler, lambda _: crawler.stop_async())
        self.run = run
        self._requests = BackgroundTasks(run.stopper.fail)
        self._closing: asyncio.Task[None] | None = None
        pipelines: Any = self.scraper.itemproc
        if not hasattr(pipelines, "process_item_async"):
            raise UsageError("crawlerproj needs an ITEM_PROCESSOR that has process_item_async")
        pipelines.process_item_async = partial(run.items.collect, pipelines.process_item_async)
        pipelines.close_spider_async = partial(run.pipelines.close, pipelines.close_spider_async)
        for place, step in run.pipelines.watch(getattr(pipelines, "middlewares", ())):
            pipelines.methods["process_item"].insert(place, step)
        self.signals.connect(self._catch_up, signals.engine_started)

    # What the path asks of Scrapy's parts.

    def wake(self) -> None:
        """Ask the scheduler again. After a None, Scrapy would wait for five seconds."""
        if self._slot is not None and self._slot.closing is None:
            self._slot.nextcall.schedule()

    def handler_for(self, url: str) -> object:
        return self.downloader.handlers._get_handler(url.partition(":")[0])

    async def call_handler(self, request: Request) -> Response:
        return await self.downloader.handlers.download_request_async(request)

    async def through_middlewares(
        self, request: Request, send: Callable[[Request], Coroutine[Any, Any, Response]]
    ) -> Response | Request:
        """Pass the request through the downloader middlewares, with `send` at their far end."""
        self.downloader.active.add(request)
        try:
            result = await self.downloader.middleware.download_async(send, request)
        finally:
            self.downloader.active.discard(request)
        if isinstance(result, Response):
            result.request = result.request or request
            spider = self._open_spider
            if entry := self.logformatter.crawled(result.request, result, spider):
                logger.log(*logformatter_adapter(entry), extra={"spider": spider})
            send_signal(
                self.crawler, signals.response_received, response=result, request=result.request
            )
        return result

    @property
    def callbacks_running(self) -> int:
        return len(self.scraper.slot.active) if self.scraper.slot else 0

    @contextmanager
    def scraping(self, request: Request, result: Any) -> Iterator[None]:
        """Count the result as in use, for SCRAPER_SLOT_MAX_ACTIVE_SIZE and for closing."""
        slot = self.scraper.slot
        assert slot is not None
        slot.add_response_request(result, request)
        slot.next_response_request_deferred()
        try:
            yield
        finally:
            slot.finish_response(result, request)
            self.scraper._check_if_closing()

    async def call_spider(self, request: Request, result: Response | Failure) -> AsyncIterator[Any]:
        """Return the output of the callback, past the spider middlewares, or of the errback."""
        scraper, output = self.scraper, cast(Any, ())
        has_middlewares = any(any(scraper.spidermw.methods[name]) for name in _AROUND_A_CALLBACK)
        if isinstance(result, Response) and has_middlewares:
            call = scraper.call_spider_async
            return await scraper.spidermw.scrape_response_async(call, result, request)
        try:
            output = await scraper.call_spider_async(result, request)
        except Exception as error:
            if isinstance(result, Response):
                raise
            if not isinstance(result.value, IgnoreRequest):
                entry = self.logformatter.download_error(result, request, self._open_spider)
                details: Any = {"exc_info": failure_to_exc_info(result)}
                logger.log(*logformatter_adapter(entry), extra={"spider": self.spider}, **details)
            if error is not result.value:
                raise
        return output if isinstance(output, AsyncIterator) else as_async_generator(output)

    def report_spider_error(self, request: Request, result: Any) -> None:
        """Log and count the exception being handled. A `CloseSpider` closes the spider."""
        self.scraper.handle_spider_error(Failure(), request, result)  # type: ignore[no-untyped-call]

    def through_pipelines(self, item: Any, result: Any) -> Coroutine[Any, Any, None]:
        return self.scraper.start_itemproc_async(item, response=result)

    def close_soon(self, reason: str) -> None:
        async def close() -> None:
            if self.spider is not None:
                await self.close_spider_async(reason=reason)

        if self.running and (self._closing is None or reason in (SHUTDOWN, FAILED)):
            self._closing = asyncio.get_event_loop().create_task(close())

    async def _catch_up(self) -> None:
        """Catch the pipelines and the login up. No request starts until this ends."""
        run = self.run
        outside = current_draft.set(START)  # So that the round's statistics leave it out.
        try:
            await run.pipelines.replay(run.job.finished_in_round())
            if run.login:
                await run.login.begin(has_work=run.job.has_work)
        except Exception as error:
            run.stopper.fail(error)
        current_draft.reset(outside)

    @property
    def _open_spider(self) -> Spider:
        assert self.spider is not None
        return self.spider

    # What Scrapy calls.

    async def open_spider_async(self, *, close_if_idle: bool = True) -> None:
        """Open the job first, so that no pipeline starts on a job that is in use."""
        try:
            await self.run.job.open()
        except Exception as error:
            self.run.stopper.error = error
            self.crawler.stats.set_value("finish_reason", FAILED)
            report_failure(self.crawler, error)
            raise CloseSpider(FAILED) from error
        await super().open_spider_async(close_if_idle=close_if_idle)

    async def start_async(self, *, _start_request_processing: bool = True) -> None:
        await super().start_async(_start_request_processing=_start_request_processing)
        try:
            self.run.job.store_last_state()
        except CrawlerError as error:
            self.run.stopper.error = self.run.stopper.error or error
        if self.run.stopper.error:
            report_failure(self.crawler, self.run.stopper.error)

    async def _process_start_next(self) -> None:
        current_draft.set(None)
        await self.run.scheduler.make_room()
        current_draft.set(START)
        await super()._process_start_next()
        if self._start is None and self.run.login:
            self.run.login.note_end_of_start()

    def _start_scheduled_requests(self) -> None:
        # What a handler of `spider_idle` adds is no follow-up of whichever request woke the engine.
        current_draft.set(None)
        if self.run.stopper.reason and self._slot and self._slot.closing is None:
            self.close_soon(self.run.stopper.reason)  # It came before the engine was running.
        else:
            super()._start_scheduled_requests()

    def _start_scheduled_request(self) -> bool:
        slot = self._slot
        assert slot is not None
        if (leased := self.run.leases.take()) is None:
            send_signal(self.crawler, signals.scheduler_empty)
            return False
        ticket, request = leased

        def forget(task: object) -> None:
            slot.remove_request(request)
            self.wake()

        slot.add_request(request)
        self._requests.start(self.run.path.follow(ticket, request)).add_done_callback(forget)
        return True

    async def download_async(self, request: Request) -> Response:
        return await self.run.downloads.download(request)

    async def close_spider_async(self, *, reason: str = "cancelled") -> None:
        run = self.run
        if reason in (SHUTDOWN, FAILED):
            loop = asyncio.get_running_loop()
            loop.call_later(_GRACE_SECONDS, run.downloads.cancel_all, context=Context())
        if self._slot is not None and self._slot.closing is None:
            reason = run.job.settle_close_reason(reason)
            run.host_tasks.cancel()
            run.sender.withdraw_waiting()
        await super().close_spider_async(reason=reason)


class JobDownloader(Downloader):
    """Scrapy's downloader, of which we keep the middlewares and the handlers, and not the slots."""

    def needs_backout(self) -> bool:
        return engine_of(self.crawler).run.dispatcher.full

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        return deferred_from_coro(engine_of(self.crawler).run.downloads.attempt(request, None))


class CloseAtLimits(closespider.CloseSpider):
    """Leaves `CLOSESPIDER_PAGECOUNT` to `Leases`, which counts pages and never overshoots."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.close_on["pagecount"] = 0


def fingerprint_function(dupefilter: RFPDupeFilter) -> Callable[[Request], bytes]:
    return dupefilter._fingerprint


async def close_feeds(exporter: "FeedExporter", spider: Spider) -> None:
    """Do what `close_spider` does, but for its signal, which must come once for all feeds."""
    for slot in exporter.slots:
        exporter._schedule_slot_close(slot, spider)
    await wait_for_closing_feeds(exporter)


async def wait_for_closing_feeds(exporter: "FeedExporter") -> None:
    await asyncio.gather(*cast(list[Awaitable[None]], exporter._pending_close_tasks))


def offer_only(name: str, command: ScrapyCommand) -> None:
    """Spare a process that is about to run this command the import of all of Scrapy's."""
    cmdline._get_commands_dict = lambda settings, inproject: {name: command}
