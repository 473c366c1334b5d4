from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.run.crawl import Crawl


class CrawlMiddleware:
    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Crawl.of(crawler))
