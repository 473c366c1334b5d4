"""`getUrls` over HTTP, for `threaded_baseline.crawl`, with all of the scrapers' rules.

A page that fails raises `FetchError`.
"""

import asyncio
import threading
from typing import Self, Unpack

from crawlerproj.core.parser import Document
from crawlerproj.core.urls import hostname
from threaded_baseline.common.downloads import Download
from threaded_baseline.common.huge_pages import read_page_of_any_size
from threaded_baseline.common.options import ScraperKeywords, options_of
from threaded_baseline.common.visitor import Visitor
from threaded_baseline.scraper_async import AsyncScraper, parse
from threaded_baseline.scraper_threads import ThreadScraper
from threaded_baseline.sessions import aiohttp_session, requests_session


class HttpLinks:
    """For `crawl` and `crawl_threaded`, as a context manager."""

    def __init__(
        self, *, concurrency: int = 10, timeout: float = 10.0, **options: Unpack[ScraperKeywords]
    ) -> None:
        visitor = Visitor(options_of(options, concurrency=concurrency, timeout=timeout))
        session = requests_session.open_session(concurrency)
        self._scraper = ThreadScraper(visitor, session, threading.Semaphore(concurrency))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scraper.session.close()

    def getUrls(self, url: str) -> list[str]:
        download = _SameHostDownload.of_entry(self._scraper.visitor, url)
        reply, html = self._scraper.fetch(download)
        return download.links(None if html is None else read_page_of_any_size(reply, html))


class AsyncHttpLinks:
    """For `crawl_async`, as an asynchronous context manager."""

    def __init__(
        self, *, concurrency: int = 10, timeout: float = 10.0, **options: Unpack[ScraperKeywords]
    ) -> None:
        visitor = Visitor(options_of(options, concurrency=concurrency, timeout=timeout))
        session = aiohttp_session.open_session(concurrency)
        self._scraper = AsyncScraper(visitor, session, asyncio.Semaphore(concurrency))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._scraper.session.close()

    async def getUrls(self, url: str) -> list[str]:
        download = _SameHostDownload.of_entry(self._scraper.visitor, url)
        reply, html = await self._scraper.fetch(download)
        return download.links(None if html is None else await parse(reply, html))


class _SameHostDownload(Download):
    """A redirect to another hostname is not followed: its target is the page's one link."""

    _elsewhere: str | None = None

    def links(self, document: Document | None) -> list[str]:
        if self._elsewhere:
            return [self._elsewhere]
        return list(document.follow) if document else []

    def _may_follow(self, target: str, status: int) -> bool:
        if hostname(target) != hostname(self.url):
            self._elsewhere = target
            return False
        return super()._may_follow(target, status)
