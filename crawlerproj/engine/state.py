"""What a spider keeps in memory, stored in the same transaction as the outcomes that it speaks of:
`spider.state`, the objects that requests share, and the statistics.
"""

import asyncio
import json
import logging
import pickle
import re
from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from typing import Any, Self

from scrapy.crawler import Crawler

from crawlerproj.engine.draft import START, Draft, current_draft
from crawlerproj.engine.meta import SHARED
from crawlerproj.engine.scrapy_internals import observe_increments
from crawlerproj.engine.shared_objects import SharedObjects
from crawlerproj.frontier.protocol import JobReader

logger = logging.getLogger(__name__)

_NAME, _COUNTS, _SET_VALUES = "spider.state", "spider.counts", "spider.set_values"
_OF_ONE_RUN = re.compile(
    r"(start|finish)_time|finish_reason|elapsed_time_seconds|(responses|items)_per_minute"
    r"|(memusage|memdebug|feedexport|crawlerproj)/.*"
)
"""Statistics that no later run takes over. Each run stores the feeds anew."""
_LONGEST_PAUSE = 1.0


class StoredState:
    """State that is ahead of the stored outcomes could lose items, as a set of seen ids would.

    So a snapshot holds new callbacks back, and waits a little for those that are running.
    """

    def __init__(self, crawler: Crawler, *, keeps_counts: bool) -> None:
        self._crawler = crawler
        self._keeps_counts = keeps_counts
        self._counts: Counter[str] = Counter()
        """The round's statistics, without those of requests that a crash would repeat."""
        self._counted: set[str] = set()
        """The names of all that were incremented. Any other statistic is stored as it stands."""
        self.holds_links = False
        """Whether follow-ups must wait for the next batch, and be stored with its outcomes."""
        self._stored: str | None = None
        self._callbacks = 0
        self._may_start = asyncio.Event()
        self._may_start.set()
        self._none_running = asyncio.Event()
        self._warned = False

    async def restore(self, reader: JobReader) -> None:
        spider: Any = self._crawler.spider
        self.shared = SharedObjects(reader.values)
        values = reader.values([_NAME, _COUNTS, _SET_VALUES])
        if self._keeps_counts:
            self._restore_statistics(values)
        self._stored = values.get(_NAME)
        if self._stored is not None:
            spider.state = pickle.loads(b64decode(self._stored))
        elif not hasattr(spider, "state"):
            spider.state = {}

    def in_use(self) -> bool:
        """Say whether there is something that must not be stored apart from its outcomes."""
        return self.has_state() or self.holds_links or bool(self.shared.touched)

    def has_state(self) -> bool:
        """Say whether there is state to store. A spider may use the name for another purpose."""
        state = getattr(self._crawler.spider, "state", None)
        return isinstance(state, dict) and bool(state or self._stored)

    async def snapshot(self) -> dict[str, str]:
        """Return the values to store. No callback can run from then until the next `await`."""
        if self._callbacks and self.in_use():
            self._may_start.clear()
            self._none_running.clear()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_PAUSE):
                        await self._none_running.wait()
            finally:
                self._may_start.set()
        self.holds_links = False
        return self.shared.snapshot() | (self._pickled_state() if self.has_state() else {})

    def counts(self) -> dict[str, str]:
        """Return the round's statistics, as values to store."""
        if not self._counts:
            return {}
        pickled = {}
        for name, value in self._crawler.stats.get_stats().items():
            with suppress(Exception):  # It cannot be pickled.
                if name not in self._counted and not _OF_ONE_RUN.fullmatch(name):
                    pickled[name] = _pickled(value)
        return {_COUNTS: json.dumps(self._counts, default=float), _SET_VALUES: json.dumps(pickled)}

    def changed_since_stored(self) -> dict[str, str]:
        stored = self._stored
        values = self._pickled_state() if self.has_state() else {}
        return values if self._stored != stored else {}

    def note_done(self, draft: Draft) -> None:
        """Take in what a request has changed, whose outcome goes with the next batch."""
        self._counts.update(draft.counts)
        if draft.request:
            self.shared.touched.update(draft.request.meta.get(SHARED, ()))

    def _restore_statistics(self, values: dict[str, str]) -> None:
        stats = self._crawler.stats
        observe_increments(stats, self._count)
        for name, count in json.loads(values.get(_COUNTS, "{}")).items():
            if not _OF_ONE_RUN.fullmatch(name):
                stats.inc_value(name, count)
        for name, pickled in json.loads(values.get(_SET_VALUES, "{}")).items():
            with suppress(Exception):  # Its class is gone.
                stats.set_value(name, stats.get_value(name, pickle.loads(b64decode(pickled))))

    def _count(self, name: str, count: int) -> None:
        self._counted.add(name)
        draft = current_draft.get()
        if draft and draft.is_open:
            draft.counts[name] = draft.counts.get(name, 0) + count
        elif draft is not START:  # That runs again, and counts again.
            self._counts[name] += count

    def _pickled_state(self) -> dict[str, str]:
        try:
            self._stored = _pickled(self._crawler.spider.state)  # type: ignore[union-attr]
        except Exception as error:
            if not self._warned:
                logger.warning("spider.state cannot be stored, so a resume will lack it: %s", error)
            self._warned = True
        return {_NAME: self._stored} if self._stored else {}

    def changing(self) -> Self:
        """Enter this from before a callback until its outcome is submitted."""
        return self

    async def __aenter__(self) -> None:
        await self._may_start.wait()
        self._callbacks += 1

    async def __aexit__(self, *exception: object) -> None:
        self._callbacks -= 1
        if not self._callbacks:
            self._none_running.set()


def _pickled(value: object) -> str:
    return b64encode(pickle.dumps(value, protocol=4)).decode()
