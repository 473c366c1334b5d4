"""How a crawl on Redis scales with workers, and what it costs Redis.

    python -m benchmarks.workers

It starts its own redis-server and sample web, on loopback.
"""

import argparse
import asyncio
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import redis

from crawlerproj.frontier.jobs import read_job
from crawlerproj.frontier.keys import page_key
from crawlerproj.frontier.model import Link, State
from crawlerproj.frontier.redis import RedisFrontier
from crawlerproj.samplesite import SampleWeb, serve

# Redis counts the commands within scripts too. Workers send scripts, and for each new body an HGET
# and an HSETNX, of which only the second is rare in scripts.
_CLIENT_COMMANDS = ("evalsha", "eval", "hsetnx", "hsetnx")
_WAITING_LINKS = 100_000
_REDIS_OPTIONS = ("--bind", "127.0.0.1", "--save", "", "--appendonly", "yes", "--logfile", "log")


@dataclass(frozen=True)
class Case:
    name: str
    web: SampleWeb
    connections: int
    workers: int
    target: float


CASES = (
    Case("latency-bound", SampleWeb(hosts=64, pages=3200, latency=0.5), 16, 4, 3.5),
    Case("CPU-bound", SampleWeb(hosts=500, pages=20_000, page_bytes=30_000, links=50), 256, 2, 1.5),
)


@dataclass(frozen=True)
class Result:
    pages_per_second: float
    """From the server's first request to its last."""
    seconds: float
    """From the start of the first process to the end of the last."""
    repeats: int
    """Pages that were fetched again, because they were in flight at a hand-over."""
    commands_per_page: float
    redis_seconds_per_page: float
    bytes_per_page: float


@contextmanager
def redis_server(folder: Path) -> Iterator[tuple[str, redis.Redis]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--port", str(port), *_REDIS_OPTIONS]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            with redis.Redis("127.0.0.1", port) as client:
                client.ping()  # The client retries until the server listens.
                yield f"redis://127.0.0.1:{port}", client
        finally:
            server.kill()


def run_workers(count: int, folder: Path, seeds: list[str], **settings: object) -> None:
    (folder / "seeds.txt").write_text("\n".join(seeds))
    command = [sys.executable, "-m", "crawlerproj", "crawl", "web", "-a", "file=seeds.txt"]
    for name, value in {"CONTENT_STORE": "store", "DOWNLOAD_DELAY": 0, **settings}.items():
        command += ["-s", f"{name}={value}"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "workers.log").open("a"))
        workers = [
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) for _ in range(count)
        ]
        for worker in workers:
            stack.callback(worker.kill)
        if any(worker.wait() for worker in workers):
            sys.exit(f"A worker failed:\n{(folder / 'workers.log').read_text()}")


def usage(client: redis.Redis) -> tuple[int, float, int]:
    """Redis's commands from clients, CPU seconds and bytes of data."""
    info: Any = client.info("all")
    commands = sum(info.get(f"cmdstat_{name}", {}).get("calls", 0) for name in _CLIENT_COMMANDS)
    data = info["used_memory"] - info["mem_not_counted_for_evict"] - info["mem_clients_normal"]
    return commands, info["used_cpu_sys"] + info["used_cpu_user"], data


def measure(case: Case, workers: int) -> Result:
    pages = case.web.pages
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url, client = stack.enter_context(redis_server(folder))
        with (folder / "requests.log").open("w") as log, serve(case.web, log=log) as running:
            before, started = usage(client), time.monotonic()
            settings = {"CONCURRENT_REQUESTS": case.connections, "ADAPTIVE_THROTTLE": 0}
            run_workers(workers, folder, running.start_urls, FRONTIER_URL=url, **settings)
            seconds = time.monotonic() - started
        costs = [(late - early) / pages for early, late in zip(before, usage(client), strict=True)]
        with closing(read_job(url)) as job:
            if {record.link.url for record in job.records(State.DONE)} != set(running.urls):
                sys.exit("The crawl did not fetch exactly the sample web's pages.")
        requests = [line.split() for line in (folder / "requests.log").read_text().splitlines()]
    span = float(requests[-1][0]) - float(requests[0][0])
    repeats = sum(path != "/robots.txt" for _, _, path, _ in requests) - pages
    return Result(pages / span, seconds, repeats, *costs)


async def bytes_per_waiting_link() -> float:
    links = []
    for n in range(_WAITING_LINKS):
        host = f"www.site{n % 1000:03}.example"
        url, referrer = (f"https://{host}/{number}/".ljust(80, "x") for number in (n, n // 20))
        links.append(Link(page_key(url), url, host, 1, referrer))
    with tempfile.TemporaryDirectory() as folder, redis_server(Path(folder)) as (job, client):
        before = usage(client)[2]
        frontier = RedisFrontier(job, lease_seconds=30)
        await frontier.open({})
        await frontier.add(links)
        await frontier.close()
        return (usage(client)[2] - before) / len(links)


def report(case: Case, runs: int) -> None:
    web = case.web
    print(
        f"\n{case.name}: {web.pages:,} pages of {web.page_bytes // 1000} KB and {web.links} links, "
        f"{web.hosts} hosts, {web.latency:g} s latency, {case.connections} connections a worker"
    )
    results: dict[int, list[Result]] = {1: [], case.workers: []}
    for _ in range(runs):
        for workers, own in results.items():
            own.append(measure(case, workers))
    print("workers  pages/s  whole run  repeats  commands/page  Redis CPU/page  Redis bytes/page")
    rates = []
    for workers, own in results.items():
        rates.append(statistics.median_low(result.pages_per_second for result in own))
        run = next(result for result in own if result.pages_per_second == rates[-1])
        print(
            f"{workers:7}  {run.pages_per_second:7.0f}  {run.seconds:7.1f} s  {run.repeats:7}"
            f"  {run.commands_per_page:13.2f}  {run.redis_seconds_per_page * 1000:11.2f} ms"
            f"  {run.bytes_per_page:16.0f}"
        )
    print(f"{case.workers} workers: {rates[1] / rates[0]:.2f} times one (target {case.target})")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a crawl on Redis with several workers.")
    parser.add_argument("--runs", type=int, default=3, help="of each; the median is shown (3)")
    runs = parser.parse_args().runs
    if shutil.which("redis-server") is None:
        sys.exit("redis-server is not installed.")
    print(f"{os.cpu_count()} cores, shared by the workers, Redis and the sample web")
    size = asyncio.run(bytes_per_waiting_link())
    print(f"A waiting link, with a URL and a referrer of 80 characters: {size:.0f} bytes in Redis")
    for case in CASES:
        report(case, runs)


if __name__ == "__main__":
    main()
