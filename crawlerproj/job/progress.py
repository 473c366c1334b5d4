"""A run's progress, for threads that watch it."""

import threading
import time
from contextlib import closing, suppress

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.progress import Progress
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.report import Tally
from crawlerproj.politeness.dispatcher import Dispatcher

_LEAST_SECONDS = 0.5
_REST_FACTOR = 30
"""Counting a large queue takes a while, so it is done that much more rarely."""


class ProgressReader:
    def __init__(self, frontier: Frontier, dispatcher: Dispatcher, tally: Tally) -> None:
        self._frontier = frontier
        self._dispatcher = dispatcher
        self._tally = tally
        self._counted = (0, 0)
        """Links waiting at the last count, and links that this run had finished by then."""
        self._count_after = 0.0

    def read(self) -> Progress:
        if time.monotonic() >= self._count_after:
            self._count_after = float("inf")
            # In a thread of its own, which nobody waits for: the store may be slow, or away.
            counter = threading.Thread(target=self._count, name="count", daemon=True)
            counter.start()
            counter.join(0.1)
        summary, (waiting, finished) = self._tally.summary, self._counted
        queued = max(0, waiting - (self._tally.finished - finished))
        rows = summary.succeeded + sum(list(summary.failures.values()))
        return Progress(rows, queued, rows - summary.succeeded, self._dispatcher.held_by())

    def _count(self) -> None:
        began, finished = time.monotonic(), self._tally.finished
        with suppress(CrawlerError), closing(self._frontier.reader()) as reader:
            self._counted = (reader.counts().get("waiting", 0), finished)
        now = time.monotonic()
        self._count_after = now + max(_LEAST_SECONDS, (now - began) * _REST_FACTOR)
