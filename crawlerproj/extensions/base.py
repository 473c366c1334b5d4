from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from crawlerproj.run.crawl import Crawl


class CrawlExtension:
    """Is told of the start and the end of a run whose job could be opened."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.crawl = Crawl.of(crawler)
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def started(self) -> None:
        """An exception here fails the run. Scrapy would only log it."""

    def ended(self) -> None:
        """The job is closed by now."""

    def _opened(self) -> None:
        try:
            if self.crawl.running:
                self.started()
        except Exception as error:
            self.crawl.fail(error)

    def _closed(self) -> None:
        if self.crawl.running:
            self.ended()
