"""The frontier as Scrapy's scheduler: every request is stored as a link."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.conditional import without_conditions
from crawlerproj.engine.draft import START, Draft, current_draft, open_draft
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.leases import Leases
from crawlerproj.engine.login import Login
from crawlerproj.engine.messages import host_of, url_of
from crawlerproj.engine.meta import SHARED
from crawlerproj.engine.request_keys import RequestKeys
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.state import StoredState
from crawlerproj.engine.stored_requests import (
    NotStorableError,
    may_share,
    pack_request,
    pack_together,
    unpack_request,
)
from crawlerproj.frontier.model import NOT_LEASED, Lease, Link, Outcome, Purpose, Record, State
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.committer import Committer
from crawlerproj.job.unstored import NOT_STORED, UNSTORED_NOTE, child_of
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.signals import links_stored

logger = logging.getLogger(__name__)

_START_REQUESTS_IN_MEMORY = 1000


@dataclass(kw_only=True, eq=False)
class FrontierScheduler(BaseScheduler):
    """A follow-up waits in its parent's draft, and is stored just ahead of the parent's outcome."""

    crawler: Crawler
    is_trial: bool
    frontier: Frontier
    job: JobRun
    dispatcher: Dispatcher
    leases: Leases
    committer: Committer
    state: StoredState
    login: Login | None
    admissions: BackgroundTasks
    """The tasks that tell the job of requests which cannot be stored."""
    _has_unstored: bool = False
    _without_parent: int = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "FrontierScheduler":
        return engine_of(crawler).run.scheduler

    def open(self, spider: Spider) -> None:
        self._spider, self._stats = spider, self.crawler.stats
        self._keys = RequestKeys(self.crawler, spider, self.state, self.job)
        self.committer.on_added = self._links_added

    def close(self, reason: str) -> Deferred[None]:
        self.leases.wake_at(None)
        self.admissions.cancel()
        self._keys.close(reason)
        return deferred_from_coro(self.job.close())

    def has_pending_requests(self) -> bool:
        return (
            bool(self.admissions or (self.login and self.login.is_awaited)) or not self.job.is_done
        )

    def __len__(self) -> int:
        """Count this run's own requests and links. The frontier's count takes too long."""
        counted = self.crawler.stats.get_value
        return max(0, int(counted("scheduler/enqueued", 0) - counted("scheduler/dequeued", 0)))

    def enqueue_request(self, request: Request) -> bool:
        if parent := open_draft():
            parent.made_requests = True
        replaces = parent is not None and request is parent.replacement
        if parent and parent.request and replaces:
            if request.dont_filter and request.url == parent.request.url:
                self._stats.inc_value("scheduler/enqueued")
                parent.is_retry = True
                return True
            without_conditions(request)
        key = self._keys.key_of(request, START if current_draft.get() is START else parent)
        if key is None:
            self._keys.log_duplicate(request)
            return False
        link = _link_for(request, key, parent, replaces=replaces)
        if parent and replaces:
            parent.redirect = link
        if self.login:
            self.login.note_request(request, link, parent)
        if self.is_trial:  # `scrapy shell` gives a request its callback after scheduling it.
            self._keep_in_memory(request, link, parent)
            return True
        try:
            carrier = pack_request(request, link, self._spider)
        except NotStorableError as error:
            self._warn_of_unstored(request, error)
            self._keep_in_memory(request, link, parent)
            return True
        if parent:
            parent.follow_ups.append(link)
            parent.carriers += [carrier] if carrier else []
        else:
            if carrier:
                pack_together([carrier], self.state.shared, self._spider, more_may_come=True)
            self._without_parent += 1
            self._submit([link])
        return True

    def next_request(self) -> Request | None:
        """Serve a component that empties the queue. The request leaves the job, as a skip."""
        if (leased := self.leases.take()) is None:
            return None
        ticket, request = leased
        outcome = Outcome(ticket.lease, None, "taken from the scheduler by a component")
        self.committer.submit(outcome)
        self.leases.finish(ticket, outcome)
        return request

    def submit_follow_ups(self, draft: Draft) -> None:
        """Hand the committer the links and requests that a draft has gathered so far."""
        for batch in draft.batches:
            if batch.links:
                self.committer.submit_links(batch.links)
            if batch.redirect:
                draft.redirect = batch.redirect
                draft.follow_ups.append(batch.redirect)
            batch.links, batch.redirect = (), None
        if carriers := draft.carriers:
            draft.carriers, shared = [], self.state.shared
            names = pack_together(carriers, shared, self._spider, more_may_come=draft.is_open)
            if draft.is_open and draft.request:  # Its callback may yet change them.
                draft.request.meta[SHARED] = [*draft.request.meta.get(SHARED, ()), *names]
        if follow_ups := draft.follow_ups:
            draft.follow_ups = []
            self._submit(follow_ups)

    async def store_follow_ups_ahead(self, draft: Draft) -> None:
        """Keep a callback that yields very many from holding them all in memory until its end."""
        self.submit_follow_ups(draft)
        await self.committer.store_ahead()
        await asyncio.sleep(0)

    async def make_room(self) -> None:
        """Hold `start()` to the frontier's pace. Scrapy would drain it as fast as it can."""
        if self._without_parent >= _START_REQUESTS_IN_MEMORY:
            self._without_parent = 0
            await self.committer.add_links()
            await asyncio.sleep(0)

    async def wait_for_unstored_requests(self) -> None:
        """Wait until the job knows of them, or a crash after their parent's commit loses them."""
        await self.admissions.wait()

    def _submit(self, links: list[Link]) -> None:
        self.committer.submit_links(links)
        for link in links:
            self.dispatcher.expect(link)

    def _links_added(self, links: Sequence[Link], were_new: Sequence[bool]) -> None:
        new = []
        for link, was_new in zip(links, were_new, strict=True):
            if was_new:
                new.append(link)
            if link.purpose is Purpose.REQUEST and was_new:
                self.dispatcher.expect(link)
            elif link.purpose is Purpose.REQUEST:
                self._drop(unpack_request(link, self._spider, self.state.shared))
        if queued := sum(not link.refusal for link in new):
            self._stats.inc_value("scheduler/enqueued", queued)
        if new:
            self.crawler.signals.send_catch_log(links_stored, links=new)

    def _drop(self, duplicate: Request) -> None:
        self._keys.log_duplicate(duplicate)
        send = self.crawler.signals.send_catch_log
        send(signals.request_dropped, request=duplicate, spider=self._spider)

    def _warn_of_unstored(self, request: Request, why: Exception) -> None:
        self._stats.inc_value("scheduler/unserializable")
        if not self._has_unstored:
            logger.warning(
                "%s cannot be stored (%s). Such requests wait in memory, and after a crash the "
                "pages that made them are fetched again. This is said once.",
                *(request, why),
            )

    def _keep_in_memory(self, request: Request, link: Link, parent: Draft | None) -> None:
        shares = may_share(request, self._spider)
        link.request = child_of(parent.link if parent else None, shares=shares)
        link.refusal = NOT_STORED
        self.admissions.start(self._admit(request, link, first=not self._has_unstored))
        self._has_unstored = True

    async def _admit(self, request: Request, link: Link, *, first: bool) -> None:
        if first:
            await self.frontier.set_notes({UNSTORED_NOTE: "1"})
        if await self.frontier.add([link]) == [True]:
            previous = self.job.last_visit(link)
            if self.job.roster.run > 1:  # Its record may be an earlier round's.
                await self.frontier.rewrite([Record(link, State.REFUSED, previous, NOT_STORED)])
            link.refusal = None
            self._stats.inc_value("scheduler/enqueued")
            self.dispatcher.add_unleased(Lease(link, previous, NOT_LEASED), request)
        else:
            self._drop(request)
        asyncio.get_running_loop().call_soon(engine_of(self.crawler).wake)


def _link_for(request: Request, key: bytes, parent: Draft | None, *, replaces: bool) -> Link:
    link = Link(key, url_of(request), host_of(request), purpose=Purpose.REQUEST)
    link.priority = request.priority
    if isinstance(depth := request.meta.get("depth"), int):
        link.depth = max(depth, 0)
    if parent and (source := parent.link):
        link.referrer = source.url
        if replaces:  # It stands for its parent, as a redirect's target does.
            link.chain, link.entries = (*source.chain, source.url), source.entries
            link.purpose = source.purpose
    return link
