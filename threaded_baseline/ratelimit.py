"""The scrapers' per-hostname delay, for requests of your own."""

import asyncio
import threading
import time
from collections import defaultdict

from crawlerproj.core.urls import hostname, repair
from threaded_baseline.rules.pace import Pace


class DomainRateLimiter:
    """Thread-safe. Callers for one hostname never hold up those for another."""

    def __init__(self, delay_seconds: float = 1.0) -> None:
        self.delay_seconds = delay_seconds
        self._pace = Pace()
        self._queues: dict[str, threading.Lock] = {}

    def wait(self, url: str) -> None:
        """Return when `delay_seconds` have passed since this last returned for the hostname."""
        host = _host(url)
        with self._queues.setdefault(host, threading.Lock()):
            while seconds := self._pace.take_turn(host, self.delay_seconds):
                time.sleep(seconds)
            self._pace.sent(host)


class AsyncDomainRateLimiter:
    """Like `DomainRateLimiter`, for the tasks of one event loop."""

    def __init__(self, delay_seconds: float = 1.0) -> None:
        self.delay_seconds = delay_seconds
        self._pace = Pace()
        self._queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def wait(self, url: str) -> None:
        host = _host(url)
        async with self._queues[host]:
            while seconds := self._pace.take_turn(host, self.delay_seconds):
                await asyncio.sleep(seconds)
            self._pace.sent(host)


def _host(url: str) -> str:
    return hostname(repair(url) or "")
