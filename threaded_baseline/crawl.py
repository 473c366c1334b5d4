"""Every URL that can be reached from a start URL on its hostname, in three styles.

`html_parser` is any object with `getUrls(url) -> list[str]`; `threaded_baseline.links` has real
ones. URLs are returned as they were written, without fragments, and the start URL comes first.
`getUrls` is called once for each. If a call raises, that is logged and the crawl goes on.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from crawlerproj.core.errors import describe
from crawlerproj.core.output import printable
from crawlerproj.core.urls import hostname, redact, repair, without_fragment

logger = logging.getLogger(__name__)


class HtmlParser(Protocol):
    def getUrls(self, url: str, /) -> list[str]: ...


class AsyncHtmlParser(Protocol):
    async def getUrls(self, url: str, /) -> list[str]: ...


def crawl(start_url: str, html_parser: HtmlParser) -> list[str]:
    site = _Site(start_url)
    while site.waiting:
        site.add(_links(html_parser, site.waiting.popleft()))
    return list(site.found)


def crawl_threaded(start_url: str, html_parser: HtmlParser, max_workers: int = 10) -> list[str]:
    site = _Site(start_url)
    running: set[Future[list[str]]] = set()
    with ThreadPoolExecutor(max_workers) as pool:
        while site.waiting or running:
            while site.waiting and len(running) < max_workers:
                running.add(pool.submit(_links, html_parser, site.waiting.popleft()))
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                site.add(future.result())
    return list(site.found)


async def crawl_async(
    start_url: str, html_parser: AsyncHtmlParser, concurrency: int = 10
) -> list[str]:
    if concurrency < 1:
        raise ValueError("concurrency must be greater than 0")
    site = _Site(start_url)
    running: set[asyncio.Task[list[str]]] = set()
    async with asyncio.TaskGroup() as group:
        while site.waiting or running:
            while site.waiting and len(running) < concurrency:
                running.add(group.create_task(_links_async(html_parser, site.waiting.popleft())))
            finished, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in finished:
                site.add(task.result())
    return list(site.found)


class _Site:
    """Only the coordinating loop touches this, so it needs no lock."""

    def __init__(self, start_url: str) -> None:
        self._host = _host(start_url)
        if self._host is None:
            raise ValueError(f"not an http or https URL: {redact(start_url)!r}")
        self.found: dict[str, None] = {}
        self.waiting: deque[str] = deque()
        self.add([start_url])

    def add(self, links: Iterable[str]) -> None:
        for url in map(without_fragment, links):
            if url not in self.found and _host(url) == self._host:
                self.found[url] = None
                self.waiting.append(url)


def _host(url: str) -> str | None:
    parsed = repair(url)
    return parsed and hostname(parsed)


def _links(html_parser: HtmlParser, url: str) -> list[str]:
    try:
        return list(html_parser.getUrls(url))
    except Exception as error:
        _report(url, error)
        return []


async def _links_async(html_parser: AsyncHtmlParser, url: str) -> list[str]:
    try:
        return list(await html_parser.getUrls(url))
    except Exception as error:
        _report(url, error)
        return []


def _report(url: str, error: Exception) -> None:
    logger.warning("%s", printable(redact(f"no links from {url}: {describe(error)}")))
