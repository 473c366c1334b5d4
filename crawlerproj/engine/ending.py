"""Ending a run early: on request, at a limit, or because it cannot go on."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from scrapy.crawler import Crawler

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.output import printable
from crawlerproj.core.urls import redact
from crawlerproj.job.invocation import is_scrapy_command

logger = logging.getLogger(__name__)

SHUTDOWN = "shutdown"
FAILED = "failed"


class Ending:
    def __init__(self, crawler: Crawler) -> None:
        self.error: BaseException | None = None
        """The first cause of failure."""
        self.reason: str | None = None
        """Scrapy's close reason, from the moment that the run starts no more requests."""
        self.reported = False
        """Whether a command will print `error`, so that it need not be logged."""
        self._crawler = crawler
        self._closing: asyncio.Task[None] | None = None
        self._logged: BaseException | None = None

    def stop(self, reason: str = SHUTDOWN) -> None:
        """Start no more requests, store what has come, and end."""
        self.reason = self.reason or reason
        engine = self._crawler._engine
        if engine and engine.running and (self._closing is None or reason in (SHUTDOWN, FAILED)):
            self._closing = asyncio.get_event_loop().create_task(self._close(reason))

    def fail(self, error: BaseException, cause: BaseException | None = None) -> None:
        logger.debug("the run failed", exc_info=cause or error)
        if self.error is None:
            self.error = error
            self.stop(FAILED)

    def report_failure(self) -> None:
        """A program finds the cause in the log and the stats. A command must also exit with 1."""
        if self.error and not self.reported:
            self._crawler.stats.set_value("crawlerproj/error", _one_line(self.error))
            self._log(self.error)
            if is_scrapy_command():
                raise self.error

    def spare_the_traceback(self) -> None:
        """Call it from the task that starts the crawl. Scrapy's commands never await that task, so
        asyncio would print a traceback for a mistyped setting.
        """
        with suppress(RuntimeError):  # `scrapy shell` has no loop yet.
            if is_scrapy_command() and not self.reported and (task := asyncio.current_task()):
                task.add_done_callback(self._crawl_ended)

    def _crawl_ended(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._log(error, traceback=not isinstance(error, CrawlerError))

    def _log(self, error: BaseException, *, traceback: bool = False) -> None:
        if error is not self._logged:
            self._logged = error
            logger.error("The run failed: %s", _one_line(error), exc_info=traceback and error)

    async def _close(self, reason: str) -> None:
        if self._crawler.engine.spider is not None:
            await self._crawler.engine.close_spider_async(reason=reason)


def _one_line(error: BaseException) -> str:
    return printable(redact(describe(error)))
