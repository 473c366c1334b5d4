"""Making finished requests safe, in batches."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from typing import Protocol

from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.failures import GONE_STATUSES
from crawlerproj.frontier.codec import encode_capture
from crawlerproj.frontier.jobs import UNQUEUED_NOTE
from crawlerproj.frontier.keys import exchange_name
from crawlerproj.frontier.model import HostState, Link, Outcome, Purpose
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.archiving import Archiving
from crawlerproj.job.backlog import Backlog
from crawlerproj.job.redirect_steps import RedirectSteps
from crawlerproj.job.unstored import NOT_STORED
from crawlerproj.politeness.roster import Roster

_BATCH_SECONDS = 0.1
_MAX_PAGES = 200
"""With the requests in flight, the most that a crash can cause to be fetched again."""
_MAX_PAGES_IN_SLOW_BATCHES = 4000
"""An object store takes a file per batch, and small files are dear."""
_MAX_BYTES = 128 * 1024 * 1024
LINKS_PER_CALL = 10_000
"""About those of a whole batch of pages, so that a server has work while the crawl is busy."""
_SEEDS_AT_A_TIME, _PAUSE_BETWEEN_SEEDS = 1000, 0.005


class SpiderState(Protocol):
    """What must be stored in step with the spider's outcomes."""

    def in_use(self) -> bool: ...

    async def snapshot(self) -> Mapping[str, str]: ...

    def counts(self) -> Mapping[str, str]: ...


class Committer:
    """Invariant: an outcome is stored only after its follow-ups and its archived body are, and a
    follow-up only after the cookies that it may need.

    Until then its link is still waiting in the frontier, so a crash at any point loses nothing.
    """

    # `run` is given these, once the job is open.
    _archive: Archiving | None = None
    _state: SpiderState | None = None
    _redirect_steps: RedirectSteps

    def __init__(
        self,
        frontier: Frontier,
        values: NamedValues,
        roster: Roster,
        *,
        on_urgent: Callable[[], None],
    ) -> None:
        self.submissions = 0
        """Grows whenever the job may have gained work. It numbers what the backlogs hold."""
        self.on_added: Callable[[Sequence[Link], Sequence[bool]], None] = lambda links, new: None
        """Is told which links were new."""
        self.before_commit: list[Callable[[Sequence[Outcome]], Awaitable[None]]] = []
        """Each is awaited with every batch of outcomes that is about to be stored."""
        self._frontier = frontier
        self._roster = roster
        self._on_urgent = on_urgent
        self._max_pages = _MAX_PAGES
        self._links = Backlog[Link]()
        self._hosts: dict[str, HostState] = {}
        self._values = values
        self._adding = asyncio.Lock()
        self._seeding = asyncio.Lock()
        self._pages = Backlog[Outcome]()
        self._loose_exchanges: list[Exchange] = []
        self._when_stored = Backlog[Callable[[], None]]()
        self._storing = False
        self._unstored = 0
        self._unstored_bytes = 0
        self._has_work = asyncio.Event()
        values.on_set = self._has_work.set
        self._due = asyncio.Event()
        self._closing = False

    @property
    def empty(self) -> bool:
        is_busy = self._storing or self._adding.locked() or self._seeding.locked()
        return not (self._unstored or self._links or is_busy)

    def is_full(self, coming: int, free_slots: int) -> bool:
        """`coming` counts the responses whose callbacks have not ended.

        A page may take the room of a download slot that is free, as a crash loses no more that way.
        Otherwise a fast crawl would fetch and store in turns, and not both at once.
        """
        most = self._max_pages + free_slots
        return self._unstored + coming >= most or self._unstored_bytes >= _MAX_BYTES

    def submit(self, outcome: Outcome) -> None:
        """Have an outcome stored with the next batch. Submit its follow-ups first."""
        self.submissions += 1
        self._pages.add(self.submissions, [outcome])
        self._unstored += 1
        self._unstored_bytes += size_of(outcome.exchanges)
        self._has_work.set()
        if len(self._pages) >= self._max_pages // 2 or self._unstored_bytes >= _MAX_BYTES // 2:
            self._due.set()

    def submit_links(self, links: Iterable[Link]) -> None:
        self.submissions += 1
        self._links.add(self.submissions, links)
        self._has_work.set()
        self._on_urgent()

    def submit_exchanges(self, exchanges: Sequence[Exchange]) -> None:
        """Have exchanges archived that belong to no outcome, or are too large to wait for one."""
        self._loose_exchanges += exchanges
        self._unstored_bytes += size_of(exchanges)
        self._has_work.set()

    def when_stored(self, callback: Callable[[], None]) -> None:
        """Call back once all that has been submitted is stored."""
        self._when_stored.add(self.submissions, [callback])
        self._has_work.set()

    def submit_host(self, state: HostState) -> None:
        if state.set_aside:
            self.hurry()  # It goes with a batch, after its last pages' links.
        else:
            self._hosts[state.host] = state
            self._on_urgent()

    def hurry(self) -> None:
        """Store what there is without waiting for more."""
        if self._pages or self._links or self._roster.has_changes:
            self._has_work.set()
            self._due.set()

    async def store_ahead(self) -> None:
        """Store what should not wait for the archive: a Retry-After, and links to go on with.

        A spider's state may speak of its follow-ups, so then they wait for the same transaction.
        """
        if self._hosts:
            hosts, self._hosts = self._hosts, {}
            await self._frontier.finish([], list(hosts.values()))
        if not (self._state and self._state.in_use()):
            await self.add_links()
        elif self._links:
            self.hurry()

    async def add_seeds(
        self,
        links: Iterable[Link],
        notes: Mapping[str, str],
        count_left: Callable[[], int],
        *,
        in_parts: bool,
    ) -> None:
        """Queue the links until the run ends. The `notes` are stored once all the links are.

        The crawl goes on between the parts.
        """
        links, size = iter(links), _SEEDS_AT_A_TIME if in_parts else None
        async with self._seeding:
            while not self._closing:
                self.submit_links(some := list(islice(links, size)))
                await self.add_links()
                if len(some) != size:
                    await self._frontier.set_notes({**notes, UNQUEUED_NOTE: "0"})
                    break
                await self._frontier.set_notes({UNQUEUED_NOTE: str(count_left())})
                await asyncio.sleep(_PAUSE_BETWEEN_SEEDS)
        self._on_urgent()

    async def add_links(self, up_to: int | None = None) -> None:
        """Store the links that were submitted by now, or by the submission of that number."""
        up_to = self.submissions if up_to is None else up_to
        while True:
            async with self._adding:
                most = LINKS_PER_CALL if self._links.has_any(up_to) else 0
                with self._links.taking(most) as some:
                    await self._values.store()
                    if some:
                        self.on_added(some, await self._frontier.add(some))
                if not self._links.has_any(up_to):
                    return
            await asyncio.sleep(0)

    async def run(
        self,
        archive: Archiving | None,
        redirect_steps: RedirectSteps,
        state: SpiderState,
        deliver: Callable[[Sequence[Outcome]], Awaitable[None]],
    ) -> None:
        """Store batches, and `deliver` each, until `finish` is called and all is stored."""
        self._archive, self._redirect_steps, self._state = archive, redirect_steps, state
        seconds = max(_BATCH_SECONDS, archive.batch_seconds if archive else 0)
        if seconds >= 1:
            self._max_pages = _MAX_PAGES_IN_SLOW_BATCHES
        while not self._closing:
            await self._has_work.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._due.wait()
            await deliver(await self._store_batch(state))
        async with self._seeding:
            await deliver(await self._store_batch(state))

    def finish(self) -> None:
        self._closing = True
        self._has_work.set()
        self._due.set()

    async def _store_batch(self, spider_state: SpiderState) -> list[Outcome]:
        is_in_step = spider_state.in_use()
        state = await spider_state.snapshot()
        counts, up_to = spider_state.counts(), self.submissions
        if len(self._pages) > self._max_pages and not (state or counts or self._closing):
            # The crawl may go on once these are stored, and then runs while the rest are.
            up_to = self._pages.number_at(self._max_pages - 1)
        else:
            self._has_work.clear()
            self._due.clear()
        batch, callbacks = self._pages.take(up_to), self._when_stored.take(up_to)
        links = self._links.take(up_to) if state or is_in_step else []
        self._storing = bool(links)
        for prepare in self.before_commit if batch else ():
            await prepare(batch)
        archived_bytes = await self._write_archive(batch)
        await self.add_links(up_to)
        stored = await self._store_outcomes(batch, links, {**state, **counts})
        self._storing = False
        self._unstored -= len(batch)
        self._unstored_bytes -= archived_bytes
        for callback in callbacks:
            callback()
        return stored

    async def _store_outcomes(
        self, outcomes: list[Outcome], links: list[Link], state: Mapping[str, str]
    ) -> list[Outcome]:
        """Returns those that the frontier accepted."""
        frontier = self._frontier
        leased = [outcome for outcome in outcomes if outcome.lease.is_real]
        unleased = [outcome for outcome in outcomes if not outcome.lease.is_real]
        if revisited := [outcome for outcome in leased if _is_redirect_revisit(outcome)]:
            await frontier.rewrite(await asyncio.to_thread(self._redirect_steps.changes, revisited))
        hosts = self._roster.take_changes()
        if not links and any(host.set_aside for host in hosts):
            await self.add_links()  # Or other workers might think the job done.
        accepted = await frontier.finish(leased, hosts, links=links, values=state)
        self.on_added(links, [True] * len(links))
        if unleased:
            links = [replace(each.lease.link, refusal=NOT_STORED) for each in unleased]
            # One that an earlier run has stored, such as an item of `start()`, stays as it is.
            unleased = list(compress(unleased, await frontier.add(links)))
            await frontier.rewrite([outcome.record for outcome in unleased])
        return [outcome for outcome, ok in zip(leased, accepted, strict=True) if ok] + unleased

    async def _write_archive(self, outcomes: list[Outcome]) -> int:
        """Archive the exchanges, tell each visit where its own lies, and return their size."""
        exchanges = [exchange for outcome in outcomes for exchange in outcome.exchanges]
        exchanges, self._loose_exchanges = exchanges + self._loose_exchanges, []
        if self._archive and exchanges:
            captures = dict(zip(exchanges, await self._archive.write(exchanges), strict=True))
            for exchange in (each for each in exchanges if each.is_side):
                self._index(exchange, captures[exchange])
            for outcome in outcomes:
                for exchange in outcome.exchanges:
                    if outcome.visit and not exchange.is_side:
                        if outcome.lease.link.purpose in (Purpose.REQUEST, Purpose.ASSET):
                            self._index(exchange, captures[exchange])
                        if outcome.lease.link.purpose is Purpose.REQUEST:
                            self._index(exchange, captures[exchange], outcome.lease.link.key)
                        visit = outcome.visit.latest_attempt
                        visit.capture = captures[exchange]
                        if exchange.source:
                            visit.capture = replace(visit.capture, source=captures[exchange.source])
                        visit.content_hash = visit.content_hash or exchange.content_hash
        return size_of(exchanges)

    def _index(self, exchange: Exchange, capture: Capture, key: bytes = b"") -> None:
        """Let this answer be found by its request, whatever becomes of the record."""
        reply = exchange.reply
        if reply.status < 400 or reply.status in GONE_STATUSES:
            name = exchange_name(exchange.method, reply.url, exchange.request_body, key)
            self._values.set(name, encode_capture(capture))


def size_of(exchanges: Iterable[Exchange]) -> int:
    return sum(len(exchange.reply.body) for exchange in exchanges)


def _is_redirect_revisit(outcome: Outcome) -> bool:
    before, now = outcome.lease.previous, outcome.visit
    return before is not None and bool(before.next_key or (now and now.next_key))
