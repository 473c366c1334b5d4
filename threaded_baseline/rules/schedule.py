"""Runs many walks, and lets each request go when its host and a connection are free."""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from crawlerproj.core.result import ScrapeResult
from crawlerproj.core.urls import hostname
from threaded_baseline.rules.options import Options
from threaded_baseline.rules.pace import Pace
from threaded_baseline.rules.steps import Line, Request, Sleep, Walk

_OPEN_LINES = 1000
"""This many lines take turns. Further ones are opened only to use an idle connection."""
_STEPS_AT_ONCE = 500
"""A long run of rows that need no request must not keep an engine from its sockets."""
_LONGEST_WAIT = 0.2
"""So that `stop` is noticed."""


@dataclass(eq=False)
class _Task:
    walk: Walk[None]
    line: Line | None
    """Set while this walk is the head of its line."""


@dataclass
class _Host:
    name: str
    waiting: deque[tuple[Request[Any], _Task]] = field(default_factory=deque)
    in_flight: int = 0
    has_turn: bool = False


class Schedule:
    """An engine repeats until `done`: `advance`, wait `patience` seconds at most, `finish`.

    Every started walk is in exactly one place: runnable, sleeping, waiting at a host or in flight.
    Only the last kind holds a connection, so a waiting host never holds up another.
    """

    def __init__(self, lines: Iterable[Line], pace: Pace, options: Options) -> None:
        self.concurrency = options.concurrency
        self.held_by: str | None = None
        """The politeness rule that leaves connections unused just now, if one does."""
        self._pace = pace
        self._delay = options.domain_delay
        self._unopened: Iterator[Line] | None = iter(lines)
        self._open_lines = 0
        self._stopped = False
        self._tasks: set[_Task] = set()
        self._runnable: deque[_Task] = deque()
        self._sleeping: list[tuple[float, int, _Task]] = []
        self._hosts: dict[str, _Host] = {}
        self._turns: list[tuple[float, int, _Host]] = []
        self._in_flight: dict[Request[Any], tuple[_Task, _Host]] = {}
        self._order = itertools.count()

    @property
    def complete(self) -> bool:
        return not self._tasks and self._unopened is None

    @property
    def done(self) -> bool:
        return self._stopped or self.complete

    def advance(self) -> Iterator[Request[Any] | ScrapeResult]:
        """Yield the requests to perform now, and the rows that are ready."""
        for _ in range(_STEPS_AT_ONCE):
            now = time.monotonic()
            turn_is_due = bool(self._turns) and self._turns[0][0] <= now
            if self._runnable:
                yield from self._run(self._runnable.popleft())
            elif self._sleeping and self._sleeping[0][0] <= now:
                self._runnable.append(heapq.heappop(self._sleeping)[2])
            elif not self._may_send:
                self.held_by = None
                return
            elif self._unopened and (self._open_lines < _OPEN_LINES or not turn_is_due):
                if line := next(self._unopened, None):
                    self._open(line)
                else:
                    self._unopened = None
            elif turn_is_due:
                yield from self._use_turn(heapq.heappop(self._turns)[2])
            else:
                next_host = self._turns[0][2].name if self._turns else None
                self.held_by = self._pace.reason(next_host, self._delay) if next_host else None
                return

    def patience(self) -> float:
        """Seconds until `advance` has work, if no request finishes before that."""
        if self.done or self._runnable or (self._unopened and self._may_send):
            return 0.0
        timers = self._sleeping[:1], self._turns[:1] if self._may_send else []
        waits = [timer[0][0] - time.monotonic() for timer in timers if timer]
        return max(0.0, min([_LONGEST_WAIT, *waits]))

    def finish(self, request: Request[Any]) -> None:
        """Take back a request that has received its answer."""
        task, host = self._in_flight.pop(request)
        host.in_flight -= 1
        self._runnable.append(task)
        if host.waiting:
            self._give_turn(host)
        elif not host.in_flight:
            del self._hosts[host.name]

    def stop(self) -> None:
        """Send nothing more. A signal handler may call this."""
        self._stopped = True

    def close(self) -> None:
        """Give up what unfinished walks hold, since other schedules may share their hosts."""
        for request in self._in_flight:
            request.sent()
        for task in self._tasks:
            task.walk.close()

    @property
    def _may_send(self) -> bool:
        return len(self._in_flight) < self.concurrency and not self._stopped

    def _run(self, task: _Task) -> Iterator[ScrapeResult]:
        for step in task.walk:
            if isinstance(step, ScrapeResult):
                yield step
            elif isinstance(step, Line):
                self._open(step)
            elif isinstance(step, Sleep):
                due = time.monotonic() + step.seconds
                heapq.heappush(self._sleeping, (due, next(self._order), task))
                return
            else:
                name = hostname(step.url)
                host = self._hosts.setdefault(name, _Host(name))
                host.waiting.append((step, task))
                self._give_turn(host)
                return
        self._tasks.remove(task)
        self._leave_line(task)

    def _give_turn(self, host: _Host, after: float = 0.0) -> None:
        if not host.has_turn:
            host.has_turn = True
            heapq.heappush(self._turns, (time.monotonic() + after, next(self._order), host))

    def _use_turn(self, host: _Host) -> Iterator[Request[Any]]:
        host.has_turn = False
        # A slow host would end up with every connection. It leaves one for each other host with
        # work, up to half of them, and gets its next turn from `finish`.
        spared = min(len(self._hosts) - 1, self.concurrency // 2)
        if host.in_flight >= self.concurrency - spared:
            return
        if wait := self._pace.take_turn(host.name, self._delay):
            self._give_turn(host, wait)
            return
        request, task = host.waiting.popleft()
        request.on_send = partial(self._pace.sent, host.name)
        self._in_flight[request] = task, host
        host.in_flight += 1
        if host.waiting:
            self._give_turn(host)
        if not request.holds_line:
            self._leave_line(task)
        yield request

    def _open(self, line: Line) -> None:
        self._open_lines += 1
        self._start_next(line)

    def _leave_line(self, task: _Task) -> None:
        line, task.line = task.line, None
        if line:
            self._start_next(line)

    def _start_next(self, line: Line) -> None:
        if walk := next(line.walks, None):
            task = _Task(walk, line)
            self._tasks.add(task)
            self._runnable.append(task)
        else:
            self._open_lines -= 1
