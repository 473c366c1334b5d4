"""A worker's side of `steer`: carrying out the job's orders as they come."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.core.urls import repair
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.committer import Committer
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import Stopper
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.steering.state import CHECKPOINT, DENIED, PAUSED, Steering

_POLL_SECONDS = 0.5


@dataclass(kw_only=True)
class OrderFollower:
    """Every worker follows every order. That is safe, since adding a URL twice is."""

    crawler: Crawler
    spec: JobSpec
    patience: float
    """How long a run with nothing else to do waits for a paused host."""
    frontier: Frontier
    dispatcher: Dispatcher
    committer: Committer
    stopper: Stopper
    on_caught_up: Callable[[], None]
    is_caught_up: bool = False
    _steering: Steering = field(default_factory=Steering)
    _waits_until: dict[str, float] = field(default_factory=dict)
    """When that patience ends, for each paused host."""

    def refusal(self, url: str) -> str | None:
        return DENIED if self._steering.denied and self._steering.denies(url) else None

    async def begin(self) -> None:
        """Obey the earlier orders from the first request on. `run` queues the URLs among them."""
        steering = self._steering
        while orders := await self.frontier.orders(steering.last_order):
            self.spec.scope.add_named_hosts(steering.apply(orders))
        self._apply_to_hosts()
        # Nobody is about to end a pause that is older than this run.
        self._waits_until = dict.fromkeys(self._waits_until, 0.0)
        stored = await self.frontier.get_values([CHECKPOINT])
        steering.last_order = Steering.from_checkpoint(stored.get(CHECKPOINT)).last_order

    async def run(self) -> None:
        """Carry out new orders as they come, until cancelled."""
        steering = self._steering
        while True:
            while orders := await self.frontier.orders(steering.last_order):
                self.is_caught_up = False
                urls = steering.apply(orders)
                self._apply_to_hosts()
                await self._add(urls)
                await self.frontier.set_values({CHECKPOINT: steering.checkpoint()})
            if steering.stops(self.dispatcher.roster.run):
                self.stopper.stop()
            if not self.is_caught_up:
                self.is_caught_up = True
                self.on_caught_up()
            self._leave_paused_hosts()
            await asyncio.sleep(_POLL_SECONDS)

    async def _add(self, entries: list[str]) -> None:
        scope = self.spec.scope
        scope.add_named_hosts(entries)
        for entry in entries:
            if self.spec.is_built_in:
                link = scope.seed_link(repair(entry), (entry,))
                link.refusal = scope.link_refusal(link.url, link.host, 0, link.host)
                link.depth = int(link.refusal is not None)  # No later run judges a start URL again.
                self.committer.submit_links([link])
            else:
                self.crawler.engine.crawl(Request(repair(entry) or entry))
        await self.committer.add_links()

    def _apply_to_hosts(self) -> None:
        steering, waits = self._steering, self._waits_until
        for name in {*steering.paused, *steering.delays, *waits}:
            limits = replace(self.dispatcher.roster.limits_of(name), paused=name in steering.paused)
            if name in steering.delays:
                limits = replace(limits, delay=steering.delays[name], setting="steer --delay")
            self.dispatcher.set_limits(name, limits)
        deadline = time.monotonic() + self.patience
        self._waits_until = {name: waits.get(name, deadline) for name in steering.paused}

    def _leave_paused_hosts(self) -> None:
        """So that a forgotten pause does not keep a run from ending."""
        busy, now = self.dispatcher.roster.busy, time.monotonic()
        if all(self._waits_until.get(name, now) < now for name in busy):
            for host in list(busy.values()):
                self.dispatcher.set_aside(host, PAUSED)
