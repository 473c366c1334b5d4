"""Where each call runs: in the caller's own process, or in a helper."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from itertools import chain
from math import ceil
from typing import TypeVar, TypeVarTuple

from crawlerproj.core.helpers.process import Call, Helper

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

# Work is sustained when it takes this share of a stretch of time. The rest of a busy crawl's time
# goes to its requests, so the share is far from 1.
SUSTAINED_SHARE = 0.15
SUSTAINED_SECONDS = 0.15
# Enough to keep a helper busy for one turn of the caller's event loop.
_BATCHES_A_HELPER, _CALLS_A_BATCH = 4, 8
_MAX_FAILED_STARTS = 3


class HelperDied(Exception):
    """A call was running in each of two helpers when they died or froze."""


class HelperPool:
    """Runs functions for the tasks of one event loop, on as many cores as their work needs.

    While there is little work, each call runs at once in the caller. Helpers start one by one when
    the work is sustained, and end when it stops. So a function may run in either place, and twice:
    it must be pure and importable, and its arguments, result and errors must pickle.
    """

    def __init__(self, max_helpers: int, *, long_calls_a_helper: int = 1) -> None:
        """With no helpers allowed, one still starts for long calls.

        Nothing is queued behind a long call, unless `long_calls_a_helper` allows more than one.
        """
        self.max_helpers = max_helpers
        self._long_calls_a_helper = long_calls_a_helper
        self._helpers: list[Helper] = []
        self._waiting: deque[Call] = deque()
        self._waiting_long: deque[Call] = deque()
        self._all_work, self._own_work = _Workload(), _Workload()
        self._next_turn: asyncio.Handle | None = None
        self._failed_starts = 0

    @property
    def helper_count(self) -> int:
        return len(self._helpers)

    async def run(
        self,
        function: Callable[[*_Arguments], _Result],
        *arguments: *_Arguments,
        long: bool = False,
    ) -> _Result:
        """`long` says that the call could hold up the event loop, so it never runs there.

        A thread would not do for that: one regular expression can keep the interpreter lock for
        seconds. If a helper dies or freezes, its calls are run again. One that does this to two
        helpers raises HelperDied.
        """
        if not (long or (self._helpers and self._all_work.sustained and self.max_helpers)):
            return self._run_here(function, *arguments)
        outcome: asyncio.Future[_Result] = asyncio.get_running_loop().create_future()
        self._queue_of(call := Call(function, arguments, outcome, long)).append(call)
        self._dispatch_soon()
        return await outcome

    def close(self) -> None:
        """End the helpers, and cancel the calls that are under way. Call it on the event loop."""
        sent = [batch for helper in self._helpers for batch in helper.batches]
        for call in chain(self._waiting, self._waiting_long, *sent):
            call.outcome.cancel()
        for helper in list(self._helpers):
            helper.stop()
        self._failed_starts = _MAX_FAILED_STARTS  # So that a late call starts none.

    def _queue_of(self, call: Call) -> deque[Call]:
        return self._waiting_long if call.long else self._waiting

    def _dispatch_soon(self) -> None:
        """Not at once, so that the calls of one turn of the event loop go together."""
        if self._next_turn is None and (self._waiting or self._waiting_long):
            self._next_turn = asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        """Hand the waiting calls to helpers that have room, and see to those that are left."""
        self._next_turn = None
        share = min(_CALLS_A_BATCH, ceil(len(self._waiting) / max(1, len(self._helpers))))
        for waiting, most in ((self._waiting_long, 1), (self._waiting, share)):
            while (helper := self._helper_with_room()) and (batch := _take(waiting, most)):
                helper.send(batch)
        if self._waiting_long:
            self._start_helper(max(1, self.max_helpers))
        while not self._helpers and (batch := _take(self._waiting_long, 1)):
            _run_in_thread(*batch)
        # One call in each turn: a loop with little else to do turns quickly, and so takes many.
        for call in _take(self._waiting, 1):
            self._dispatch_soon()
            try:
                call.settle(self._run_here(call.function, *call.arguments))
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:
                call.settle(error=error)

    def _helper_with_room(self) -> Helper | None:
        with_room = filter(self._has_room, self._helpers)
        return min(with_room, key=lambda each: len(each.batches), default=None)

    def _has_room(self, helper: Helper) -> bool:
        batches = helper.batches
        if not batches:
            return helper.ready
        most = self._long_calls_a_helper if batches[-1][0].long else _BATCHES_A_HELPER
        return helper.warm and len(batches) < most

    def _run_here(
        self, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        start = time.perf_counter()
        result = function(*arguments)
        seconds = time.perf_counter() - start
        self._all_work.add(seconds)
        if self._own_work.add(seconds):
            self._start_helper(self.max_helpers)
        return result

    def _start_helper(self, limit: int) -> None:
        helpers = self._helpers
        if self._failed_starts >= _MAX_FAILED_STARTS:
            return
        if len(helpers) < limit and all(each.ready for each in helpers):
            try:
                helpers.append(Helper(self._on_answer, self._on_exit))
            except OSError:
                return  # Perhaps descriptors or memory are short. The next need tries again.

    def _on_answer(self, seconds: float) -> None:
        self._all_work.add(seconds)
        self._dispatch_soon()

    def _on_exit(self, helper: Helper) -> None:
        self._helpers.remove(helper)
        self._failed_starts = 0 if helper.ready else self._failed_starts + 1
        # One of those that were running may have killed it, so none may run in this process.
        for call in helper.batches[0] if helper.batches else ():
            call.long = True
            call.helpers_killed += 1
            if call.helpers_killed == 2:
                call.settle(error=HelperDied("two helper processes died on it"))
        for call in reversed([*chain(*helper.batches)]):
            self._queue_of(call).appendleft(call)
        self._dispatch_soon()


class _Workload:
    """Whether some work was sustained in the last stretch of time."""

    def __init__(self) -> None:
        self.sustained = False
        self._seconds = 0.0
        self._since = time.perf_counter()

    def add(self, seconds: float) -> bool:
        """True if this ends a stretch of sustained work."""
        self._seconds += seconds
        now = time.perf_counter()
        if now - self._since < SUSTAINED_SECONDS:
            return False
        self.sustained = self._seconds >= SUSTAINED_SHARE * (now - self._since)
        self._seconds, self._since = 0.0, now
        return self.sustained


def _take(waiting: deque[Call], most: int) -> list[Call]:
    """The first calls whose callers still wait for them."""
    calls: list[Call] = []
    while waiting and len(calls) < most:
        if not (call := waiting.popleft()).outcome.done():
            calls.append(call)
    return calls


def _run_in_thread(call: Call) -> None:
    """The next best place for a long call, when no helper can start."""

    def settle(done: asyncio.Future[object]) -> None:
        error = done.exception()
        call.settle(None if error else done.result(), error)

    loop = asyncio.get_running_loop()
    loop.run_in_executor(None, call.function, *call.arguments).add_done_callback(settle)
