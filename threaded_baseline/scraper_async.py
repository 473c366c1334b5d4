"""Scrape a list of URLs with asyncio and aiohttp."""

import sys

if not __package__:  # Run as a plain script.
    sys.path[0] += "/.."

import asyncio
import inspect
from collections.abc import Callable, Iterable
from typing import Unpack
from weakref import WeakKeyDictionary

import aiohttp

from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import Document
from crawlerproj.core.reading import error_row, invalid_url, page_row
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import ScrapeResult
from crawlerproj.politeness.robots import RobotsRules
from threaded_baseline import cli
from threaded_baseline.common.backlog import TICK_SECONDS, Backlog
from threaded_baseline.common.downloads import Download, RobotsDownload
from threaded_baseline.common.huge_pages import read_page_of_any_size
from threaded_baseline.common.options import ScraperKeywords, options_of
from threaded_baseline.common.visitor import KnownHosts, Visitor
from threaded_baseline.ratelimit import AsyncDomainRateLimiter
from threaded_baseline.retry import with_retry_async
from threaded_baseline.sessions.aiohttp_session import as_written, guard, open_session, read_reply

OnResult = Callable[[ScrapeResult], object]

_QUICK_BYTES = 128 * 1024
"""A task that computes stops all the others, so work on a larger body goes to a thread."""


class AsyncScraper:
    """One URL's way to its row. Many tasks take it at once."""

    def __init__(
        self, visitor: Visitor, session: aiohttp.ClientSession, connections: asyncio.Semaphore
    ) -> None:
        self.visitor = visitor
        self.options = visitor.options
        self.session = session
        self.connections = connections
        self.limiter = AsyncDomainRateLimiter(self.options.domain_delay, visitor.known.times)

    async def scrape(self, download: Download) -> ScrapeResult:
        """Fetch and parse. A URL that fails gives a row too."""
        try:
            reply, html = await self.fetch(download)
            document = None if html is None else await parse(reply, html)
        except FetchError as error:
            return error_row(download.entry, error, download.duration_ms)
        return page_row(download.entry, reply.status, document, download.duration_ms)

    async def fetch(self, download: Download) -> tuple[Reply, bytes | None]:
        """Follow the redirects ourselves, so that each hop obeys robots.txt and the limiter."""
        if not download.url:
            raise invalid_url()
        retries, delay = self.options.max_retries, self.options.base_delay
        while True:
            if download.obeys_robots:
                (await self.robots(download.url)).check(download.url)
            try:
                reply, html = await with_retry_async(lambda: self.get(download), retries, delay)
            except FetchError as error:
                raise error.after_retries(retries) from None
            if not download.follow_redirect(reply):
                return reply, html

    async def get(self, download: Download) -> tuple[Reply, bytes | None]:
        """One attempt. It holds a connection for the GET alone, and never while it waits."""
        url = download.url
        async with self.limiter.turn(url, self.connections) as mark_sent:
            async with guard(self.session, download, mark_sent) as hardening:
                response = await self.session.get(as_written(url), **hardening)
                reply = await read_reply(response)
            self.visitor.cookies.store(reply)
            self.limiter.obey_retry_after(reply)
        if len(reply.body) > _QUICK_BYTES or reply.header("content-encoding"):
            return reply, await asyncio.to_thread(download.read, reply)
        return reply, download.read(reply)

    async def robots(self, url: str) -> RobotsRules:
        """The first task to need an origin's robots.txt fetches it, and the others wait."""
        cached = self.visitor.known.robots.find(url, self.options.user_agent, asyncio.Lock)
        async with cached.lock:
            if cached.is_stale(self.visitor.started):
                robots_txt = RobotsDownload(self.visitor, url)
                try:
                    await self.fetch(robots_txt)
                    cached.update(robots_txt.rules)
                except FetchError as error:
                    cached.update(error)
        rules = cached.rules()
        self.limiter.obey_crawl_delay(url, rules.crawl_delay)
        return rules


async def parse(reply: Reply, html: bytes) -> Document | None:
    if len(html) > _QUICK_BYTES:
        return await asyncio.to_thread(read_page_of_any_size, reply, html)
    return read_page_of_any_size(reply, html)


async def scrape_backlog(backlog: Backlog, on_result: OnResult) -> None:
    """A task for each URL under way. The semaphore says how many of them may be connected."""
    concurrency = backlog.visitor.options.concurrency
    running: dict[asyncio.Task[ScrapeResult], Download] = {}
    completed: asyncio.Queue[asyncio.Task[ScrapeResult]] = asyncio.Queue()
    async with open_session(concurrency) as session:
        scraper = AsyncScraper(backlog.visitor, session, asyncio.Semaphore(concurrency))
        try:
            while not backlog.stopped:
                for download in backlog.take():
                    running[task := asyncio.create_task(scraper.scrape(download))] = download
                    task.add_done_callback(completed.put_nowait)
                if not running:
                    break
                try:
                    async with asyncio.timeout(TICK_SECONDS):
                        task = await completed.get()
                except TimeoutError:
                    continue
                for row in backlog.finish(running.pop(task), task.result()):
                    if inspect.isawaitable(returned := on_result(row)):
                        await returned
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


async def scrape_all_async(
    urls: Iterable[str],
    concurrency: int = 10,
    timeout: float = 10.0,
    on_result: OnResult | None = None,
    **options: Unpack[ScraperKeywords],
) -> list[ScrapeResult]:
    """A row for each entry, in order of completion. `on_result` is awaited, if it can be."""
    rows = []

    def collect(row: ScrapeResult) -> object:
        rows.append(row)
        return on_result(row) if on_result else None

    with Backlog(urls, options_of(options, concurrency=concurrency, timeout=timeout)) as backlog:
        await scrape_backlog(backlog, collect)
    return rows


_known_hosts: WeakKeyDictionary[aiohttp.ClientSession, KnownHosts] = WeakKeyDictionary()


async def scrape_url_async(
    session: aiohttp.ClientSession,
    url: str,
    semaphore: asyncio.Semaphore,
    timeout: float = 10.0,
    **options: Unpack[ScraperKeywords],
) -> ScrapeResult:
    """The row of one URL. All calls with one session share each host's delay and robots.txt."""
    known = _known_hosts.setdefault(session, KnownHosts())
    visitor = Visitor(options_of(options, timeout=timeout), known)
    scraper = AsyncScraper(visitor, session, semaphore)
    return await scraper.scrape(Download.of_entry(visitor, url))


def _run_on_new_loop(backlog: Backlog, on_result: OnResult) -> None:
    try:
        from uvloop import run
    except ImportError:
        asyncio.run(scrape_backlog(backlog, on_result))
    else:
        run(scrape_backlog(backlog, on_result))


if __name__ == "__main__":
    sys.exit(cli.main("scraper_async", __doc__, "--concurrency", _run_on_new_loop))
