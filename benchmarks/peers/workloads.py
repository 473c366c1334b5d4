"""The sites that the crawlers race on, and what is asked of ours."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.harness.servers import Server, broad_web, folder_server, program, sample_server
from benchmarks.near_duplicates import MANUALS
from crawlerproj.core.errors import CrawlerError

_POSTGRESQL, _PYTHON = MANUALS
_MANUALS = {
    "postgresql": ("PostgreSQL manual", _POSTGRESQL, "postgresql-doc-15", 3),
    "python": ("Python manual", _PYTHON, "python3.11-doc", 8),
}
_SITE_CRAWLERS = (
    *("ours", "release", "scrapy", "crawlee"),
    *("scrapling", "aiohttp", "mudfish", "wget2"),
)
_BROAD_HOSTS = 500
RACES = (*_MANUALS, "broad")


@dataclass(frozen=True)
class Workload:
    title: str
    serve: Callable[[], AbstractContextManager[Server]]
    crawlers: tuple[str, ...]
    least_speedups: Mapping[str, float]
    """By peer."""
    pages: int | None = None
    """How many there are to find, where that is known."""
    rate_aim: float | None = None
    needs_less_memory: bool = False


def workload(name: str, broad_pages: int) -> Workload:
    """Raises `CrawlerError` if its pages or its server are not installed."""
    if name == "broad":
        # A smaller run keeps the pages on each host, and so the share of robots.txt.
        web = broad_web(max(2, min(_BROAD_HOSTS, broad_pages // 100)), broad_pages)
        return Workload(
            f"Broad crawl of {web.hosts} hosts",
            partial(sample_server, web),
            ("ours", "ours-one-process", "ours-workers", "release", "scrapy"),
            {"scrapy": 6, "release": 1.25},
            pages=web.pages,
            rate_aim=1000,
            needs_less_memory=True,
        )
    title, folder, package, over_scrapy = _MANUALS[name]
    program("nginx", "nginx-light")
    if not Path(folder, "index.html").exists():
        raise CrawlerError(f"the {title} is not in {folder}: apt-get install {package}")
    serve = partial(folder_server, folder)
    speedups = {"scrapy": over_scrapy, "release": 1.15, "crawlee": 1, "scrapling": 1.8}
    return Workload(title, serve, _SITE_CRAWLERS, speedups | {"aiohttp": 1 / 1.45})
