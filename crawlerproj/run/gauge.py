"""A run's progress, for threads that watch it."""

import threading
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.progress import Progress

if TYPE_CHECKING:
    from crawlerproj.run.crawl import Crawl

_LEAST_SECONDS = 0.5
_REST_FACTOR = 30
"""Counting a large queue takes a while, so it is done that much more rarely."""


class Gauge:
    def __init__(self, crawl: "Crawl") -> None:
        self._crawl = crawl
        self._counted = (0, 0)
        """Links waiting at the last count, and links that this run had finished by then."""
        self._count_after = 0.0
        self._counter: threading.Thread | None = None

    def read(self) -> Progress:
        crawl, summary = self._crawl, self._crawl.tally.summary
        if time.monotonic() >= self._count_after:
            self._count_after = float("inf")
            # In a thread of its own, which nobody waits for: the store may be slow, or away.
            self._counter = threading.Thread(target=self._count, name="count", daemon=True)
            self._counter.start()
            self._counter.join(0.1)
        waiting, finished = self._counted
        queued = max(0, waiting - (crawl.tally.finished - finished))
        rows = summary.succeeded + sum(list(summary.failures.values()))
        return Progress(rows, queued, rows - summary.succeeded, crawl.dispatcher.held_by())

    def _count(self) -> None:
        began, finished = time.monotonic(), self._crawl.tally.finished
        with suppress(CrawlerError), closing(self._crawl.frontier.reader()) as reader:
            self._counted = (reader.counts().get("waiting", 0), finished)
        now = time.monotonic()
        self._count_after = now + max(_LEAST_SECONDS, (now - began) * _REST_FACTOR)
