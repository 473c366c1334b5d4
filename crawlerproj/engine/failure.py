"""Telling the user, in one line, why a run failed."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from scrapy.crawler import Crawler

from crawlerproj import signals
from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.output import printable
from crawlerproj.core.urls import redact
from crawlerproj.job.invocation import is_scrapy_command

logger = logging.getLogger(__name__)


def report_failure(crawler: Crawler, error: BaseException) -> None:
    """Put the cause in the statistics and the log. Make a command of Scrapy's exit with 1."""
    crawler.stats.set_value("crawlerproj/error", _one_line(error))
    if _log_unless_heard(crawler, error, traceback=False) and is_scrapy_command():
        raise error


def report_errors_of_this_task(crawler: Crawler) -> None:
    """Log what the task that starts the crawl raises, such as the error for a mistyped setting.

    Scrapy's commands never await that task, so asyncio would print a traceback.
    """

    def ended(task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and (error := task.exception()):
            _log_unless_heard(crawler, error, traceback=not isinstance(error, CrawlerError))

    with suppress(RuntimeError):  # `scrapy shell` has no loop yet.
        if is_scrapy_command() and (task := asyncio.current_task()):
            task.add_done_callback(ended)


def _log_unless_heard(crawler: Crawler, error: BaseException, *, traceback: bool) -> bool:
    """Log the error once, and return True, unless a receiver of `run_failed` takes it."""
    if crawler.signals.send_catch_log(signals.run_failed, error=error):
        return False
    if not hasattr(error, "is_logged"):
        vars(error)["is_logged"] = True
        logger.error("The run failed: %s", _one_line(error), exc_info=traceback and error)
    return True


def _one_line(error: BaseException) -> str:
    return printable(redact(describe(error)))
