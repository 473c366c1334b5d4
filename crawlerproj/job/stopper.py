"""Ending a run early: on request, at a limit, or because it cannot go on."""

import logging
from collections.abc import Callable

from crawlerproj.core.errors import CrawlerError

logger = logging.getLogger(__name__)

# Close reasons, as in Scrapy's statistic `finish_reason`.
FINISHED = "finished"
SHUTDOWN = "shutdown"
FAILED = "failed"
OUTAGE = "outage"
PAGE_LIMIT = "closespider_pagecount"


class OutageError(CrawlerError):
    """A host that the job needs is down, or refuses it. A later run can carry on."""


class Stopper:
    def __init__(self, close_spider: Callable[[str], None]) -> None:
        self.reason: str | None = None
        """The close reason, from the moment that the run starts no more requests."""
        self.error: BaseException | None = None
        """The first cause of failure."""
        self.broke_off_a_download = False
        """Then some item lacks a file that it asked for, so no further outcome may be stored."""
        self._close_spider = close_spider

    def stop(self, reason: str = SHUTDOWN) -> None:
        """Start no more requests, store what has come, and end."""
        self.reason = self.reason or reason
        self._close_spider(reason)

    def fail(self, error: BaseException, cause: BaseException | None = None) -> None:
        logger.debug("the run failed", exc_info=cause or error)
        if self.error is None:
            self.error = error
            self.stop(FAILED)
