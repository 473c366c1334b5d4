"""Time the HTML report of a large job, and see what more links cost."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness.console import machine, positive, progress, show, table, verdict
from benchmarks.harness.isolation import isolate
from benchmarks.harness.processes import measure, our_crawl
from benchmarks.harness.servers import sample_server
from crawlerproj.samplesite import SampleWeb
from threaded_baseline.cli import exit_code
from threaded_baseline.comparison.cost import Cost
from threaded_baseline.flags import Parser

_MORE_LINKS = 4
_MOST_GROWTH = 1.2
_QUICK = {
    "ADAPTIVE_THROTTLE": 0,
    "DOWNLOAD_DELAY": 0,
    "RETRY_TIMES": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
    "JOBDIR": "job",
}


def _arguments() -> argparse.Namespace:
    parser = Parser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument(
        "--pages",
        type=positive,
        default=100_000,
        help="(%(default)s); up to 10,000, the report also looks for near-duplicates",
    )
    return parser.parse_args()


def _report_on(web: SampleWeb) -> Cost:
    progress(f"Crawling {web.pages:,} pages of {web.links} links")
    with tempfile.TemporaryDirectory() as folder:
        with sample_server(web) as server:
            crawl = our_crawl("site", f"start_url={server.start_urls[0]}", _QUICK)
            measure("the crawl", crawl, Path(folder))
        report = [sys.executable, "-m", "crawlerproj", "report", "job", "-O", "report.html"]
        return measure("the report", report, Path(folder))


def main() -> int:
    pages = _arguments().pages
    isolate()
    show(machine())
    web = SampleWeb(pages=pages, fault_share=0.03)
    costs = {n: _report_on(replace(web, links=n)) for n in (web.links, web.links * _MORE_LINKS)}
    rows = [
        (str(n), f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{cost.peak_bytes / 1e6:.0f}")
        for n, cost in costs.items()
    ]
    plain, dense = costs.values()
    growth = dense.peak_bytes / plain.peak_bytes
    memory = f"{growth:.2f} times the memory for {_MORE_LINKS} times the links"
    show(
        f"## The report of {pages:,} pages with 3% faults",
        table(("Links a page", "Seconds", "CPU seconds", "All processes, MB"), rows),
        verdict(memory, f"under {_MOST_GROWTH}", growth < _MOST_GROWTH),
    )
    return 0


if __name__ == "__main__":
    sys.exit(exit_code(main))
