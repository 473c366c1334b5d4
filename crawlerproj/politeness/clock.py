"""The hosts' clocks, which every request passes just before it is sent."""

import asyncio
import time
from contextlib import suppress

from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin
from crawlerproj.http.retry_after import retry_after
from crawlerproj.politeness.dispatcher import UNSURE_LEASE_WAIT, Dispatcher
from crawlerproj.politeness.host import Host, Politeness, Ticket, WithdrawnError
from crawlerproj.politeness.outages import OVERLOADED
from crawlerproj.politeness.servers import Servers
from crawlerproj.politeness.silence import PAGE_SECONDS, ROBOTS_SECONDS, Attempt, Silence

_TIMER_RESOLUTION = 0.001
_UNTIL_A_CHANGE = 60.0


class NotNowError(Exception):
    """The request was about to be sent, but must wait for another turn."""


class MadeWayError(NotNowError):
    """The request was broken off, because its host was silent and others were waiting."""


class HostClocks:
    """Invariant: while a host has a gap to keep, at most one request is between getting its turn
    and being sent, and the next turn comes no sooner than the gap after that send. So the gap holds
    on the wire, however long connecting takes.
    """

    def __init__(self, dispatcher: Dispatcher, politeness: Politeness) -> None:
        self.dispatcher = dispatcher
        self.adaptive = politeness.adaptive
        self.connections = asyncio.Semaphore(politeness.max_downloads)
        self.servers = Servers(politeness.address_delay)
        self.silence = Silence(dispatcher, politeness.max_downloads)

    async def wait_for_turn(
        self, hostname: str, ticket: Ticket | None, *, made_way: bool = False
    ) -> "Turn":
        """The caller must `end` the turn. Raises `WithdrawnError` if the ticket's host is gone.

        A request that has `made_way` for other hosts is not broken off a second time.
        """
        dispatcher = self.dispatcher
        if ticket and ticket.host.name == hostname:
            host = ticket.host
        else:
            host = dispatcher.roster.visit_unasked(hostname)
        dispatcher.arrived(ticket or host)
        slow = made_way or host in self.silence.silent_hosts
        must_queue = slow or host.clock.in_line or (host.clock.server and host.clock.server.shared)
        while must_queue or host.gone or self._seconds_to_wait(host, ticket):
            if host.gone and ticket and ticket.lease.is_real:
                raise WithdrawnError
            if host.gone:
                host = dispatcher.roster.stand_in(host)
            await self._wait_in_line(host, ticket, slow=slow)
            must_queue = False
        turn = Turn(self, host, ticket, slow=slow)
        try:
            await self.connections.acquire()
        except BaseException:
            turn.end()
            raise
        turn.attempt.has_connection = True
        return turn

    async def _wait_in_line(self, host: Host, ticket: Ticket | None, *, slow: bool) -> None:
        host.clock.in_line += 1
        self.dispatcher.room_made(host)
        try:
            host.clock.line = host.clock.line or asyncio.Lock()
            async with host.clock.line:
                while not host.gone and (seconds := self._seconds_to_wait(host, ticket)):
                    host.clock.changed = asyncio.Event()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(max(seconds, _TIMER_RESOLUTION)):
                            await host.clock.changed.wait()
                if host.clock.server and host.clock.server.shared and not host.gone:
                    await host.clock.server.wait()
                if slow and not host.gone:
                    await self.silence.wait_for_lane(host)
        except BaseException:
            asyncio.get_running_loop().call_soon(self.dispatcher.review, host)
            raise
        finally:
            host.clock.in_line -= 1

    def _seconds_to_wait(self, host: Host, ticket: Ticket | None) -> float:
        if (
            host.limits.paused
            or host.clock.connecting
            or host.clock.downloading >= host.clock.throttle.concurrency
        ):
            return _UNTIL_A_CHANGE
        if (early := host.due - time.monotonic()) > 0:
            return early
        return 0.0 if self.dispatcher.may_send(host, ticket) else UNSURE_LEASE_WAIT


class Turn:
    """The right to send one request to a host. It also tells the host what became of it."""

    __slots__ = (
        "_answered",
        "_clocks",
        "_connecting",
        "_dispatcher",
        "_ticket",
        "attempt",
        "host",
        "sent_at",
    )

    def __init__(
        self, clocks: HostClocks, host: Host, ticket: Ticket | None, *, slow: bool
    ) -> None:
        self._clocks = clocks
        self._dispatcher = dispatcher = clocks.dispatcher
        self.host = host
        self._ticket = ticket
        self._answered = False
        self._connecting = host.clock.connecting = bool(host.gap)
        self.attempt = Attempt(host, slow)
        clocks.silence.begin(self.attempt)
        self.sent_at: float | None = None
        host.clock.downloading += 1
        dispatcher.downloading += 1
        dispatcher.review(host)

    def goes_to(self, address: str) -> None:
        """Raises `NotNowError` if that turns out to be a server with a line of its own."""
        host, servers = self.host, self._clocks.servers
        if servers.gap and (host.clock.server is None or host.clock.server.address != address):
            host.clock.server = servers.at(address, host.name)
            if host.clock.server.shared and self.sent_at is None:
                raise NotNowError

    def send(self, *, is_robots: bool = False, may_repeat: bool = False) -> None:
        """Call this just before the request goes out. Raises `NotNowError` if it may not."""
        host, now = self.host, time.monotonic()
        if host.gone or host.due > now or not self._dispatcher.may_send(host, self._ticket):
            raise NotNowError
        if self.attempt.broken_off or (host.clock.server and not host.clock.server.may_send(now)):
            raise NotNowError
        self.sent_at = now
        self.attempt.least_wait = ROBOTS_SECONDS if is_robots else PAGE_SECONDS
        if not may_repeat:
            self.attempt.interrupt = None
        self.start_gap()
        if host.gap or host.clock.server:
            # We may lose the processor between here and the write, so the gap starts again after.
            asyncio.get_running_loop().call_soon(self.start_gap)

    def under_way(self) -> None:
        """The response is coming, so the request will not be broken off."""
        self.attempt.interrupt = None

    def start_gap(self) -> None:
        self.host.clock.last_sent = now = time.monotonic()
        if self.host.clock.server and self.sent_at is not None:
            self.host.clock.server.last_sent = now
        if self._connecting:
            self._connecting = self.host.clock.connecting = False
            self._dispatcher.review(self.host)

    def start_gap_anew(self) -> None:
        """For an answer from a handler that cannot say when it sent the request.

        Connecting may have delayed this one, and not the next, which finds the connection open.
        Requests that overlap each need a connection, so for them the handler's start will do.
        """
        host = self.host
        in_gap = host.clock.last_sent + host.gap > time.monotonic()
        if host.clock.downloading == 1 and (in_gap or host.pauses):  # robots.txt may set a delay.
            self.start_gap()

    def answered(self, head: Reply, latency: float) -> None:
        """Note a response of any status."""
        host = self.host
        self._answered = True
        self._clocks.silence.answered(self.attempt, latency)
        if self._ticket:
            host.state.good_origin = origin(head.url)
        if self.sent_at is not None and (pause := retry_after(head)):
            self._dispatcher.hold(host, pause, "Retry-After")
        if not self._clocks.adaptive or self.sent_at is None:
            return
        if head.status in OVERLOADED:
            usual_gap = max(host.limits.delay, host.state.crawl_delay)
            host.clock.throttle.overloaded(self.sent_at, self.sent_at + latency, usual_gap)
        elif not head.url.endswith("/robots.txt"):
            # Beside that small static file, every page would look slow.
            host.clock.throttle.answered(self.sent_at, self.sent_at + latency)

    def timed_out(self) -> None:
        if self._clocks.adaptive and self.sent_at is not None:
            self.host.clock.throttle.answered(self.sent_at, time.monotonic())

    def end(self) -> None:
        host = self.host
        if self._connecting:
            self._connecting = host.clock.connecting = False
        if self.attempt.has_connection:
            self._clocks.connections.release()
        self._clocks.silence.end(self.attempt)
        host.clock.downloading -= 1
        self._dispatcher.downloading -= 1
        self._dispatcher.download_ended(host, answered=self._answered)
