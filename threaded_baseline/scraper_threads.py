"""Scrape a list of URLs with a pool of threads and requests."""

import sys

if not __package__:  # Run as a plain script.
    sys.path[0] += "/.."

import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Unpack

import requests

from crawlerproj.core.failures import FetchError
from crawlerproj.core.reading import error_row, invalid_url, page_row
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import ScrapeResult
from crawlerproj.politeness.robots import RobotsRules
from threaded_baseline import cli
from threaded_baseline.common import cancellation
from threaded_baseline.common.backlog import TICK_SECONDS, Backlog
from threaded_baseline.common.downloads import Download, RobotsDownload
from threaded_baseline.common.huge_pages import read_page_of_any_size
from threaded_baseline.common.options import ScraperKeywords, options_of
from threaded_baseline.common.visitor import KnownHosts, Visitor
from threaded_baseline.ratelimit import DomainRateLimiter
from threaded_baseline.retry import with_retry
from threaded_baseline.sessions.requests_session import guard, open_session, read_reply

OnResult = Callable[[ScrapeResult], object]


class ThreadScraper:
    """One URL's way to its row. Many threads take it at once."""

    def __init__(
        self, visitor: Visitor, session: requests.Session, connections: threading.Semaphore
    ) -> None:
        self.visitor = visitor
        self.options = visitor.options
        self.session = session
        self.connections = connections
        self.limiter = DomainRateLimiter(self.options.domain_delay, visitor.known.times)

    def scrape(self, download: Download) -> ScrapeResult:
        """Fetch and parse. A URL that fails gives a row too."""
        try:
            reply, html = self.fetch(download)
            document = None if html is None else read_page_of_any_size(reply, html)
        except FetchError as error:
            return error_row(download.entry, error, download.duration_ms)
        return page_row(download.entry, reply.status, document, download.duration_ms)

    def fetch(self, download: Download) -> tuple[Reply, bytes | None]:
        """Follow the redirects ourselves, so that each hop obeys robots.txt and the limiter."""
        if not download.url:
            raise invalid_url()
        retries, delay = self.options.max_retries, self.options.base_delay
        while True:
            if download.obeys_robots:
                self.robots(download.url).check(download.url)
            try:
                reply, html = with_retry(lambda: self.get(download), retries, delay)
            except FetchError as error:
                raise error.after_retries(retries) from None
            if not download.follow_redirect(reply):
                return reply, html

    def get(self, download: Download) -> tuple[Reply, bytes | None]:
        """One attempt. It holds a connection for the GET alone, and never while it waits."""
        url = download.url
        with self.limiter.turn(url, self.connections) as mark_sent:
            with guard(self.session, download, mark_sent) as hardening:
                response = self.session.get(url, **hardening)
                reply = read_reply(response)
            self.visitor.cookies.store(reply)
            self.limiter.obey_retry_after(reply)
        return reply, download.read(reply)

    def robots(self, url: str) -> RobotsRules:
        """The first thread to need an origin's robots.txt fetches it, and the others wait."""
        cached = self.visitor.known.robots.find(url, self.options.user_agent, threading.Lock)
        with cached.lock:
            if cached.is_stale(self.visitor.started):
                robots_txt = RobotsDownload(self.visitor, url)
                try:
                    self.fetch(robots_txt)
                    cached.update(robots_txt.rules)
                except FetchError as error:
                    cached.update(error)
        rules = cached.rules()
        self.limiter.obey_crawl_delay(url, rules.crawl_delay)
        return rules


def scrape_backlog(backlog: Backlog, on_result: OnResult) -> None:
    """A thread for each URL under way. The semaphore says how many of them may be connected."""
    concurrency = backlog.visitor.options.concurrency
    running: dict[Future[ScrapeResult], Download] = {}
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(backlog.room, initializer=cancellation.watch, initargs=(cancelled,))
    with open_session(concurrency) as session:
        scraper = ThreadScraper(backlog.visitor, session, threading.Semaphore(concurrency))
        try:
            while not backlog.stopped:
                for download in backlog.take():
                    running[pool.submit(scraper.scrape, download)] = download
                if not running:
                    break
                for future in _completed(running):
                    for row in backlog.finish(running.pop(future), future.result()):
                        on_result(row)
        finally:
            # A thread cannot be cancelled. This ends its sleep, and closing the session its GET.
            cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _completed(running: Collection[Future[ScrapeResult]]) -> Iterator[Future[ScrapeResult]]:
    """Wait for a future, and stop when no other is done, so that new URLs can be started."""
    with suppress(TimeoutError):
        for future in as_completed(running, TICK_SECONDS):
            yield future
            if not any(other.done() for other in running if other is not future):
                return


def scrape_all_threaded(
    urls: Iterable[str],
    max_workers: int = 10,
    timeout: float = 10.0,
    on_result: OnResult | None = None,
    **options: Unpack[ScraperKeywords],
) -> list[ScrapeResult]:
    """A row for each entry, in order of completion. `on_result` runs in the caller's thread."""
    rows = []

    def collect(row: ScrapeResult) -> None:
        rows.append(row)
        if on_result:
            on_result(row)

    with Backlog(urls, options_of(options, concurrency=max_workers, timeout=timeout)) as backlog:
        scrape_backlog(backlog, collect)
    return rows


_known_hosts = KnownHosts()


def scrape_url(url: str, timeout: float = 10.0, **options: Unpack[ScraperKeywords]) -> ScrapeResult:
    """The row of one URL. All calls in a process share each host's delay and robots.txt."""
    visitor = Visitor(options_of(options, timeout=timeout), _known_hosts)
    with open_session(1) as session:
        scraper = ThreadScraper(visitor, session, threading.Semaphore(1))
        return scraper.scrape(Download.of_entry(visitor, url))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Unverified HTTPS request")  # --insecure asks for them.
    sys.exit(cli.main("scraper_threads", __doc__, "--max-workers", scrape_backlog))
