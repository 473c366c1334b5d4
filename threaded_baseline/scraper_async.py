"""Scrape a list of URLs with asyncio and aiohttp."""

import sys

if not __package__:  # Run as a plain script.
    sys.path[0] += "/.."

import asyncio
import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp

from crawlerproj.core.result import ScrapeResult
from threaded_baseline import cli
from threaded_baseline.clients.aiohttp_client import AiohttpClient, open_session
from threaded_baseline.rules.memory import Memory
from threaded_baseline.rules.options import Options
from threaded_baseline.rules.schedule import Schedule
from threaded_baseline.rules.scrape import Scrape
from threaded_baseline.rules.steps import Request
from threaded_baseline.rules.walk import Walker

OnResult = Callable[[ScrapeResult], object]
"""What it returns is awaited, if it can be."""

_sessions: WeakKeyDictionary[aiohttp.ClientSession, Memory] = WeakKeyDictionary()


async def scrape_url_async(
    session: aiohttp.ClientSession,
    url: str,
    semaphore: asyncio.Semaphore,
    timeout: float = 10.0,
    **options: Any,
) -> ScrapeResult:
    """The row of one URL. All calls with one session share each host's delay and robots.txt.

    The semaphore is held for each request, and never during a wait. `options` are the fields of
    `Options`.
    """
    walker = Walker(Options(timeout=timeout, **options), _sessions.setdefault(session, Memory()))
    rows: list[ScrapeResult] = []
    client = AiohttpClient(session, walker.access, semaphore)
    await drive(walker.alone(walker.entry(url)), client, rows.append)
    return rows[0]


async def scrape_all_async(
    urls: Iterable[str],
    concurrency: int = 10,
    timeout: float = 10.0,
    on_result: OnResult | None = None,
    **options: Any,
) -> list[ScrapeResult]:
    """A row for each entry, in order of completion. `on_result` is awaited for each."""
    results = []

    def collect(row: ScrapeResult) -> object:
        results.append(row)
        return on_result(row) if on_result else None

    with Scrape(urls, Options(concurrency=concurrency, timeout=timeout, **options)) as scrape:
        await _run(scrape, collect)
    return results


async def _run(scrape: Scrape, on_result: OnResult) -> None:
    concurrency = scrape.schedule.concurrency
    async with open_session(concurrency) as session:
        client = AiohttpClient(session, scrape.access, asyncio.Semaphore(concurrency))
        await drive(scrape.schedule, client, on_result)


async def drive(schedule: Schedule, client: AiohttpClient, on_result: OnResult) -> None:
    """Tasks only fetch and parse. This coroutine alone decides and waits."""
    finished: asyncio.Queue[asyncio.Task[Request[Any]]] = asyncio.Queue()
    running: set[asyncio.Task[Request[Any]]] = set()
    try:
        while not schedule.done:
            with suppress(TimeoutError):
                async with asyncio.timeout(schedule.patience()):
                    finished.put_nowait(await finished.get())
            while not finished.empty():
                running.remove(task := finished.get_nowait())
                schedule.finish(task.result())
            for step in schedule.advance():
                if isinstance(step, Request):
                    running.add(task := asyncio.create_task(client.perform(step)))
                    task.add_done_callback(finished.put_nowait)
                elif inspect.isawaitable(returned := on_result(step)):
                    await returned
    finally:
        schedule.close()
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def _run_on_new_loop(scrape: Scrape, on_result: OnResult) -> None:
    try:
        from uvloop import run
    except ImportError:
        asyncio.run(_run(scrape, on_result))
    else:
        run(_run(scrape, on_result))


if __name__ == "__main__":
    sys.exit(cli.main("scraper_async", __doc__, "--concurrency", _run_on_new_loop))
