"""`getUrls` over HTTP, for `threaded_baseline.crawl`, with all of the scrapers' rules.

`options` are the fields of `Options`. A page that fails raises `FetchError`.
"""

import asyncio
from typing import Any, Self

from crawlerproj.core.reading import invalid_url
from threaded_baseline import scraper_async, scraper_threads
from threaded_baseline.clients.aiohttp_client import AiohttpClient, open_session
from threaded_baseline.clients.requests_client import RequestsClient
from threaded_baseline.rules.memory import Memory
from threaded_baseline.rules.options import Options
from threaded_baseline.rules.steps import Walk
from threaded_baseline.rules.walk import Redirect, Walker


class HttpLinks:
    """For `crawl` and `crawl_threaded`, as a context manager."""

    def __init__(self, **options: Any) -> None:
        self._walker = Walker(Options(**options), Memory())
        self._client = RequestsClient(self._walker.access, self._walker.options.concurrency)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def getUrls(self, url: str) -> list[str]:
        links: list[str] = []
        schedule = self._walker.alone(_find_links(self._walker, url, links))
        list(scraper_threads.drive(schedule, self._client))
        return links


class AsyncHttpLinks:
    """For `crawl_async`, as an asynchronous context manager."""

    def __init__(self, **options: Any) -> None:
        self._walker = Walker(Options(**options), Memory())
        concurrency = self._walker.options.concurrency
        self._session = open_session(concurrency)
        semaphore = asyncio.Semaphore(concurrency)
        self._client = AiohttpClient(self._session, self._walker.access, semaphore)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._session.close()

    async def getUrls(self, url: str) -> list[str]:
        links: list[str] = []
        schedule = self._walker.alone(_find_links(self._walker, url, links))
        await scraper_async.drive(schedule, self._client, lambda row: None)
        return links


def _find_links(walker: Walker, entry: str, links: list[str]) -> Walk[None]:
    """A redirect to another hostname is not followed: its target is the one link."""
    url = walker.admit(entry)
    if url is None:
        raise invalid_url()
    answer = yield from walker.follow(url, walker.page_fetch(), any_host=False)
    if isinstance(answer, Redirect):
        links.append(answer.target)
    elif answer.document:
        links += answer.document.follow
