"""A benchmark's flags, progress lines and Markdown."""

import os
import platform
import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from pathlib import Path


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def show(*paragraphs: str) -> None:
    print(*filter(None, paragraphs), sep="\n\n", end="\n\n", flush=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column names the row, and the others are figures."""
    cells = [headings, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    return "\n".join(
        f"| {' | '.join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])} |"
        for row in cells
    )


def verdict(figure: str, target: str, met: bool) -> str:
    return f"- {figure} (target: {target}): {'met' if met else 'MISSED'}"


def machine() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model.partition(': ')[2] or platform.machine()},"
        f" {memory / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f} at the start."
        f" Python {platform.python_version()}."
    )
