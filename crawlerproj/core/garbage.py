"""The garbage collector's pace, in the processes that are wholly ours."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_seldom() -> None:
    """Importing and parsing make many objects and few cycles, so most collections find nothing."""
    gc.set_threshold(50_000, 10, 50)


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Spare the collector every walk over what is imported in this block."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
