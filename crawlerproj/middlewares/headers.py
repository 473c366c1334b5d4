"""The headers that every engine sends with every request."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.engine.wiring import run_of


class CommonHeadersMiddleware:
    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = [(name.encode(), value.encode()) for name, value in headers.items()]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        headers = dict(run_of(crawler).access.common_headers)
        if not crawler.settings.getbool("COMPRESSION_ENABLED"):
            del headers["Accept-Encoding"]
        return cls(headers)

    def process_request(self, request: Request) -> None:
        for name, value in self._headers:
            request.headers.setdefault(name, value)
