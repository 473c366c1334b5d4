"""The hosts that a worker has in memory, kept to a bounded number."""

import gc
import time
from collections import OrderedDict

from crawlerproj.core.domains import registered_domain
from crawlerproj.frontier.model import Grant, HostState
from crawlerproj.politeness.host import Host, HostClock, HostLimits, Politeness
from crawlerproj.politeness.throttle import Throttle

MAX_BUSY_HOSTS = 20_000
"""Further hosts wait their turn as bare grants."""
_MAX_IDLE_HOSTS = 5_000
"""Idle hosts are kept for their robots.txt, and always until their gap has passed."""
_NO_HOST = HostLimits(delay=0.0, concurrency=32)


class Roster:
    def __init__(self, politeness: Politeness) -> None:
        self._politeness = politeness
        self.run = 0
        """The number of the run, once the job is open."""
        self.busy: dict[str, Host] = {}
        self._idle: OrderedDict[str, Host] = OrderedDict()
        self._waiting: OrderedDict[str, Grant] = OrderedDict()
        self._forgotten = 0
        self._unsaved: dict[str, HostState] = {}
        self.set_aside: dict[str, str] = {}
        self._limits = dict(politeness.by_host) | {"": _NO_HOST}

    @property
    def has_work(self) -> bool:
        return bool(self.busy or self._waiting)

    def admit(self, grants: list[Grant]) -> list[Host]:
        """Take these grants, and earlier ones that there is room for. Returns their hosts."""
        admitted = []
        for grant in grants:
            name = grant.state.host
            if name in self.set_aside:
                continue
            if name in self.busy or name in self._idle:
                admitted.append(self._take(grant))
            else:
                self._waiting[name] = grant
        while self._waiting and len(self.busy) < MAX_BUSY_HOSTS:
            admitted.append(self._take(self._waiting.popitem(last=False)[1]))
        return admitted

    def limits_of(self, name: str) -> HostLimits:
        return self._limits.get(name, self._politeness.usual)

    def set_limits(self, name: str, limits: HostLimits) -> Host | None:
        """Returns the host, if it is in memory."""
        self._limits[name] = limits
        if host := self.busy.get(name) or self._idle.get(name):
            host.limits = limits
        return host

    def visit(self, name: str) -> Host:
        """The host of this name, now busy, whether it was granted or not."""
        host = self.busy.get(name) or self._idle.pop(name, None)
        if host is None:
            limits = self.limits_of(name)
            clock = HostClock(Throttle(limits.concurrency))
            host = Host(HostState(name, self.run), limits, clock, registered_domain(name))
        self.busy[name] = host
        return host

    def visit_unasked(self, name: str) -> Host:
        """As `visit`, without a grant to say whether an earlier run has just asked that host."""
        known = name in self.busy or name in self._idle
        host = self.visit(name)
        if not known and (self.run > 1 or name in self.set_aside):
            host.clock.last_sent = time.monotonic()
        return host

    def stand_in(self, gone: Host) -> Host:
        """A host with no grant, that keeps the clock of one that is gone."""
        host = self.visit(gone.name)
        host.clock.last_sent = time.monotonic()
        host.clock.held_until = max(host.clock.held_until, gone.clock.held_until)
        host.state.crawl_delay = max(host.state.crawl_delay, gone.state.crawl_delay)
        return host

    def rest(self, host: Host) -> None:
        if self.busy.get(host.name) is not host:
            return
        self._idle[host.name] = self.busy.pop(host.name)
        while len(self._idle) > _MAX_IDLE_HOSTS:
            name, oldest = self._idle.popitem(last=False)
            if name in self._unsaved or oldest.due > time.monotonic():
                self._idle[name] = oldest
                break
            self._forgotten += 1
            if self._forgotten % _MAX_IDLE_HOSTS == 0:
                # Failures leave reference cycles, and Python seldom looks at those that grew old.
                gc.collect()

    def remove(self, name: str) -> Host | None:
        self._waiting.pop(name, None)
        return self.busy.pop(name, None) or self._idle.pop(name, None)

    def lose(self, name: str) -> Host | None:
        """Forget what may never have been stored: if the host comes back, its grant says all."""
        self.set_aside.pop(name, None)
        self._unsaved.pop(name, None)
        if host := self.remove(name):
            host.granted = False
        return host

    def note_change(self, host: Host) -> None:
        if host.granted:
            self._unsaved[host.name] = host.state

    @property
    def has_changes(self) -> bool:
        return bool(self._unsaved)

    def take_changes(self) -> list[HostState]:
        changes, self._unsaved = self._unsaved, {}
        return list(changes.values())

    def _take(self, grant: Grant) -> Host:
        state = grant.state
        host = self.visit(state.host)
        host.has_more = True
        if host.granted:
            return host  # What we remember is newer than what is stored.
        host.granted = True
        if state.run != self.run:
            state.run, state.pages, state.set_aside = self.run, 0, None
        if not self._politeness.obeys_robots:
            state.crawl_delay = 0.0
        host.state = state
        now = time.monotonic()
        if self._politeness.holds:
            held_until = now + state.held_until - time.time()
            host.clock.held_until = max(host.clock.held_until, held_until)
        if grant.inherited:  # Its last holder may have asked it a moment ago.
            host.clock.last_sent = now
        return host
