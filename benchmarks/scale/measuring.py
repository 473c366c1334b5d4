"""All the figures for one length of queue."""

import asyncio
import os
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.harness.console import progress
from benchmarks.harness.processes import measure, our_crawl
from benchmarks.harness.servers import sample_server
from benchmarks.scale.bloom import AddCosts, time_adding
from benchmarks.scale.filling import fill
from crawlerproj.core.errors import CrawlerError
from crawlerproj.samplesite import SampleWeb
from crawlerproj.samplesite.pages import Pages
from threaded_baseline.comparison.cost import Cost

_BLOOM_PAGES = 5000
_POLITE_RATE = 10_000
"""Requests a second that the delay allows: far over the CPU's limit, and 1 s at 10,000 hosts."""


@dataclass(frozen=True)
class Figures:
    queued: int
    url_bytes: int
    disk_bytes: int
    adding: AddCosts
    cost: Cost
    startup_seconds: float
    """Until the server's first request."""
    crawl_seconds: float
    """From its first request to its last."""
    pages: int
    most_pages_of_a_host: int
    robots_requests: int

    @property
    def seconds_a_page(self) -> float:
        return self.crawl_seconds / self.pages

    @property
    def shutdown_seconds(self) -> float:
        return self.cost.seconds - self.startup_seconds - self.crawl_seconds


def measure_queue(web: SampleWeb, queued: int, page_count: int) -> Figures:
    with sample_server(web) as server, tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder, job = Path(name), Path(name, "job")
        pages = Pages(web, urlsplit(server.start_urls[0]).port or 80)
        progress(f"Queueing {queued:,} URLs")
        asyncio.run(fill(job, pages, queued))
        disk_bytes = sum(path.stat().st_size for path in job.iterdir())

        progress("Timing add()")
        sources = range(web.hosts, page_count)[:_BLOOM_PAGES]
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            adding = asyncio.run(time_adding(job, Path(scratch), pages, sources))
        os.sync()  # Or the crawl would share the disk with what was just written.

        progress(f"Crawling {page_count:,} pages")
        delay = web.hosts / _POLITE_RATE
        settings = {"JOBDIR": job, "DOWNLOAD_DELAY": delay, "CLOSESPIDER_PAGECOUNT": page_count}
        command = our_crawl("web", f"file={server.write_seeds(folder)}", settings)
        started = time.time()
        cost = measure("crawlerproj", command, folder)
        requests = server.requests()
    fetched = Counter(request.host for request in requests if request.is_page)
    if fetched.total() < page_count:
        raise CrawlerError(f"crawlerproj fetched {fetched.total()} pages, not {page_count}")
    return Figures(
        queued=queued,
        url_bytes=round(sum(len(pages.url(page)) for page in sources) / len(sources)),
        disk_bytes=disk_bytes,
        adding=adding,
        cost=cost,
        startup_seconds=requests[0].time - started,
        crawl_seconds=requests[-1].time - requests[0].time,
        pages=fetched.total(),
        most_pages_of_a_host=max(fetched.values()),
        robots_requests=sum(request.path == "/robots.txt" for request in requests),
    )
