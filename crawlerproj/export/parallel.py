"""A pure function over a stream of arguments, on every core, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

from crawlerproj.core.errors import CrawlerError

Kept = TypeVar("Kept")
Given = TypeVar("Given")
Result = TypeVar("Result")

_CALLS_AHEAD = 4
"""For each process, so that one slow call does not idle the others."""
_STOPS = (signal.SIGINT, signal.SIGTERM)


def map_in_processes(
    function: Callable[[Given], Result], calls: Iterable[tuple[Kept, Given]], processes: int
) -> Iterator[tuple[Kept, Result]]:
    """The first of each pair stays in this process, and comes back beside the result."""
    calls = iter(calls)
    first = list(islice(calls, 2))
    if processes == 1 or len(first) < 2:
        yield from ((kept, function(given)) for kept, given in chain(first, calls))
        return
    # Forked, since a fresh process would import the user's main module again.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _serve_the_parent)
    running: deque[tuple[Kept, Future[Result]]] = deque()
    try:
        for kept, given in chain(first, calls):
            with _stops_held_back():
                running.append((kept, pool.submit(function, given)))
            if len(running) >= processes * _CALLS_AHEAD:
                kept, future = running.popleft()
                yield kept, future.result()
        yield from ((kept, future.result()) for kept, future in running)
    except BrokenProcessPool as error:
        raise CrawlerError("a helper process was killed, perhaps for lack of memory") from error
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _stops_held_back() -> Iterator[None]:
    """The first call forks the helpers. A pool that is stopped halfway would never end them."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve_the_parent() -> None:
    """Ctrl-C is for the parent, and a helper must not outlive one that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
