"""Keeping hosts that do not answer from taking all the connections."""

import asyncio
import time
from collections import deque
from contextvars import Context
from dataclasses import dataclass
from weakref import WeakKeyDictionary, WeakSet

from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Host

# The least seconds of silence before a request makes way, by what it costs to start it again.
CONNECTING_SECONDS = 0.5
ROBOTS_SECONDS = 1.0
PAGE_SECONDS = 3.0
TRICKLE_BYTES = 8 * 1024
"""A host that has sent no more of a body than this still counts as silent."""

_TIMES_THE_USUAL = 4
_TICK_SECONDS = 0.1
_CROWDED_SECONDS = 2.0
_TRIAL_SECONDS = 1.0
_MEDIAN_STEP = 1.1


@dataclass(slots=True, eq=False)
class Attempt:
    host: Host
    in_slow_lane: bool
    interrupt: asyncio.Timeout | None = None
    """Set while it may be broken off."""
    least_wait: float = CONNECTING_SECONDS
    waited: float = 0.0
    """Counted in ticks, so that a busy event loop makes no host look silent."""
    has_connection: bool = False
    broken_off: bool = False


class Silence:
    """When all connections are taken and another host waits, silent requests are broken off.

    They start again in the slow lane, where they get their full timeout. So do their hosts' next
    requests, until one is answered.

    Invariant: the slow lane takes no more connections once it has a quarter of them while other
    hosts wait, or three quarters otherwise.
    """

    def __init__(self, dispatcher: Dispatcher, connections: int) -> None:
        self.silent_hosts: WeakSet[Host] = WeakSet()
        """Those that have kept other hosts waiting, and have not answered since."""
        self._latencies: WeakKeyDictionary[Host, float] = WeakKeyDictionary()
        """Of each host's last answer."""
        self._dispatcher = dispatcher
        self._quarter = max(1, connections // 4)
        self._most = max(1, connections - self._quarter)
        self._attempts: set[Attempt] = set()
        self._in_lane = 0
        self._lines: tuple[deque[asyncio.Future[None]], ...] = (deque(), deque())
        """Hosts that have answered before go ahead of those that never have."""
        self._usual = 0.1
        """About the median of the seconds that answers take."""
        self._crowded_until = 0.0
        self._ticking = False
        self._since_proof = 0.0
        """The age of the youngest answered request, which proves that the network works."""
        self._next_trial = 0.0

    def begin(self, attempt: Attempt) -> None:
        self._attempts.add(attempt)
        self._in_lane += attempt.in_slow_lane
        if not self._ticking:
            self._tick_later()

    def answered(self, attempt: Attempt, latency: float) -> None:
        self.silent_hosts.discard(attempt.host)
        self._latencies[attempt.host] = latency
        self._since_proof = min(self._since_proof, attempt.waited)
        self._usual *= _MEDIAN_STEP if latency > self._usual else 1 / _MEDIAN_STEP

    def end(self, attempt: Attempt) -> None:
        self._attempts.remove(attempt)
        if attempt.in_slow_lane:
            self._in_lane -= 1
            self._admit()

    async def wait_for_lane(self, host: Host) -> None:
        """The caller must `begin` before it awaits anything else."""
        place = asyncio.get_running_loop().create_future()
        self._lines[host not in self._latencies].append(place)
        self._admit()
        try:
            await place
        finally:
            if not place.cancelled():
                self._in_lane -= 1
                asyncio.get_running_loop().call_soon(self._admit)

    def why_waiting(self) -> str | None:
        if not self._in_lane or len(self._attempts) > self._in_lane:
            return None
        count = self._in_lane + sum(map(len, self._lines))
        return f"{count:,} requests to silent hosts (DOWNLOAD_TIMEOUT)"

    def _admit(self) -> None:
        room = self._quarter if time.monotonic() < self._crowded_until else self._most
        for line in self._lines:
            while line and self._in_lane < room:
                if not (place := line.popleft()).cancelled():
                    self._in_lane += 1
                    place.set_result(None)

    def _tick_later(self) -> None:
        self._ticking = True
        asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick, context=Context())

    def _tick(self) -> None:
        self._ticking = False
        self._since_proof += _TICK_SECONDS
        for attempt in self._attempts:
            attempt.waited += _TICK_SECONDS * attempt.has_connection
        if self._another_host_waits():
            self._crowded_until = time.monotonic() + _CROWDED_SECONDS
            self._make_way()
        self._admit()
        if self._attempts:
            self._tick_later()

    def _another_host_waits(self) -> bool:
        if not self._dispatcher.full:
            return False
        waiting = [each.host for each in self._attempts if not each.has_connection]
        served = {each.host for each in self._attempts if each.has_connection}
        waiting += self._dispatcher.rotation.next_few(time.monotonic())
        return any(host not in self.silent_hosts and host not in served for host in waiting)

    def _make_way(self) -> None:
        for attempt in self._attempts:
            usual = max(self._usual, self._latencies.get(attempt.host, 0.0))
            is_silent = attempt.waited > max(attempt.least_wait, _TIMES_THE_USUAL * usual)
            if not (is_silent and attempt.interrupt) or attempt.in_slow_lane:
                continue
            if attempt.least_wait == PAGE_SECONDS > attempt.waited - self._since_proof:
                # All may be silent for a fault on our side. One free connection will tell.
                if time.monotonic() < self._next_trial:
                    continue
                if self._in_lane >= self._quarter:
                    self._next_trial = time.monotonic() + _TRIAL_SECONDS
            self.silent_hosts.add(attempt.host)
            if self._in_lane < self._quarter:
                attempt.in_slow_lane = True
                self._in_lane += 1
            else:
                attempt.interrupt.reschedule(0)
                attempt.interrupt, attempt.broken_off = None, True
