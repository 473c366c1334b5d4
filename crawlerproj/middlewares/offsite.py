"""The same-host rule: a crawl of one site requests no page of another host."""

from collections.abc import Sequence
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.statscollectors import StatsCollector

from crawlerproj.engine.meta import LINK
from crawlerproj.engine.wiring import run_of
from crawlerproj.frontier.model import Link
from crawlerproj.scope.filters import OFFSITE
from crawlerproj.scope.scopes import Scope
from crawlerproj.signals import links_stored


class OffsiteMiddleware:
    """Filters out the links that leave the site, and counts them as Scrapy's middleware does.

    Most never become requests: they are stored as skips when they are found, and are counted then.
    A request is filtered if its link was queued under a wider scope than this run's.
    """

    def __init__(self, scope: Scope, stats: StatsCollector) -> None:
        self._scope = scope
        self._stats = stats
        self._hosts_seen: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(run_of(crawler).spec.scope, crawler.stats)
        crawler.signals.connect(middleware.links_stored, links_stored)
        return middleware

    def process_request(self, request: Request) -> None:
        link = request.meta.get(LINK)
        if link and self._scope.refusal(link) == OFFSITE:
            self._count(link)
            raise IgnoreRequest(OFFSITE)

    def links_stored(self, links: Sequence[Link]) -> None:
        for link in links:
            if link.refusal == OFFSITE:
                self._count(link)

    def _count(self, link: Link) -> None:
        self._stats.inc_value("offsite/filtered")
        if link.host not in self._hosts_seen:
            self._hosts_seen.add(link.host)
            self._stats.inc_value("offsite/domains")
