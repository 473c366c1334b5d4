"""How near a polite crawl of many slow hosts comes to the rate that is allowed."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.harness.console import progress, show, table, verdict
from benchmarks.harness.processes import cpu_seconds_of
from benchmarks.harness.servers import Request, broad_web, sample_server
from benchmarks.peers.crawlers import run_ours
from crawlerproj.core.errors import CrawlerError

_DELAY, _LATENCY = 1.0, 0.2
_PAGES_A_HOST = 20
_STEADY = (0.25, 0.9)
"""The part of the requests that counts: after robots.txt and home pages, and before the end."""
_TARGET = 0.9


@dataclass(frozen=True)
class _Run:
    rate: float
    least_gap: float
    peak_bytes: int
    server_share: float


def steady_rate(requests: Sequence[Request]) -> float:
    first, last = (int(len(requests) * share) for share in _STEADY)
    return (last - first) / (requests[last].time - requests[first].time)


def least_gap(requests: Sequence[Request]) -> float:
    """Between two requests to one host."""
    latest: dict[str, float] = {}
    least = math.inf
    for request in requests:
        least = min(least, request.time - latest.get(request.host, -math.inf))
        latest[request.host] = request.time
    return least


def measure_polite(hosts: int, runs: int) -> None:
    pairs = [(_crawl(hosts, 0, 0), _crawl(hosts, _DELAY, _LATENCY)) for _ in range(runs)]
    unhindered, polite = zip(*pairs, strict=True)
    by_cpu, by_politeness = median(run.rate for run in unhindered), hosts / _DELAY
    allowed = min(by_cpu, by_politeness)
    share = median(run.rate for run in polite) / allowed
    limit = "the CPU" if by_cpu < by_politeness else "politeness"
    gap = min(run.least_gap for run in polite)
    show(
        f"### Polite crawl of {hosts:,} hosts, {hosts * _PAGES_A_HOST:,} pages",
        table(
            ("crawlerproj, web's defaults", "Runs", "Steady requests/s", "Peak MB", "Server CPU"),
            [
                _cells("No delay, no latency", unhindered),
                _cells(f"{_DELAY:g} s delay, {_LATENCY * 1000:g} ms latency", polite),
            ],
        ),
        verdict(
            f"{share:.1%} of the {allowed:,.0f} requests/s that {limit} allows",
            f"{_TARGET:.0%}",
            share >= _TARGET,
        )
        + f"\n- Least gap between two requests to a host, as the server read them: {gap:.3f} s",
    )


def _cells(label: str, runs: Sequence[_Run]) -> list[str]:
    return [
        label,
        str(len(runs)),
        f"{median(run.rate for run in runs):,.0f}",
        f"{max(run.peak_bytes for run in runs) / 1e6:.0f}",
        f"{median(run.server_share for run in runs):.0%}",
    ]


def _crawl(hosts: int, delay: float, latency: float) -> _Run:
    pages = hosts * _PAGES_A_HOST
    # The web is larger than the crawl, so that no host runs out of pages.
    web = broad_web(hosts, 5 * pages, latency)
    with sample_server(web) as server, tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        idle = cpu_seconds_of(server.pid)
        settings = {"DOWNLOAD_DELAY": delay, "CLOSESPIDER_PAGECOUNT": pages}
        cost = run_ours(server, Path(folder), settings)
        server_share = (cpu_seconds_of(server.pid) - idle) / cost.seconds
        requests = server.requests()
    if (fetched := sum(request.is_page for request in requests)) < pages:
        raise CrawlerError(f"crawlerproj fetched {fetched} pages, not {pages}")
    progress(f"Polite crawl: delay {delay:g} s: {cost.seconds:.2f} s")
    return _Run(steady_rate(requests), least_gap(requests), cost.peak_bytes, server_share)
