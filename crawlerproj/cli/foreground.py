"""Running one of our spiders as the whole process: signals, the resume command, the exit code."""

import asyncio
import gc
import logging
import os
import re
import shlex
import signal
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import BaseSettings

from crawlerproj.cli.base import complain
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.output import printable
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import is_shared
from crawlerproj.run.crawl import Crawl, job_opened

logger = logging.getLogger(__name__)

_SECRET_NAME = r"(?:\w*(?:PASS|PASSWORD|SECRET|TOKEN)\w*|\w*HEADERS)"
_SECRET_ARGUMENT = re.compile(rf"^((?:-s|--set=)?{_SECRET_NAME}=).*", re.DOTALL)
_SECRET_IN_LOG = re.compile(rf"('{_SECRET_NAME}': ).*?(?=,\n '|\}}$)", re.DOTALL)


def resume_command(arguments: Iterable[str], settings: BaseSettings, job: str) -> str:
    """The command that carries this job on, with its secrets starred out."""
    program = "scrapy" if "scrapy" in Path(sys.argv[0]).parts[-2:] else "crawlerproj"
    words = [_without_secrets(argument) for argument in arguments]
    if not is_shared(job) and not settings["JOBDIR"]:
        words += ["-s", f"JOBDIR={job}"]
    return printable(shlex.join([program, *words]))


def _without_secrets(argument: str) -> str:
    name, equals, value = argument.partition("=")
    if name in ("urls", "-aurls"):  # An entry may have a password and no scheme.
        return name + equals + " ".join(map(redact, value.split()))
    return _SECRET_ARGUMENT.sub(r"\1***", redact(argument))


class ForegroundRun:
    """The first signal stops the run in good order. A second one ends it at once, which is safe."""

    def __init__(self, settings: BaseSettings, arguments: list[str]) -> None:
        self._settings = settings
        self._arguments = arguments
        self._crawl: Crawl | None = None
        self._signal: int | None = None

    def run(
        self, process: AsyncCrawlerProcess, crawler: Crawler, spider_args: Mapping[str, Any]
    ) -> int:
        """Returns the exit code."""
        self._loop = asyncio.get_event_loop()
        logging.getLogger("scrapy.crawler").addFilter(_hide_secrets)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        _tune_interpreter()
        crawler.signals.connect(self._announce, job_opened)
        task = process.crawl(crawler, **spider_args)
        process.start(install_signal_handlers=False)
        crawl = Crawl.of(crawler) if crawler.spider else None
        error = (None if task.cancelled() else task.exception()) or (crawl and crawl.error)
        if isinstance(error, CrawlerError) and isinstance(error.__cause__, BrokenPipeError):
            raise error.__cause__
        exit_code = complain(error) if error else 0
        unfinished = crawl and (not crawl.done or crawl.counts.get("waiting"))
        # After bad usage, the same command would fail again.
        if crawl and crawl.command and unfinished and not isinstance(error, UsageError):
            print(f"To carry on: {crawl.command}", file=sys.stderr)
        return 128 + self._signal if self._signal else exit_code

    def _announce(self, crawl: Crawl) -> None:
        self._crawl = crawl
        crawl.command = resume_command(self._arguments, self._settings, crawl.job)
        print(f"If this run is stopped, resume it with: {crawl.command}", file=sys.stderr)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._signal or self._crawl is None:
            os._exit(128 + number)  # Before the job is open, there is nothing to put in order.
        self._signal = number
        self._loop.call_soon_threadsafe(logger.warning, "stopping; again ends at once, and is safe")
        self._loop.call_soon_threadsafe(self._crawl.stop)


def _hide_secrets(record: logging.LogRecord) -> bool:
    """Scrapy logs the settings that were changed, passwords among them."""
    record.msg, record.args = _SECRET_IN_LOG.sub(r"\1'***'", redact(record.getMessage())), None
    return True


def _tune_interpreter() -> None:
    # What is loaded by now stays, so the collector need not walk it again and again.
    gc.freeze()
    gc.set_threshold(20_000, 10, 50)
    # A thread that parses a large page must give the event loop its turn soon.
    sys.setswitchinterval(0.001)
