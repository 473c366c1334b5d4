"""Skipping a link whose turn has come, for what has changed since it was queued."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from crawlerproj.engine.meta import IS_REVISIT, LINK
from crawlerproj.engine.orders import orders_of
from crawlerproj.engine.parts import plan_of


class OffsiteMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if (link := request.meta.get(LINK)) is None:
            return
        plan = plan_of(self._crawler)
        why = plan.refusal(link) or orders_of(self._crawler).refusal(link.url)
        if not why and plan.last_check:
            why = await plan.last_check(link, IS_REVISIT in request.meta)
        if why:
            raise IgnoreRequest(why)
