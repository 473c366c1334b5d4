"""Redis beside Kvrocks, each with the same long queue: memory, disk and pages/s."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.harness.console import machine, positive, progress, show, table, verdict
from benchmarks.harness.isolation import isolate
from benchmarks.harness.processes import cpu_seconds_of, measure, our_crawl, peak_bytes_of
from benchmarks.harness.servers import Server, broad_web, sample_server
from benchmarks.scale.filling import queued_link
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.redis import RedisFrontier, RedisReader
from crawlerproj.samplesite.pages import Pages
from threaded_baseline.cli import exit_code
from threaded_baseline.flags import Parser

_MOST_MEGABYTES = 2000
_LEAST_RATE = 0.8
_LINKS_OF_A_PAGE = 50
_HOSTS_PER_BATCH = 200
_KVROCKS_OPTIONS = (
    *("--rocksdb.block_cache_size", "1024", "--rocksdb.block_size", "4096"),
    *("--rocksdb.compression", "lz4", "--rocksdb.wal_size_limit_mb", "1024"),
)
"""As docs/scaling.md advises."""


@dataclass
class Store:
    name: str
    server: Any
    rates: list[float] = field(default_factory=list)
    figures: dict[str, str] = field(default_factory=dict)
    pages: int = 0
    server_seconds: float = 0.0
    worker_seconds: float = 0.0

    @property
    def url(self) -> str:
        return str(self.server.url("benchmark"))

    @property
    def rate(self) -> float:
        """Over all rounds. Kvrocks compacts its files in bursts, which a median would leave out."""
        return statistics.harmonic_mean(self.rates)

    def data_bytes(self) -> int:
        """In memory for Redis. In compacted files for Kvrocks."""
        with self.server.client() as client:
            if self.name == "Redis":
                return int(client.info("memory")["used_memory_dataset"])
            client.execute_command("COMPACT")
            time.sleep(1)
            while client.info("rocksdb")["is_compacting"] == "yes":
                time.sleep(1)
            return sum(path.stat().st_size for path in self.server.folder.glob("db/*.sst"))


@contextmanager
def _stores(folder: Path) -> Iterator[list[Store]]:
    # The tests' servers bring in pytest, which only the dev extra has.
    from tests.support.redis import KvrocksServer, RedisServer

    with ExitStack() as running:
        redis = RedisServer(folder / "redis")
        running.callback(redis.kill)
        kvrocks = KvrocksServer(folder / "kvrocks", *_KVROCKS_OPTIONS)
        running.callback(kvrocks.kill)
        yield [Store("Redis", redis), Store("Kvrocks", kvrocks)]


async def _fill(stores: Sequence[Store], pages: Pages, queued: int) -> None:
    """Each host gets its links a page's worth at a time, as in a crawl."""
    hosts = pages.web.hosts
    frontiers = [RedisFrontier(store.url, lease_seconds=600) for store in stores]
    for frontier in frontiers:
        await frontier.open({})
    adding: list[asyncio.Task[list[bool]]] = []
    for start in range(0, queued, hosts * _LINKS_OF_A_PAGE):
        end = min(start + hosts * _LINKS_OF_A_PAGE, queued)
        for first in range(0, hosts, _HOSTS_PER_BATCH):
            batch = range(first, min(first + _HOSTS_PER_BATCH, hosts))
            links = [queued_link(pages, n) for h in batch for n in range(start + h, end, hosts)]
            # The servers work on one batch while the next is packed.
            earlier, adding = adding, [asyncio.create_task(each.add(links)) for each in frontiers]
            await asyncio.gather(*earlier)
        if end * 10 // queued > start * 10 // queued:
            progress(f"Queued {end:,} URLs")
    await asyncio.gather(*adding)
    for frontier in frontiers:
        await frontier.close()


def _crawl(store: Store, web: Server, folder: Path, page_count: int) -> None:
    settings = {"FRONTIER_URL": store.url, "CONTENT_STORE": folder / store.name}
    limits = {"DOWNLOAD_DELAY": 0, "CLOSESPIDER_PAGECOUNT": page_count}
    command = our_crawl("web", f"file={web.write_seeds(folder)}", settings | limits)
    earlier, server_seconds = len(web.requests()), cpu_seconds_of(store.server.process.pid)
    store.worker_seconds += measure(store.name, command, folder).cpu_seconds
    store.server_seconds += cpu_seconds_of(store.server.process.pid) - server_seconds
    requests = web.requests()[earlier:]
    fetched = sum(request.is_page for request in requests)
    if fetched < page_count:
        raise CrawlerError(f"the crawl on {store.name} fetched {fetched} pages, not {page_count}")
    store.pages += fetched
    store.rates.append(fetched / (requests[-1].time - requests[0].time))
    progress(f"{store.name}: {store.rates[-1]:.0f} pages/s")


def _bytes_a_finished_page(hosts: int, page_count: int) -> list[float]:
    """From a whole crawl on empty servers: beside a long queue, its size is lost in the noise."""
    with ExitStack() as stack:
        web = stack.enter_context(sample_server(broad_web(hosts, page_count)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        sizes = []
        for store in stack.enter_context(_stores(folder)):
            empty = store.data_bytes()
            _crawl(store, web, folder, page_count)
            sizes.append((store.data_bytes() - empty) / page_count)
        return sizes


def _describe(store: Store) -> None:
    files = (path for path in store.server.folder.rglob("*") if path.is_file())
    store.figures |= {
        "Peak memory of the server, MB": f"{peak_bytes_of(store.server.process.pid) / 1e6:.0f}",
        "Disk with its logs, MB": f"{sum(path.stat().st_size for path in files) / 1e6:.0f}",
        "Pages/s over all rounds": f"{store.rate:.0f}",
        "Slowest and fastest round": f"{min(store.rates):.0f}, {max(store.rates):.0f}",
        "Server CPU a page, ms": f"{store.server_seconds / store.pages * 1000:.2f}",
        "Worker CPU a page, ms": f"{store.worker_seconds / store.pages * 1000:.2f}",
    }


def _arguments() -> argparse.Namespace:
    parser = Parser(
        prog="python -m benchmarks.scale.servers",
        description=__doc__,
        epilog="Needs redis-server and kvrocks. A URL takes 0.5 KB of memory and 1 KB of TMPDIR.",
    )
    for flag, default, meaning in (
        ("--queued", 10_000_000, "URLs in the queue"),
        ("--hosts", 1000, "that they are spread over"),
        ("--pages", 5000, "to crawl in each round"),
        ("--rounds", 10, "in which the servers take turns"),
    ):
        parser.add_argument(
            flag, type=positive, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    arguments = parser.parse_args()
    if not arguments.hosts < arguments.pages <= arguments.queued // 10 // arguments.rounds:
        raise UsageError("--pages must exceed --hosts, and all rounds fit a tenth of --queued")
    return arguments


def _benchmark() -> int:
    arguments = _arguments()
    isolate()
    show(machine())
    sample = broad_web(arguments.hosts, arguments.queued // 5)
    with ExitStack() as stack:
        web = stack.enter_context(sample_server(sample))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        stores = stack.enter_context(_stores(folder))
        pages = Pages(sample, urlsplit(web.start_urls[0]).port or 80)
        asyncio.run(_fill(stores, pages, arguments.queued))
        for store in stores:
            seconds = cpu_seconds_of(store.server.process.pid)
            store.figures["Server CPU to queue a URL, µs"] = (
                f"{seconds / arguments.queued * 1e6:.0f}"
            )
        for _ in range(arguments.rounds):
            for store in stores:
                _crawl(store, web, folder, arguments.pages)
        for store in stores:
            _describe(store)
            with closing(RedisReader(store.url)) as job:
                links = sum(job.counts().values())
            store.figures["Bytes a waiting URL"] = f"{store.data_bytes() / links:.0f}"
        redis, kvrocks = stores
        megabytes = peak_bytes_of(kvrocks.server.process.pid) / 1e6
    rows = [(name, figure, kvrocks.figures[name]) for name, figure in redis.figures.items()]
    show(table((f"{arguments.queued:,} URLs queued", "Redis", "Kvrocks"), rows))
    share = kvrocks.rate / redis.rate
    memory = verdict(f"{megabytes:.0f} MB", f"under {_MOST_MEGABYTES}", megabytes < _MOST_MEGABYTES)
    speed = verdict(f"{share:.1%} of Redis's rate", f"{_LEAST_RATE:.0%}", share >= _LEAST_RATE)
    show(f"{memory}\n{speed}")
    in_memory, on_disk = _bytes_a_finished_page(arguments.hosts, arguments.pages)
    show(f"A finished page: {in_memory:.0f} bytes on Redis, {on_disk:.0f} on Kvrocks.")
    return 0


if __name__ == "__main__":
    sys.exit(exit_code(_benchmark))
