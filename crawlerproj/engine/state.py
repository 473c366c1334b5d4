"""`spider.state`, stored in the same transaction as the outcomes that it speaks of."""

import asyncio
import logging
import pickle
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any, Self

from scrapy.crawler import Crawler

from crawlerproj.frontier.protocol import Frontier

logger = logging.getLogger(__name__)

_NAME = "spider.state"
_LONGEST_PAUSE = 1.0


class StoredState:
    """State that is ahead of the stored outcomes could lose items, as a set of seen ids would.

    So a snapshot holds new callbacks back, and waits a little for those that are running.
    """

    def __init__(self, crawler: Crawler, frontier: Frontier) -> None:
        self._crawler = crawler
        self._frontier = frontier
        self._stored: str | None = None
        self._callbacks = 0
        self._may_start = asyncio.Event()
        self._may_start.set()
        self._none_running = asyncio.Event()
        self._warned = False

    async def restore(self) -> None:
        spider: Any = self._crawler.spider
        self._stored = (await self._frontier.get_values([_NAME])).get(_NAME)
        if self._stored is not None:
            spider.state = pickle.loads(b64decode(self._stored))
        elif not hasattr(spider, "state"):
            spider.state = {}

    def in_use(self) -> bool:
        """Say whether there is state to store. A spider may use the name for another purpose."""
        state = getattr(self._crawler.spider, "state", None)
        return isinstance(state, dict) and bool(state or self._stored)

    async def snapshot(self) -> dict[str, str]:
        """Return the values to store. No callback can run from then until the next `await`."""
        if not self.in_use():
            return {}
        if self._callbacks:
            self._may_start.clear()
            self._none_running.clear()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_PAUSE):
                        await self._none_running.wait()
            finally:
                self._may_start.set()
        try:
            state = self._crawler.spider.state  # type: ignore[union-attr]
            self._stored = b64encode(pickle.dumps(state, protocol=4)).decode()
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
