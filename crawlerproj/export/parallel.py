"""A pure function over a stream of arguments, on every core, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import TypeVar

from crawlerproj.core.errors import CrawlerError

Kept = TypeVar("Kept")
Given = TypeVar("Given")
Result = TypeVar("Result")

_CALLS_AHEAD = 4
"""For each process, so that one slow call does not idle the others."""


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


def _serve_the_parent() -> None:
    """Ctrl-C is for the parent, and a helper must not outlive one that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
