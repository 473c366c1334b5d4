"""Running a crawler as a fresh process, and what it cost."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from threaded_baseline.comparison.cost import Cost, cost_of

ROOT = Path(__file__).resolve().parents[2]


def measure(name: str, command: Sequence[str], folder: Path) -> Cost:
    return cost_of(name, command, folder, environment())


def environment() -> dict[str, str]:
    """Without the user's proxies, and without what would slow or alter Python or Scrapy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and not name.startswith(("PYTHON", "SCRAPY"))
    }
    # Scrapy's cookie middleware would have tldextract download the public suffix list.
    return kept | {"PYTHONPATH": str(ROOT), "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": ""}


def setting_flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={name}={value}" for name, value in settings.items()]


def our_crawl(spider: str, argument: str, settings: Mapping[str, object]) -> list[str]:
    crawl = [sys.executable, "-m", "crawlerproj", "crawl", spider]
    return [*crawl, "-a", argument, *setting_flags(settings)]


def cpu_seconds_of(pid: int) -> float:
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = after_name[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_bytes_of(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
