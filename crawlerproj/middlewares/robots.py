"""No page is asked for before its origin's robots.txt allows it."""

from scrapy import Request

from crawlerproj.download.requests import SPENT, own_fetch
from crawlerproj.middlewares.base import CrawlMiddleware


class RobotsMiddleware(CrawlMiddleware):
    def process_request(self, request: Request) -> Request | None:
        """None sends the request. `SPENT` means that it went back until robots.txt has come.

        Raises `FetchError` if robots.txt forbids it or could not be had.
        """
        crawl, fetch = self.crawl, own_fetch(request)
        # Robots.txt also names the sitemaps, whether it is obeyed or not.
        wanted = crawl.options.politeness.obeys_robots or crawl.plan.sitemap
        if fetch.lease and wanted and not crawl.robots.admits(fetch):
            crawl.dispatcher.put_back(fetch)
            return SPENT
        return None
