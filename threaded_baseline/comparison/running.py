"""One run of one engine, in a fresh process."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.result import ScrapeResult
from threaded_baseline.rules.options import Options

ENGINES = ("scrapy", "threads", "aiohttp")

_ROOT = Path(__file__).resolve().parents[2]
# A child's peak memory starts at its parent's, so a parent that is nearly empty does the measuring.
MEASURE = """
import os, sys, time
start = time.monotonic()
quiet = [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    rows: list[ScrapeResult]


def run_engine(engine: str, entries: list[str], options: Options) -> Run:
    paths = filter(None, [os.environ.get("PYTHONPATH"), str(_ROOT)])
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        # As a table's column, so that no entry is taken for a title or split at a comma.
        with Path(folder, "urls.txt").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, "excel-tab").writerows([("line", "url"), *enumerate(entries, 1)])
        done = subprocess.run(
            [sys.executable, "-S", "-c", MEASURE, sys.executable, *_arguments(engine, options)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise CrawlerError(f"{engine} failed: {done.stderr.strip().rpartition(os.linesep)[2]}")
        rows = json.loads(Path(folder, "rows.json").read_bytes())
    seconds, cpu_seconds, maxrss = map(float, done.stdout.split())
    return Run(seconds, cpu_seconds, int(maxrss) * MAXRSS_BYTES, [ScrapeResult(**r) for r in rows])


def _arguments(engine: str, options: Options) -> list[str]:
    if engine == "scrapy":
        settings = {
            "CONCURRENT_REQUESTS": options.concurrency,
            "DOWNLOAD_DELAY": options.domain_delay,
            "RETRY_BASE_DELAY": options.base_delay,
            # The baselines have no such cap, no throttle and no archive.
            "CONCURRENT_REQUESTS_PER_DOMAIN": options.concurrency,
            "ADAPTIVE_THROTTLE": 0,
            "WARC_ENABLED": 0,
        }
        pairs = [f"--set={name}={value}" for name, value in settings.items()]
        return ["-m", "crawlerproj", "crawl", "urls", "-afile=urls.txt", "-Orows.json", *pairs]
    module, flag = {
        "threads": ("scraper_threads", "--max-workers"),
        "aiohttp": ("scraper_async", "--concurrency"),
    }[engine]
    return [
        *("-m", f"threaded_baseline.{module}", "urls.txt", "--output-json=rows.json"),
        f"{flag}={options.concurrency}",
        f"--domain-delay={options.domain_delay}",
        f"--base-delay={options.base_delay}",
    ]
