"""Memory, time and disk of `scrapy crawl web` with a long queue, and with a tenth of it."""

import argparse
import math
import sys

from benchmarks.harness.console import machine, positive, show, table, verdict
from benchmarks.harness.isolation import isolate
from benchmarks.harness.servers import broad_web
from benchmarks.scale.bloom import WITH_FILTER
from benchmarks.scale.measuring import Figures, measure_queue
from crawlerproj.core.errors import CrawlerError, UsageError
from threaded_baseline.cli import exit_code
from threaded_baseline.flags import Parser

_MOST_MEGABYTES = 400
_MOST_SLOWDOWN = 1.5


def _arguments() -> argparse.Namespace:
    parser = Parser(
        prog="python -m benchmarks.scale",
        description=__doc__,
        epilog="Jobs go in TMPDIR, which needs about 1 KB for each URL.",
    )
    for flag, default, meaning in (
        ("--queued", 5_000_000, "URLs in the long queue"),
        ("--hosts", 10_000, "that they are spread over"),
        ("--pages", 30_000, "to crawl from each queue"),
    ):
        parser.add_argument(
            flag, type=positive, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    arguments = parser.parse_args()
    if not arguments.hosts < arguments.pages <= arguments.queued // 10:
        raise UsageError("--pages must be more than --hosts, and at most a tenth of --queued")
    return arguments


def _column(figures: Figures) -> dict[str, str]:
    adding = figures.adding
    column = {
        "Peak MB": f"{figures.cost.peak_bytes / 1e6:.0f}",
        "ms a page, first request to last": f"{figures.seconds_a_page * 1000:.2f}",
        "Start-up, s": f"{figures.startup_seconds:.1f}",
        "Shutdown, s": f"{figures.shutdown_seconds:.1f}",
        "CPU of the whole process, s": f"{figures.cost.cpu_seconds:.1f}",
        "Pages": f"{figures.pages:,}",
        "Most pages from one host": f"{figures.most_pages_of_a_host:,}",
        "Requests for robots.txt": f"{figures.robots_requests:,}",
        "Disk bytes a queued URL, with its referrer": f"{figures.disk_bytes / figures.queued:.0f}",
        "Length of a URL": str(figures.url_bytes),
        "add(): links": f"{adding.links:,}",
        "add(): new among them": f"{adding.new_links / adding.links:.0%}",
    }
    for name, seconds in adding.cpu_seconds.items():
        more = seconds / adding.cpu_seconds[WITH_FILTER] - 1
        difference = "" if name == WITH_FILTER else f" ({more:+.0%})"
        column[f"add(): CPU µs a link {name}"] = f"{seconds / adding.links * 1e6:.1f}{difference}"
    return column


def _benchmark() -> int:
    arguments = _arguments()
    isolate()
    show(machine())
    tenth = arguments.queued // 10
    web = broad_web(arguments.hosts, 2 * tenth)
    short, long = (measure_queue(web, size, arguments.pages) for size in (tenth, arguments.queued))
    left, right = _column(short), _column(long)
    show(
        table(
            (f"URLs queued on {arguments.hosts:,} hosts", f"{short.queued:,}", f"{long.queued:,}"),
            [(name, left[name], right[name]) for name in left],
        )
    )
    if not math.isclose(short.robots_requests, long.robots_requests, rel_tol=0.02):
        raise CrawlerError("robots.txt's share differs, so the times do not compare: raise --pages")
    megabytes, slowdown = long.cost.peak_bytes / 1e6, long.seconds_a_page / short.seconds_a_page
    memory = verdict(f"{megabytes:.0f} MB", f"under {_MOST_MEGABYTES}", megabytes < _MOST_MEGABYTES)
    speed = verdict(
        f"{slowdown:.2f} times the time a page", f"{_MOST_SLOWDOWN}", slowdown <= _MOST_SLOWDOWN
    )
    show(f"{memory}\n{speed}")
    return 0


if __name__ == "__main__":
    sys.exit(exit_code(_benchmark))
