"""Handing out only the links whose hosts may be asked now."""

import asyncio
import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable

from crawlerproj.frontier.model import HostChanges, HostState, Lease, Link
from crawlerproj.politeness.host import Host, HostLimits, Politeness, Ticket
from crawlerproj.politeness.roster import Roster
from crawlerproj.politeness.rotation import Rotation

AT_PAGE_LIMIT = "reached HOST_PAGE_LIMIT"
UNSURE_LEASE_WAIT = 0.25
_MAX_REQUESTS_IN_A_ROW = 16
_SHORT_GAP = 0.05
_STANDSTILL_SECONDS = 1.0
_FEWEST_LEASES = 2
_LEASES_IN_MEMORY = 8000


class Dispatcher:
    """A priority queue of hosts by the time at which each may be asked next.

    It only chooses, so that few requests have to wait. The rules are enforced in `clock`.

    Invariant: a host that could give a ticket is in `rotation` exactly once, at a time no later
    than its true one, so every change to a host ends in `review`. Each ticket that `pop` gives
    comes back through `put_back` or `finish`.
    """

    def __init__(
        self,
        politeness: Politeness,
        *,
        holds: Callable[[Lease], bool],
        on_fetchable: Callable[[], None],
        on_hungry: Callable[[], None],
        on_host_news: Callable[[HostState], None],
    ) -> None:
        self.roster = Roster(politeness)
        self.unfinished = 0
        """Tickets that were handed out and have not come back."""
        self.downloading = 0
        self.rotation = Rotation()
        self.wait_reasons: list[Callable[[], str | None]] = []
        """Each says what it keeps requests waiting for, if it does. They are for `held_by`."""
        self._last_pop = time.monotonic()
        self._politeness = politeness
        self._holds = holds
        self._on_fetchable = on_fetchable
        self._on_hungry = on_hungry
        self._on_host_news = on_host_news
        self._delayed: list[tuple[float, int, Ticket]] = []
        self._connected: list[Host] = []
        """The latest goes first: the oldest may have lost its connection to another host."""
        self._hungry: dict[Host, None] = {}
        self._approaching: set[Ticket | Host] = set()
        """What is on its way to a host's clock: a ticket, or that host's robots.txt."""
        self._order = itertools.count()

    @property
    def empty(self) -> bool:
        return not (self.unfinished or self.roster.has_work)

    @property
    def free_slots(self) -> int:
        """Requests that wait for their host take none, so no host holds up another."""
        return self._politeness.max_downloads - len(self._approaching) - self.downloading

    @property
    def full(self) -> bool:
        return self.free_slots <= 0

    def apply(self, changes: HostChanges) -> None:
        for name in changes.lost:
            if host := self.roster.lose(name):
                for ticket in self._abandon(host):
                    self.add_unleased(ticket.lease, ticket.request)
        for host in self.roster.admit(changes.grants):
            self.review(host)

    def expect(self, link: Link) -> None:
        """Make way for a link on its way to the frontier, if it outranks some that are leased."""
        host = self.roster.busy.get(link.host)
        if host and host.queue and link.priority > host.queue[-1].lease.link.priority:
            host.outranked = True
            self.review(host)

    def take_outranked(self) -> list[Lease]:
        """Leases to give back to the frontier, so that they are leased again in the new order."""
        leases = []
        for host in [host for host in self._hungry if host.outranked]:
            leases += [ticket.lease for ticket in host.queue if ticket.request is None]
            host.queue = deque(ticket for ticket in host.queue if ticket.request is not None)
            host.outranked, host.has_more = False, True
            self.review(host)
        return leases

    def take_wants(self) -> dict[Host, int]:
        """How many leases each host lacks. Pass what the frontier gives to `supply`."""
        wants = {host: self._buffer_size(host) - len(host.queue) for host in self._hungry}
        self._hungry = {host: None for host in wants if host.outranked}
        return {host: count for host, count in wants.items() if count > 0 and not host.gone}

    def supply(self, host: Host, leases: list[Lease], wanted: int) -> None:
        if host.gone:
            return
        host.has_more = len(leases) >= wanted
        host.last_lease = leases[-1] if leases else host.last_lease
        host.queue.extend(Ticket(lease, host) for lease in leases)
        self.review(host)

    def add_unleased(self, lease: Lease, request: object) -> None:
        """Queue a request that lives in this process alone."""
        if lease.link.host not in self.roster.set_aside:
            host = self.roster.visit_unasked(lease.link.host)
            host.queue.append(Ticket(lease, host, request))
            self.review(host)

    def pop(self) -> Ticket | None:
        now = time.monotonic()
        while self._delayed and self._delayed[0][0] <= now:
            ticket = heapq.heappop(self._delayed)[2]
            ticket.host.delayed -= 1
            self._enqueue(ticket)
        # Each round needs the time anew, or `review` could find a host due that this does not.
        while host := self._next_host(now := time.monotonic()):
            if not self._can_give(host) or host.due > now:
                self.review(host)
                continue
            ticket = host.queue.popleft()
            if not self.may_send(host, ticket):
                self._enqueue(ticket, UNSURE_LEASE_WAIT)
                continue
            self._approaching.add(ticket)
            self._last_pop = now
            self.unfinished += 1
            host.unfinished += 1
            host.clock.approaching += 1
            self.review(host)
            return ticket
        return None

    def next_due(self) -> float | None:
        """When `pop` may next give something, unless news comes first."""
        firsts = (self.rotation.soonest(), *self._delayed[:1])
        return min((first[0] for first in firsts if first), default=None)

    def held_by(self) -> str | None:
        """What the crawl is waiting for, if anything. Safe from another thread."""
        now = time.monotonic()
        if reason := next(filter(None, (why() for why in self.wait_reasons)), None):
            return reason
        if (soonest := self.rotation.soonest()) and soonest[0] > now:
            return soonest[1].why_waiting(now)
        if self.rotation.has_ready:  # Then it is the crawl's own work that takes the time.
            return None
        hosts = list(self.roster.busy.values())
        if now - self._last_pop < _STANDSTILL_SECONDS:
            hosts = [host for host in hosts if host.clock.waits_for_server]
        hosts.sort(key=lambda host: not host.limits.paused)
        return next(filter(None, (host.why_waiting(now) for host in hosts)), None)

    def may_send(self, host: Host, ticket: Ticket | None) -> bool:
        """False while it is in doubt whether this worker still holds the host."""
        lease = ticket.lease if ticket and ticket.lease.is_real else host.last_lease
        return lease is None or self._holds(lease)

    def expect_robots(self, host: Host) -> None:
        self._approaching.add(host)

    def arrived(self, coming: Ticket | Host) -> bool:
        """It has reached its host's clock, or never will. False if that was known."""
        if coming not in self._approaching:
            return False
        self._approaching.remove(coming)
        if isinstance(coming, Ticket):
            coming.host.clock.approaching -= 1
        return True

    def download_ended(self, host: Host, *, answered: bool) -> None:
        """A host with no gap goes again, a few times, before its connection is given away."""
        if answered and not host.gap and host.requests_in_a_row < _MAX_REQUESTS_IN_A_ROW - 1:
            host.requests_in_a_row += 1
            self._connected.append(host)
        self.room_made(host)

    def robots_came(self, host: Host) -> None:
        """Its first page follows on the same connection, and not after every other host's file."""
        self.arrived(host)
        if host.requests_in_a_row:
            self._connected.append(host)
        self.room_made(host)

    def room_made(self, host: Host) -> None:
        self._on_fetchable()
        self.review(host)

    def put_back(self, ticket: Ticket, wait: float = 0.0) -> None:
        """Make a ticket its host's next, after `wait` seconds."""
        self._take_in(ticket)
        self._enqueue(ticket, wait)

    def finish(self, ticket: Ticket, *, fetched: bool) -> None:
        """Take a ticket back for good. One that was `fetched` counts against its host's limit."""
        if fetched:
            ticket.host.state.pages += 1
            self.roster.note_change(ticket.host)
        self._take_in(ticket)
        self.review(ticket.host)

    def hold(self, host: Host, seconds: float, reason: str) -> None:
        host.hold(seconds, reason)
        self.save_soon(host)

    def set_limits(self, name: str, limits: HostLimits) -> None:
        if host := self.roster.set_limits(name, limits):
            host.scheduled = False  # Its entry may now be too late. A spare one does no harm.
            self.review(host)

    def set_aside(self, host: Host, reason: str) -> None:
        """Leave a host's links queued for another run."""
        if host.gone:
            return
        host.state.set_aside = self.roster.set_aside[host.name] = reason
        self.roster.remove(host.name)
        self._abandon(host)
        self.save_soon(host)
        self._on_hungry()

    def save_soon(self, host: Host) -> None:
        if host.granted:
            self.roster.note_change(host)
            self._on_host_news(host.state)

    def review(self, host: Host) -> None:
        """Bring the schedule in line with a host that may have changed."""
        if host.clock.changed:
            host.clock.changed.set()
        if host.gone:
            return
        limit = self._politeness.host_page_limit
        if host.queue and not host.unfinished and 0 < limit <= host.state.pages:
            self.set_aside(host, AT_PAGE_LIMIT)
            return
        if host.outranked or (host.has_more and len(host.queue) <= self._buffer_size(host) // 2):
            self._hungry[host] = None
            self._on_hungry()
        if not host.scheduled and self._can_give(host):
            host.scheduled = True
            self.rotation.add(host, host.due, time.monotonic())
            self._on_fetchable()
        elif host.idle:
            self.roster.rest(host)
            self._on_hungry()

    def _buffer_size(self, host: Host) -> int:
        """Enough leases to last until the next ones come, and few enough to stay in depth order."""
        if host.gap >= _SHORT_GAP:
            return _FEWEST_LEASES
        share = _LEASES_IN_MEMORY // (len(self.roster.busy) or 1)
        return max(_FEWEST_LEASES, min(share, max(16, 4 * host.limits.concurrency)))

    def _next_host(self, now: float) -> Host | None:
        if self._connected:
            return self._connected.pop()
        if host := self.rotation.pop(now):
            host.scheduled, host.requests_in_a_row = False, 0
        return host

    def _can_give(self, host: Host) -> bool:
        if not host.queue or host.gone or host.outranked or host.pauses or host.limits.paused:
            return False
        unsent = host.clock.approaching + host.clock.in_line
        if unsent + host.clock.downloading >= host.clock.throttle.concurrency:
            return False
        if (unsent or host.clock.connecting) and host.gap:
            return False
        limit = self._politeness.host_page_limit
        return not limit or host.state.pages + host.unfinished < limit

    def _enqueue(self, ticket: Ticket, wait: float = 0.0) -> None:
        host = ticket.host
        if host.gone:
            if not ticket.lease.is_real:
                self.add_unleased(ticket.lease, ticket.request)
            return
        if wait:
            host.delayed += 1
            heapq.heappush(self._delayed, (time.monotonic() + wait, next(self._order), ticket))
            self._on_fetchable()
        else:
            host.queue.appendleft(ticket)
        self.review(host)

    def _take_in(self, ticket: Ticket) -> None:
        self.arrived(ticket)
        self.unfinished -= 1
        ticket.host.unfinished -= 1
        self._on_fetchable()
        if ticket.host.gone:
            self._on_hungry()

    def _abandon(self, host: Host) -> list[Ticket]:
        """Returns the tickets that no other worker can take over."""
        host.gone = True
        for task in host.pauses:
            if task is not asyncio.current_task():
                task.cancel()
        self.review(host)
        tickets, host.queue = host.queue, deque()
        return [ticket for ticket in tickets if not ticket.lease.is_real]
