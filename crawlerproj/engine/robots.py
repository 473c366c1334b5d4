"""The shared robots.txt rules, with the file fetched through the crawler's own downloader."""

from collections.abc import Callable
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.robotstxt import RobotParser

from crawlerproj.core.failures import GONE_STATUSES, FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin
from crawlerproj.engine.downloads import Downloads
from crawlerproj.engine.messages import is_http
from crawlerproj.frontier.model import Purpose
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.rounds import Round
from crawlerproj.job.spec import JobSpec
from crawlerproj.options import Options
from crawlerproj.politeness.content_signals import store_signals
from crawlerproj.politeness.host import Ticket
from crawlerproj.politeness.robots import RobotsCopy, RobotsRules
from crawlerproj.politeness.robots_cache import RobotsCache


class Robots:
    def __init__(
        self,
        crawler: Crawler,
        spec: JobSpec,
        options: Options,
        cache: RobotsCache,
        downloads: Downloads,
        values: NamedValues,
        current_round: Callable[[], Round],
    ) -> None:
        self.obeyed = cache.policy.obey
        self._wanted = self.obeyed or (spec.reads_sitemaps and not options.offline)
        self._crawler = crawler
        self._scope = spec.scope
        self._cache = cache
        self._download = downloads.download_once
        self._values = values
        self._current_round = current_round
        cache.on_fetched = self._came

    def is_known(self, ticket: Ticket) -> bool:
        """Say whether the ticket's robots.txt is at hand. If not, pause its host and fetch it."""
        link = ticket.lease.link
        if not (self._wanted and link.host and self.governs(link.url)):
            return True
        if self._cache.fresh_copy(ticket.host, where := origin(link.url)):
            return True
        guarded = link.purpose is not Purpose.REQUEST and not link.request
        download = partial(self._download, guarded=guarded)
        self._cache.load(ticket.host, where, download, patient=self._scope.waits_for(link))
        return False

    def governs(self, url: str) -> bool:
        """Say whether a server will be asked for the URL, and so has a say."""
        return is_http(url) and not (self._scope.build and self._scope.build.is_in_folder(url))

    async def copy_for(self, url: str, *, guarded: bool) -> RobotsCopy:
        return await self._cache.wait_for(origin(url), partial(self._download, guarded=guarded))

    def sitemaps_for(self, url: str) -> list[str]:
        """Return the sitemaps that robots.txt names, for a URL that has just been fetched."""
        copy = self._cache.last_copy(origin(url))
        return copy.verdict.sitemaps if copy and isinstance(copy.verdict, RobotsRules) else []

    async def _came(self, where: str, rules: RobotsRules, reply: Reply) -> None:
        crawler = self._crawler
        for name in ("request_count", "response_count", f"response_status_count/{reply.status}"):
            crawler.stats.inc_value(f"robotstxt/{name}")
        # A refusal or a maintenance page in the file's place does not withdraw an opt-out.
        is_the_file = 200 <= reply.status < 300 and not reply.declares_html
        if rules.content_signals or is_the_file or reply.status in GONE_STATUSES:
            await store_signals(self._values, where, rules.content_signals, self._current_round)
        request, parser = Request(f"{where}/robots.txt"), _ScrapysView(rules)
        crawler.signals.send_catch_log(signals.robots_parsed, robotparser=parser, request=request)


class _ScrapysView(RobotParser):
    """For the `robots_parsed` signal. It knows the rules for this crawler's name alone."""

    def __init__(self, rules: RobotsRules) -> None:
        self._rules = rules

    @classmethod
    def from_crawler(cls, crawler: Crawler | None, robotstxt_body: bytes) -> "_ScrapysView":
        return cls(RobotsRules(robotstxt_body.decode(errors="replace")))

    def allowed(self, url: str | bytes, user_agent: str | bytes) -> bool:
        try:
            self._rules.check(url if isinstance(url, str) else url.decode())
        except FetchError:
            return False
        return True

    def crawl_delay(self, user_agent: str | bytes) -> float | None:
        return self._rules.crawl_delay or None
