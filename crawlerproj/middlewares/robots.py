"""No request is sent unless its origin's robots.txt allows it."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.statscollectors import StatsCollector

from crawlerproj.core.failures import FetchError
from crawlerproj.engine.messages import explained_by, url_of
from crawlerproj.engine.meta import GUARDED
from crawlerproj.engine.robots import Robots
from crawlerproj.engine.wiring import run_of
from crawlerproj.politeness.robots import RobotsRules
from crawlerproj.politeness.robots_cache import without_frames


class RobotsMiddleware:
    """It seldom waits: the scheduler holds a host's requests back until its file has come."""

    def __init__(self, robots: Robots, stats: StatsCollector) -> None:
        self._robots = robots
        self._stats = stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler).robots, crawler.stats)

    async def process_request(self, request: Request) -> None:
        robots, meta = self._robots, request.meta
        if not robots.obeyed or meta.get("dont_obey_robotstxt") or not robots.governs(request.url):
            return
        url = url_of(request)
        verdict = (await robots.copy_for(url, guarded=meta.get(GUARDED, False))).verdict
        if isinstance(verdict, RobotsRules):
            self._check(verdict, url)
        else:
            meta["dont_retry"] = True  # The file has had the retries.
            # An errback gets what it would have got for the page, such as a refused connection.
            error = without_frames(verdict.__cause__) or IgnoreRequest(verdict.text)
            raise explained_by(error, verdict)

    def _check(self, rules: RobotsRules, url: str) -> None:
        try:
            rules.check(url)
        except FetchError as error:
            self._stats.inc_value("robotstxt/forbidden")
            raise explained_by(IgnoreRequest("Forbidden by robots.txt"), error) from None
