"""A function over a stream of arguments, on several cores, in order and in bounded memory."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from typing import TypeVar

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.pool import HelperDied

_Kept = TypeVar("_Kept")
_Given = TypeVar("_Given")
_Result = TypeVar("_Result")

# A call to another process costs about as much as reading a small page.
BATCH_ITEMS = 256
BATCH_BYTES = 512 << 10
SECONDS_ALONE = 0.1
"""Work that is done sooner would not repay a helper's start."""
_BATCHES_A_HELPER = 2
_RESULTS_A_PROCESS = 8
"""The batches that may wait behind a slow one."""


def map_in_order(
    function: Callable[[list[_Given]], list[_Result]],
    items: Iterable[tuple[_Kept, _Given]],
    size_of: Callable[[_Given], int],
    processes: int,
) -> Iterator[tuple[_Kept, _Result]]:
    """Yield the first of each pair, which stays in this process, with the result for the second.

    `function` gives a result for each argument of a batch, and is pure as `HelperPool` demands.
    The caller is one of the `processes`: it takes a batch whenever the helpers have enough.
    """
    helpers, start = processes - 1, time.perf_counter()
    pending: deque[tuple[list[_Kept], Future[list[_Result]]]] = deque()
    with closing(BlockingHelperPool(helpers, long_calls_a_helper=_BATCHES_A_HELPER)) as pool:
        for kept, given in _batches(items, size_of):
            has_room = sum(not call.done() for _, call in pending) < helpers * _BATCHES_A_HELPER
            if has_room and time.perf_counter() - start >= SECONDS_ALONE:
                call = pool.submit(function, given, long=True)
            else:
                call = Future()
                call.set_result(function(given))
            pending.append((kept, call))
            while pending and (
                pending[0][1].done() or len(pending) >= processes * _RESULTS_A_PROCESS
            ):
                yield from _results(*pending.popleft())
        for batch in pending:
            yield from _results(*batch)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(
    items: Iterable[tuple[_Kept, _Given]], size_of: Callable[[_Given], int]
) -> Iterator[tuple[list[_Kept], list[_Given]]]:
    kept, given, size = [], [], 0
    for item in items:
        kept.append(item[0])
        given.append(item[1])
        size += size_of(item[1])
        if len(given) >= BATCH_ITEMS or size >= BATCH_BYTES:
            yield kept, given
            kept, given, size = [], [], 0
    if given:
        yield kept, given


def _results(kept: list[_Kept], call: Future[list[_Result]]) -> Iterator[tuple[_Kept, _Result]]:
    try:
        return zip(kept, call.result(), strict=True)
    except HelperDied as error:
        raise CrawlerError("a helper process was killed, perhaps for lack of memory") from error
