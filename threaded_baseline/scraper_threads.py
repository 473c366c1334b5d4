"""Scrape a list of URLs with a pool of threads and requests."""

import sys

if not __package__:  # Run as a plain script.
    sys.path[0] += "/.."

import queue
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from crawlerproj.core.result import ScrapeResult
from threaded_baseline import cli
from threaded_baseline.clients.requests_client import RequestsClient
from threaded_baseline.rules.memory import Memory
from threaded_baseline.rules.options import Options
from threaded_baseline.rules.schedule import Schedule
from threaded_baseline.rules.scrape import Scrape
from threaded_baseline.rules.steps import Request
from threaded_baseline.rules.walk import Walker

_single_calls = Memory()


def scrape_url(url: str, timeout: float = 10.0, **options: Any) -> ScrapeResult:
    """The row of one URL. All calls in a process share each host's delay and robots.txt.

    `options` are the fields of `Options`.
    """
    walker = Walker(Options(timeout=timeout, **options), _single_calls)
    with closing(RequestsClient(walker.access, 1)) as client:
        [row] = drive(walker.alone(walker.entry(url)), client)
    return row


def scrape_all_threaded(
    urls: Iterable[str],
    max_workers: int = 10,
    timeout: float = 10.0,
    on_result: Callable[[ScrapeResult], object] | None = None,
    **options: Any,
) -> list[ScrapeResult]:
    """A row for each entry, in order of completion. `on_result` runs in the caller's thread."""
    results = []

    def collect(row: ScrapeResult) -> None:
        results.append(row)
        if on_result:
            on_result(row)

    with Scrape(urls, Options(concurrency=max_workers, timeout=timeout, **options)) as scrape:
        _run(scrape, collect)
    return results


def _run(scrape: Scrape, on_result: Callable[[ScrapeResult], None]) -> None:
    with closing(RequestsClient(scrape.access, scrape.schedule.concurrency)) as client:
        for row in drive(scrape.schedule, client):
            on_result(row)


def drive(schedule: Schedule, client: RequestsClient) -> Iterator[ScrapeResult]:
    """Workers only fetch and parse. This thread alone decides and waits."""
    finished: queue.SimpleQueue[Future[Request[Any]]] = queue.SimpleQueue()
    pool = ThreadPoolExecutor(schedule.concurrency)
    try:
        while not schedule.done:
            with suppress(queue.Empty):
                schedule.finish(finished.get(timeout=schedule.patience()).result())
            while not finished.empty():
                schedule.finish(finished.get().result())
            for step in schedule.advance():
                if isinstance(step, Request):
                    pool.submit(client.perform, step).add_done_callback(finished.put)
                else:
                    yield step
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        schedule.close()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Unverified HTTPS request")  # --insecure asks for them.
    sys.exit(cli.main("scraper_threads", __doc__, "--max-workers", _run))
