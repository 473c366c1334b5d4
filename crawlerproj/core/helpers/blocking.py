"""The pool of helpers for callers that are threads."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple, TypeVar, TypeVarTuple

from crawlerproj.core.helpers.pool import HelperPool

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


class _Running(NamedTuple):
    pool: HelperPool
    loop: asyncio.AbstractEventLoop
    thread: threading.Thread


class BlockingHelperPool:
    """A `HelperPool` on an event loop of its own, whose thread starts with the first call."""

    def __init__(self, max_helpers: int, *, long_calls_a_helper: int = 1) -> None:
        self._new_pool = partial(HelperPool, max_helpers, long_calls_a_helper=long_calls_a_helper)
        self._lock = threading.Lock()
        self._running: _Running | None = None

    def submit(
        self,
        function: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        long: bool = False,
    ) -> Future[_Result]:
        """Begin a `HelperPool.run`. Any number of threads may call it at once."""
        with self._lock:
            # A fork leaves the thread behind.
            if self._running is None or not self._running.thread.is_alive():
                loop = asyncio.new_event_loop()
                thread = threading.Thread(target=_run_loop, args=(loop,), daemon=True)
                thread.start()
                self._running = _Running(self._new_pool(), loop, thread)
            pool, loop, _ = self._running
            return asyncio.run_coroutine_threadsafe(pool.run(function, *arguments, long=long), loop)

    def close(self) -> None:
        """End the helpers and the thread, and cancel the calls that are under way."""
        with self._lock:
            if self._running is not None:
                (pool, loop, thread), self._running = self._running, None
                asyncio.run_coroutine_threadsafe(_close(pool), loop).result()
                loop.call_soon_threadsafe(loop.stop)
                thread.join()


def _run_loop(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


async def _close(pool: HelperPool) -> None:
    pool.close()
    others = asyncio.all_tasks() - {asyncio.current_task()}
    await asyncio.gather(*others, return_exceptions=True)
