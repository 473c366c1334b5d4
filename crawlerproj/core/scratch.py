"""Temporary files and folders that not even Ctrl-C or SIGTERM leaves behind."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

_in_use: set[Path] = set()


@contextmanager
def scratch(path: Path) -> Iterator[Path]:
    """Whatever the block creates at this path is removed when it ends."""
    _in_use.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)


def exit_on_signals() -> None:
    """For a command that is not crawling, and so has nothing to save."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _exit)


def _exit(number: int, _: object) -> NoReturn:
    # An exception would be lost in a finaliser, or leave a process pool half started.
    for path in list(_in_use):
        _remove(path)
    os._exit(128 + number)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
