"""A race's results as Markdown."""

from collections.abc import Iterator

from benchmarks.harness.console import table, verdict
from benchmarks.peers.crawlers import CRAWLERS
from benchmarks.peers.race import Figures, Results
from benchmarks.peers.workloads import Workload

_HEADINGS = (
    *("Crawler", "Runs", "Seconds", "Range", "Pages/s", "CPU s", "Peak MB"),
    *("Requests", "Server CPU"),
)


def heading(workload: Workload, results: Results) -> str:
    return f"{workload.title}, {next(iter(results.values())).pages:,} pages"


def results_table(results: Results) -> str:
    return table(_HEADINGS, [_cells(name, figures) for name, figures in results.items()])


def _cells(name: str, figures: Figures) -> list[str]:
    times = figures.times
    return [
        CRAWLERS[name].label,
        str(len(times)),
        f"{figures.seconds:.2f}",
        f"{min(times):.2f}–{max(times):.2f}" if len(times) > 1 else "",
        f"{figures.rate:,.0f}",
        f"{figures.cpu_seconds:.1f}",
        f"{figures.peak_bytes / 1e6:.0f}",
        f"{figures.requests:,.0f}",
        f"{figures.server_share:.0%}",
    ]


def verdicts(workload: Workload, results: Results) -> Iterator[str]:
    """One for each target whose crawlers ran."""
    ours = results.get("ours")
    for name, least in workload.least_speedups.items():
        if ours is None or name not in results:
            continue
        peer, label = results[name], CRAWLERS[name].label
        speedup = ours.rate / peer.rate
        yield verdict(f"{speedup:.2f} times {label}'s speed", f"{least:.3g}", speedup >= least)
        share = ours.peak_bytes / peer.peak_bytes
        if name == "release":
            yield verdict(f"{share:.2f} times {label}'s memory", "1.1 at most", share <= 1.1)
        elif workload.needs_less_memory:
            yield verdict(f"{share:.2f} times {label}'s memory", "under 1", share < 1)
    for name, figures in results.items():
        if (aim := workload.rate_aim) and CRAWLERS[name].is_ours:
            rate = f"{CRAWLERS[name].label}: {figures.rate:,.0f} pages/s"
            yield verdict(rate, f"{aim:,.0f}", figures.rate >= aim)
