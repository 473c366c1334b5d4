"""One host's clock and queue, in the memory of the worker that holds it."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from crawlerproj.frontier.model import HostState, Lease
from crawlerproj.politeness.servers import Server
from crawlerproj.politeness.throttle import Throttle

NEVER = float("-inf")


@dataclass(frozen=True, slots=True)
class HostLimits:
    delay: float
    concurrency: int
    setting: str = "DOWNLOAD_DELAY"
    paused: bool = False


@dataclass(frozen=True, slots=True)
class Politeness:
    usual: HostLimits
    by_host: Mapping[str, HostLimits]
    obeys_robots: bool
    host_page_limit: int
    max_downloads: int
    adaptive: bool = True
    address_delay: float = 0.0
    holds: bool = True
    """Whether a Retry-After from an earlier run holds."""


@dataclass(slots=True, eq=False)
class Ticket:
    """A leased link's place in the queue of its host."""

    lease: Lease
    host: "Host"
    request: Any = None
    """What to send in place of the link's stored request, such as a retry."""


class WithdrawnError(BaseException):
    """A leased request will not be sent by this run, and stays queued in the job.

    It is no `Exception`, because no middleware or errback should take it for a failure.
    """


@dataclass(slots=True, eq=False)
class HostClock:
    """When a host was last asked, and the requests that are at its clock. Times are monotonic.

    A request is counted in `approaching`, then `in_line` if it must wait, then `downloading`.
    """

    throttle: Throttle
    last_sent: float = NEVER
    held_until: float = NEVER
    approaching: int = 0
    in_line: int = 0
    downloading: int = 0
    connecting: bool = False
    """Whether a request has its turn and is not sent yet. Only kept while there is a gap."""
    line: asyncio.Lock | None = None
    changed: asyncio.Event | None = None
    server: Server | None = None
    """Only kept while there is an address delay."""

    @property
    def waits_for_server(self) -> bool:
        return bool(self.in_line and self.server and self.server.shared)


@dataclass(slots=True, eq=False, weakref_slot=True)
class Host:
    """A host's queue. What robots.txt, outages and silence know of the host lives with them."""

    state: HostState
    limits: HostLimits
    clock: HostClock
    domain: str
    """The registered domain."""
    granted: bool = False
    """False for a host that is lost, or that only requests without a lease go to."""
    gone: bool = False
    """Lost to another worker, or set aside."""

    queue: deque[Ticket] = field(default_factory=deque)
    has_more: bool = False
    """Whether the frontier may have links that are not leased yet."""
    outranked: bool = False
    """Whether a link on its way to the frontier should go before some of `queue`."""
    last_lease: Lease | None = None
    """Vouches for the requests that have no lease of their own."""
    delayed: int = 0
    """Tickets that wait out a retry's backoff."""
    unfinished: int = 0
    """Tickets that were handed out, until their callbacks have ended."""
    scheduled: bool = False
    requests_in_a_row: int = 0
    pauses: dict[asyncio.Task[Any], str] = field(default_factory=dict)
    """The tasks that its queue waits for, such as the fetch of robots.txt, each with the reason."""

    @property
    def name(self) -> str:
        return self.state.host

    @property
    def gap(self) -> float:
        """The least time between the starts of two requests."""
        return max(self.limits.delay, self.state.crawl_delay, self.clock.throttle.gap)

    @property
    def due(self) -> float:
        return max(self.clock.last_sent + self.gap, self.clock.held_until)

    @property
    def has_waiting(self) -> bool:
        return bool(self.queue or self.has_more or self.delayed)

    @property
    def idle(self) -> bool:
        in_use = self.unfinished or self.clock.in_line or self.clock.downloading
        return not (in_use or self.has_waiting or self.pauses)

    def hold(self, seconds: float, reason: str) -> None:
        until = time.monotonic() + seconds
        if until > self.clock.held_until:
            self.clock.held_until = until
            self.state.held_until = time.time() + seconds
            self.state.hold_reason = reason

    def why_waiting(self, now: float) -> str | None:
        """Say what keeps the next request back, and the setting that changes it."""
        clock = self.clock
        if self.limits.paused:
            return f"the pause of {self.name} (steer)"
        if reasons := list(self.pauses.values()):
            return reasons[0]
        if clock.held_until > now:
            return f"{self.state.hold_reason} on {self.name}, {clock.held_until - now:.0f}s more"
        if self.due > now:
            return self._why_the_gap()
        if clock.server and clock.waits_for_server:
            return f"the gap for {clock.server.address}, which hostnames share (ADDRESS_DELAY)"
        if clock.downloading:
            return f"an answer from {self.name} (DOWNLOAD_TIMEOUT)"
        if self.delayed:
            return f"the wait before a retry on {self.name} (RETRY_BASE_DELAY)"
        return None

    def _why_the_gap(self) -> str:
        if self.gap == self.limits.delay:
            return f"the {self.gap:g}s delay ({self.limits.setting})"
        if self.gap == self.state.crawl_delay:
            return f"the {self.gap:g}s Crawl-delay of {self.name} (ROBOTSTXT_OBEY)"
        return f"a {self.gap:.1f}s gap for struggling {self.name} (ADAPTIVE_THROTTLE)"
