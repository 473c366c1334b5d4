"""Running a crawler with the add-on as the whole process: signals and the exit code."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from crawlerproj.cli.base import complain
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.garbage import collect_garbage_seldom
from crawlerproj.engine.wiring import run_of
from crawlerproj.extensions.resume_command import AnnounceResumeCommand
from crawlerproj.job.report import RunReport
from crawlerproj.job.stopper import Stopper
from crawlerproj.signals import job_opened, run_ended, run_failed
from crawlerproj.spiders.components import IS_COMMAND

logger = logging.getLogger(__name__)


class ForegroundRun:
    """The first signal stops the run in good order. A second one ends it at once, which is safe."""

    def __init__(self, crawler: Crawler) -> None:
        self.report: RunReport | None = None
        self.job: str | None = None
        """Its folder or URL, once it is open."""
        self._crawler = crawler
        vars(crawler)[IS_COMMAND] = True
        self._stopper: Stopper | None = None
        """Set once the spider is open."""
        self._error: BaseException | None = None
        self._signal: int | None = None
        crawler.signals.connect(self._job_opened, job_opened)
        crawler.signals.connect(self._spider_opened, signals.spider_opened)
        crawler.signals.connect(self._run_ended, run_ended)
        crawler.signals.connect(self._run_failed, run_failed)

    def run(self, process: AsyncCrawlerProcess, spider_args: Mapping[str, Any]) -> int:
        """Run the crawl to its end, and return the exit code."""
        self._loop = asyncio.get_event_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        _tune_interpreter()
        task = process.crawl(self._crawler, **spider_args)
        process.start(install_signal_handlers=False)
        error = (None if task.cancelled() else task.exception()) or self._error
        if isinstance(error, CrawlerError) and isinstance(error.__cause__, BrokenPipeError):
            raise error.__cause__
        exit_code = complain(error) if error else 0
        finished = self.report and self.report.done and not self.report.counts.get("waiting")
        # After bad usage, the same command would fail again.
        if self.job and not finished and not isinstance(error, UsageError):
            announcer = self._crawler.get_extension(AnnounceResumeCommand)
            if announcer and announcer.command:
                print(f"To carry on: {announcer.command}", file=sys.stderr)
        return 128 + self._signal if self._signal else exit_code

    def _job_opened(self, job: str) -> None:
        self.job = job

    def _spider_opened(self) -> None:
        self._stopper = run_of(self._crawler).stopper

    def _run_ended(self, report: RunReport) -> None:
        self.report = report

    def _run_failed(self, error: BaseException) -> None:
        self._error = error

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._signal or not self._stopper:
            os._exit(128 + number)  # Before the first request, there is nothing to put in order.
        self._signal = number
        self._loop.call_soon_threadsafe(logger.warning, "stopping; again ends at once, and is safe")
        self._loop.call_soon_threadsafe(self._stopper.stop)


def _tune_interpreter() -> None:
    # What is loaded by now stays, so the collector need not walk it again and again.
    gc.freeze()
    collect_garbage_seldom()
    # The archive's thread waits this long for the interpreter lock after each hash or compression.
    sys.setswitchinterval(0.0001)
