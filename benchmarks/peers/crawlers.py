"""How each crawler is set up and run."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.harness.processes import measure, our_crawl, peak_bytes_of, setting_flags
from benchmarks.harness.servers import Server, program
from benchmarks.peers.install import PEER_PYTHON
from threaded_baseline.comparison.cost import Cost

CONCURRENCY = 32
_ROWS = "rows.jsonl"
_PACE = {
    "CONCURRENT_REQUESTS": CONCURRENCY,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
    "DOWNLOAD_DELAY": 0,
}
# These two follow the "Optimization" page of Scrapy's docs.
_STOCK = {
    "LOG_LEVEL": "WARNING",
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "COOKIES_ENABLED": False,
    "REFERER_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
_STOCK_BROAD = {
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "RETRY_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "DOWNLOAD_TIMEOUT": 30,
    "DEPTH_PRIORITY": 1,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
}


@dataclass(frozen=True)
class Crawler:
    label: str
    run: Callable[[Server, Path], Cost]
    """Crawls the server, working in an empty folder, where it leaves its rows as *.jsonl."""
    fields: tuple[str, ...] = ("title", "word_count")
    """Those that each page's row must have. With none, it need write no rows."""

    @property
    def is_ours(self) -> bool:
        return self.label.startswith("crawlerproj")


def run_ours(
    server: Server, folder: Path, settings: Mapping[str, object], rows: str = _ROWS
) -> Cost:
    return measure("crawlerproj", [*_our_command(server, folder, settings), "-O", rows], folder)


def _our_command(server: Server, folder: Path, settings: Mapping[str, object]) -> list[str]:
    if len(server.start_urls) == 1:
        return our_crawl("site", f"start_url={server.start_urls[0]}", settings)
    return our_crawl("web", f"file={server.write_seeds(folder)}", settings)


def _two_workers(server: Server, folder: Path) -> Cost:
    """The memory is that of both workers and Redis."""
    from benchmarks.workers import redis_server  # It needs the redis extra.

    homes = [folder / "first", folder / "second"]
    with redis_server(folder) as (url, client), ThreadPoolExecutor(len(homes)) as pool:
        settings = _PACE | {"FRONTIER_URL": url, "CONTENT_STORE": folder / "warc"}

        def work(home: Path) -> Cost:
            home.mkdir()
            return run_ours(server, home, settings, rows=f"{home}.jsonl")

        costs = list(pool.map(work, homes))
        redis_bytes = peak_bytes_of(client.info("server")["process_id"])
    return Cost(
        max(cost.seconds for cost in costs),
        sum(cost.cpu_seconds for cost in costs),
        sum(cost.peak_bytes for cost in costs) + redis_bytes,
    )


def _stock_scrapy(server: Server, folder: Path) -> Cost:
    settings = _PACE | _STOCK | (_STOCK_BROAD if len(server.start_urls) > 1 else {})
    spider = Path(__file__).with_name("programs") / "stock_scrapy.py"
    command = [PEER_PYTHON, "-m", "scrapy", "runspider", str(spider), "-O", _ROWS]
    command += ["-a", f"seeds={server.write_seeds(folder)}", *setting_flags(settings)]
    return measure("stock Scrapy", command, folder)


def _program(name: str, server: Server, folder: Path) -> Cost:
    command = [PEER_PYTHON, "-m", f"benchmarks.peers.programs.{name}_site"]
    return measure(name, [*command, *server.start_urls, str(CONCURRENCY), _ROWS], folder)


def _release(server: Server, folder: Path) -> Cost:
    """-E keeps this checkout off its path."""
    command = [PEER_PYTHON, "-E", *_our_command(server, folder, _PACE)[1:], "-O", _ROWS]
    return measure("the release", command, folder)


def _wget2(server: Server, folder: Path) -> Cost:
    command = [program("wget2", "wget2"), "--recursive", "--level=0", "--no-robots", "--quiet"]
    command += [f"--max-threads={CONCURRENCY}", "--ignore-tags=img,link,object,script"]
    # It exits with 8 when a site has a broken link.
    shell = ["/bin/sh", "-c", '"$@" || [ $? = 8 ]', "sh"]
    return measure("wget2", [*shell, *command, *server.start_urls], folder)


CRAWLERS = {
    "ours": Crawler("crawlerproj", partial(run_ours, settings=_PACE)),
    "ours-one-process": Crawler(
        "crawlerproj, one process", partial(run_ours, settings=_PACE | {"PROCESSES": 1})
    ),
    "ours-workers": Crawler("crawlerproj, two workers", _two_workers),
    "release": Crawler("Version 0.2.0", _release),
    "scrapy": Crawler("Stock Scrapy", _stock_scrapy),
    "crawlee": Crawler("Crawlee", partial(_program, "crawlee")),
    "scrapling": Crawler("Scrapling", partial(_program, "scrapling")),
    "aiohttp": Crawler("aiohttp and selectolax script", partial(_program, "aiohttp")),
    "mudfish": Crawler("mudfish (counts no words)", partial(_program, "mudfish"), ("title",)),
    "wget2": Crawler("wget2 (extracts no fields)", _wget2, ()),
}
