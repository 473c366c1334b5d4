"""The frontier as Scrapy's scheduler."""

import asyncio
import time
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlerproj.download.requests import SPENT, fetch_of, request_for
from crawlerproj.run.crawl import Crawl
from crawlerproj.spiders.base import BaseSpider

_TIMER_RESOLUTION = 0.001


class FrontierScheduler(BaseScheduler):
    """Gives the engine only requests that may be sent now, and wakes it when one may.

    After a None the engine would not ask again for five seconds. Scheduling a request is the
    public way to make it ask, so `_wake` schedules `SPENT`.
    """

    def __init__(self, crawler: Crawler) -> None:
        assert isinstance(crawler.spider, BaseSpider)
        self._crawler = crawler
        self._spider = crawler.spider
        self._crawl = Crawl.of(crawler)
        self._asleep = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due: float | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._crawl.open(wake=self._wake))

    def close(self, reason: str) -> Deferred[None]:
        self._asleep = False
        self._wake_at(None)
        return deferred_from_coro(self._crawl.close(reason))

    def has_pending_requests(self) -> bool:
        """The engine asks only while it holds no request, response or item."""
        self._crawl.reclaim_orphans()
        return not self._crawl.over

    def enqueue_request(self, request: Request) -> bool:
        """A page's own request, which a user's middleware returned, is tried again."""
        if request is SPENT:
            return True
        fetch = fetch_of(request)
        if fetch is None or request.url != fetch.url:
            self._crawl.refuse_foreign(request.url)
            return False
        self._crawl.dispatcher.put_back(fetch)
        return True

    def next_request(self) -> Request | None:
        self._asleep = False
        fetch, due = self._crawl.next_fetch()
        if fetch is not None:
            return request_for(fetch, self._spider.on_response, self._spider.on_failure)
        self._asleep = True
        self._wake_at(due)
        return None

    def _wake(self) -> None:
        if self._asleep:
            self._asleep = False
            self._crawler.engine.crawl(SPENT)

    def _wake_at(self, due: float | None) -> None:
        if due == self._timer_due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer, self._timer_due = None, due
        if due is not None:
            wait = max(due - time.monotonic(), _TIMER_RESOLUTION)
            self._timer = asyncio.get_running_loop().call_later(wait, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = self._timer_due = None
        self._wake()
