"""One job on each back end, driven by blocking calls, and the values that the tests store in it."""

import asyncio
import hashlib
import inspect
import shutil
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from crawlerproj.core.capture import Capture
from crawlerproj.frontier.model import Lease, Link, Outcome, Record, Visit
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.redis import RedisFrontier
from crawlerproj.frontier.redis.address import parse_address
from crawlerproj.frontier.redis.layout import KeyLayout
from crawlerproj.frontier.sqlite import SqliteFrontier

BACK_ENDS = ("sqlite", "redis_server", "redis_cluster", "kvrocks_server")
NEVER_LAPSES = 600.0


def link(name: str, depth: int = 0, **fields) -> Link:
    """`name` is `host/path`."""
    key = hashlib.blake2b(name.encode(), digest_size=16).digest()
    return Link(key, f"http://{name}", name.partition("/")[0], depth, **fields)


def visit(run: int = 1, error: str | None = None, **fields) -> Visit:
    fields = {"rows": '{"title":"Café ☕"}', **fields}
    return Visit(run, "2026-01-02T03:04:05.678Z", 404 if error else 200, error, 12, **fields)


def capture(body: str, offset: int = 0, *, reusable: bool = True) -> Capture:
    content_hash = hashlib.sha256(body.encode()).hexdigest()
    return Capture("a.warc.gz", offset, 9, "http://a/", "2026-01-02", content_hash, reusable)


def fetched(*leases: Lease) -> list[Outcome]:
    return [Outcome(lease, visit()) for lease in leases]


def names(leases: list[Lease]) -> list[str]:
    return [lease.link.url.removeprefix("http://") for lease in leases]


class Driver:
    """A frontier on an event loop of its own, whose verbs block."""

    def __init__(self, frontier: Frontier) -> None:
        self.frontier = frontier
        self.closed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __getattr__(self, name: str):
        verb = getattr(self.frontier, name)
        if not inspect.iscoroutinefunction(verb):
            return verb
        return lambda *arguments, **named: self.begin(verb(*arguments, **named)).result(60)

    def begin(self, call: Coroutine) -> Future:
        return asyncio.run_coroutine_threadsafe(call, self._loop)

    def granted(self) -> set[str]:
        return {grant.state.host for grant in self.poll().grants}

    def take(self, host: str, count: int = 1000) -> list[Lease]:
        self.poll()
        return self.lease({host: count})[host]

    def read(self, question: str, *arguments):
        with closing(self.reader()) as reader:
            answer = getattr(reader, question)(*arguments)
            return list(answer) if isinstance(answer, Iterator) else answer

    def follow(self, cursor: str | None = None) -> tuple[list[Record], str]:
        """All that `stored_after` has."""
        records = []
        with closing(self.reader()) as reader:
            while True:
                batch, cursor = reader.stored_after(cursor)
                assert len(batch) <= 500
                if not batch:
                    return records, cursor
                records += batch

    @contextmanager
    def frozen(self) -> Iterator[None]:
        thaw = threading.Event()
        self._loop.call_soon_threadsafe(thaw.wait)
        try:
            yield
        finally:
            thaw.set()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.begin(self.frontier.close()).result(60)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()


class Job:
    def __init__(self) -> None:
        self._drivers: list[Driver] = []

    def start(self, identity: dict[str, str] | None = None, **options) -> Driver:
        driver = self.unopened(**options)
        driver.run = driver.open(identity or {"spider": "web"})
        return driver

    def unopened(self, **options) -> Driver:
        self._drivers.append(Driver(self._frontier(**options)))
        return self._drivers[-1]

    def close(self) -> None:
        for driver in self._drivers:
            driver.close()


class SqliteJob(Job):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder / "job"

    @property
    def url(self) -> str:
        return str(self._folder)

    def _frontier(self) -> Frontier:
        return SqliteFrontier(self._folder)

    def crash(self, driver: Driver) -> None:
        """Carry on from the files as they are now, which is what kill -9 would leave."""
        self._folder = shutil.copytree(self._folder, Path(f"{self._folder}+"))
        driver.close()


class RedisJob(Job):
    def __init__(self, server, url: str | None = None) -> None:
        super().__init__()
        self.server = server
        self.url = url or server.url()
        self.layout = KeyLayout(parse_address(self.url).crawl)

    def _frontier(self, lease_seconds: float = NEVER_LAPSES) -> Frontier:
        return RedisFrontier(self.url, lease_seconds=lease_seconds)

    def crash(self, driver: Driver) -> None:
        """Say no farewell, and skip ahead to the end of the lease."""
        frontier = driver.frontier
        heartbeat, frontier._heartbeat = frontier._heartbeat, None
        heartbeat.get_loop().call_soon_threadsafe(heartbeat.cancel)
        driver.close()
        self.expire(driver)  # Last, or a heartbeat on its way would renew the lease.

    def expire(self, driver: Driver) -> None:
        """Make Redis see the end of a worker's lease, without the worker's knowing."""
        with self.server.client() as client:
            client.zadd(self.layout.job.workers, {driver.frontier._membership.worker_id: 0})
            for hold in driver.frontier._holds:
                client.hset(self.layout.partitions[hold.partition].meta, "expires", 0)


def new_job(request: pytest.FixtureRequest, back_end: str) -> closing[Job]:
    if back_end == "sqlite":
        return closing(SqliteJob(request.getfixturevalue("tmp_path_factory").mktemp("sqlite")))
    return closing(RedisJob(request.getfixturevalue(back_end)))
