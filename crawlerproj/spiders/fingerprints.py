"""Fingerprints by which a subclass's own request and a link to the same page are one fetch."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.request import fingerprint

from crawlerproj.engine.messages import url_of
from crawlerproj.spiders.base import BaseSpider


class PageFingerprinter:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def fingerprint(self, request: Request) -> bytes:
        """A request with a callback of its own wants more of the page than its row."""
        spider = self._crawler.spider
        is_plain = request.method == "GET" and not request.body and not request.cb_kwargs
        if isinstance(spider, BaseSpider) and is_plain and request.callback in (None, spider.parse):
            return spider.job_spec.scope.key(url_of(request))
        return (
            fingerprint(request, keep_fragments=False)
            + getattr(request.callback, "__name__", "").encode()
        )
