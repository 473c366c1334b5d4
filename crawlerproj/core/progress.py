"""Live progress on standard error: one line that is redrawn, or a plain line now and then."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from crawlerproj.core.output import printable

_TERMINAL_SECONDS = 0.25
_PLAIN_SECONDS = 10.0
_RATE_SECONDS = 30.0
_ERASE_LINE = "\r\x1b[K"


@dataclass(frozen=True, slots=True)
class Progress:
    done: int
    queued: int
    failed: int
    held_by: str | None = None
    """The delay that holds the rate, and the setting that changes it."""


def progress_line(progress: Progress, rate: float) -> str:
    parts = [
        f"{progress.done:,} done",
        f"{progress.queued:,} queued",
        f"{progress.failed:,} failed",
    ]
    parts.append(f"{rate:,.{0 if rate >= 10 else 1}f} pages/s")
    if rate > 0 and progress.queued:
        parts.append(f"{_duration(progress.queued / rate)} left")
    line = ", ".join(parts)
    return printable(f"{line}; held by {progress.held_by}" if progress.held_by else line)


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.0f}s"


class ProgressDisplay:
    """A context manager. `snapshot` is called from the display's own thread."""

    def __init__(self, snapshot: Callable[[], Progress]) -> None:
        self._snapshot = snapshot
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._show, name="progress", daemon=True)
        self._rows_drawn = 0
        self._drawing = threading.Lock()

    def __enter__(self) -> Self:
        for handler in logging.root.handlers:
            handler.addFilter(self._make_way)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._thread.join()
        for handler in logging.root.handlers:
            handler.removeFilter(self._make_way)
        self._draw([])

    def _make_way(self, record: logging.LogRecord) -> bool:
        self._draw([])
        return True

    def _show(self) -> None:
        samples = deque([(time.monotonic(), self._snapshot().done)])
        while not self._ended.wait(_TERMINAL_SECONDS if self._live else _PLAIN_SECONDS):
            progress, now = self._snapshot(), time.monotonic()
            while len(samples) > 1 and samples[1][0] < now - _RATE_SECONDS:
                samples.popleft()
            line = progress_line(progress, (progress.done - samples[0][1]) / (now - samples[0][0]))
            samples.append((now, progress.done))
            if self._live:
                self._draw(line.split("; ", 1))
            else:
                with suppress(OSError):
                    print(line, file=sys.stderr)

    def _draw(self, rows: list[str]) -> None:
        with self._drawing, suppress(OSError):
            if not (rows or self._rows_drawn):
                return
            # A row that wrapped could not be erased.
            width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            erase = "\x1b[A".join([_ERASE_LINE] * max(1, self._rows_drawn))
            sys.stderr.write(erase + "\n".join(row[:width] for row in rows))
            sys.stderr.flush()
            self._rows_drawn = len(rows)
