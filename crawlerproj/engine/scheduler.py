"""The frontier as Scrapy's scheduler."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextvars import Context
from typing import TYPE_CHECKING, Self, cast

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.completion import completion_of
from crawlerproj.engine.conditional import ask_only_if_changed, without_conditions
from crawlerproj.engine.harvest import START, Harvest, current_harvest, open_harvest
from crawlerproj.engine.messages import host_of, url_of
from crawlerproj.engine.meta import IS_REVISIT, LINK
from crawlerproj.engine.parts import (
    committer_of,
    dispatcher_of,
    ending_of,
    frontier_of,
    is_trial,
    options_of,
)
from crawlerproj.engine.request_keys import RequestKeys
from crawlerproj.engine.robots import robots_of
from crawlerproj.engine.stored_requests import NotStorableError, pack_request, unpack_request
from crawlerproj.frontier.model import NOT_LEASED, Lease, Link, Purpose
from crawlerproj.job.unstored import NOT_STORED, UNSTORED_NOTE, child_of
from crawlerproj.politeness.host import Ticket

if TYPE_CHECKING:
    from crawlerproj.engine.core import JobEngine

logger = logging.getLogger(__name__)

PAGE_LIMIT = "closespider_pagecount"
_TIMER_RESOLUTION = 0.001
_START_REQUESTS_IN_MEMORY = 1000


class FrontierScheduler(BaseScheduler):
    """Stores every request in the frontier, and gives out only those that may be sent now."""

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider is not None
        self._crawler, self._spider, self._stats = crawler, crawler.spider, crawler.stats
        self._engine = cast("JobEngine", crawler.engine)
        self._options = options_of(crawler)
        self._ending = ending_of(crawler)
        self._dispatcher = dispatcher_of(crawler)
        self._committer = committer_of(crawler)
        self._committer.on_added = self._links_added
        self._completion = completion_of(crawler)
        self._robots = robots_of(crawler)
        self._keys = RequestKeys(crawler)
        self._admissions = BackgroundTasks(self._ending.fail)
        self._is_trial = is_trial(crawler)
        self._has_unstored = False
        self._unparented = 0
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due: float | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def close(self, reason: str) -> Deferred[None]:
        self._wake_at(None)
        self._admissions.cancel()
        self._keys.close(reason)
        return deferred_from_coro(self._engine.job_run.close())

    def has_pending_requests(self) -> bool:
        return bool(self._admissions) or not self._engine.job_run.job_is_done

    def __len__(self) -> int:
        """Of this run's own requests and links. The frontier's count takes too long to ask for."""
        counted = self._stats.get_value
        return max(0, int(counted("scheduler/enqueued", 0) - counted("scheduler/dequeued", 0)))

    def enqueue_request(self, request: Request) -> bool:
        harvest = open_harvest()
        replaces = harvest is not None and request is harvest.replacement
        if harvest and harvest.request and replaces:
            if request.dont_filter and request.url == harvest.request.url:
                self._stats.inc_value("scheduler/enqueued")
                harvest.retries = True
                return True
            without_conditions(request)
        key = self._keys.key_of(request, START if current_harvest.get() is START else harvest)
        if key is None:
            self._keys.log_duplicate(request)
            return False
        link = _link_for(request, key, harvest, replaces=replaces)
        if harvest and replaces:
            harvest.redirect = link
        if self._is_trial:  # `scrapy shell` gives a request its callback after scheduling it.
            self._keep_in_memory(request, link, harvest)
            return True
        try:
            link.request = pack_request(request, link, self._spider)
        except NotStorableError as error:
            self._warn_of_unstored(request, error)
            self._keep_in_memory(request, link, harvest)
            return True
        if harvest:
            harvest.follow_ups.append(link)
        else:
            self._unparented += 1
            self._committer.submit_links([link])
            self._dispatcher.expect(link)
        return True

    async def make_room(self) -> None:
        """Scrapy drains `start()` as fast as it can, so this holds it to the frontier's pace."""
        if self._unparented >= _START_REQUESTS_IN_MEMORY:
            self._unparented = 0
            await self._committer.add_links()
            await asyncio.sleep(0)

    def next_request(self) -> Request | None:
        """For a component that empties the queue: the request leaves the job, as a skip."""
        if (leased := self.next_ticket()) is None:
            return None
        ticket, request = leased
        self._completion.skip(ticket, "taken from the scheduler by a component")
        return request

    def next_ticket(self) -> tuple[Ticket, Request] | None:
        """For the engine, which sees the request to its end and then hands the ticket back."""
        dispatcher = self._dispatcher
        while not (dispatcher.full or self._storage_is_behind() or self._at_page_limit()):
            ticket = dispatcher.pop()
            if ticket is None:
                self._wake_at(dispatcher.next_due())
                break
            if not self._robots.is_known(ticket):
                dispatcher.put_back(ticket)
            elif request := self._request_for(ticket):
                self._stats.inc_value("scheduler/dequeued")
                return ticket, request
        return None

    async def note_unstored_requests(self) -> None:
        """The job must know of them before it stores their parent, or a crash would lose them."""
        await self._admissions.wait()

    def _storage_is_behind(self) -> bool:
        slot = self._engine.scraper.slot
        return self._committer.is_full(len(slot.active) if slot else 0, self._dispatcher.free_slots)

    def _at_page_limit(self) -> bool:
        limit, pages = self._options.page_limit, self._completion.pages
        if 0 < limit <= pages:
            self._ending.stop(PAGE_LIMIT)
        return bool(self._ending.reason) or 0 < limit <= pages + self._dispatcher.unfinished

    def _request_for(self, ticket: Ticket) -> Request | None:
        link, request = ticket.lease.link, ticket.request
        try:
            if request is None and (link.purpose is Purpose.REQUEST or link.request):
                request = unpack_request(link, self._spider)
            elif request is None:
                request = self._spider.request_for_link(link)  # type: ignore[attr-defined]
        except Exception as error:
            cause = (
                f"the stored request for {link.url} no longer fits the spider: {describe(error)}"
            )
            self._ending.fail(CrawlerError(cause), error)
            self._dispatcher.finish(ticket, fetched=False)
            return None
        request.meta[LINK] = link
        if ticket.lease.previous:
            request.meta[IS_REVISIT] = True
        ask_only_if_changed(request, ticket.lease.previous, archiving=self._options.archiving)
        return cast(Request, request)

    def _links_added(self, links: Sequence[Link], were_new: Sequence[bool]) -> None:
        queued = 0
        for link, was_new in zip(links, were_new, strict=True):
            queued += was_new and not link.refusal
            if link.purpose is not Purpose.REQUEST:
                continue
            if was_new:
                self._dispatcher.expect(link)
            else:
                self._drop(unpack_request(link, self._spider))
        if queued:
            self._stats.inc_value("scheduler/enqueued", queued)

    def _drop(self, duplicate: Request) -> None:
        self._keys.log_duplicate(duplicate)
        send = self._crawler.signals.send_catch_log
        send(signals.request_dropped, request=duplicate, spider=self._spider)

    def _warn_of_unstored(self, request: Request, why: Exception) -> None:
        self._stats.inc_value("scheduler/unserializable")
        if not self._has_unstored:
            logger.warning(
                "%s cannot be stored (%s). Such requests wait in memory, and after a crash the "
                "pages that made them are fetched again. This is said once.",
                *(request, why),
            )

    def _keep_in_memory(self, request: Request, link: Link, parent: Harvest | None) -> None:
        link.request, link.refusal = child_of(parent.link if parent else None), NOT_STORED
        self._admissions.start(self._admit(request, link, first=not self._has_unstored))
        self._has_unstored = True

    async def _admit(self, request: Request, link: Link, *, first: bool) -> None:
        frontier = frontier_of(self._crawler)
        if first:
            await frontier.set_notes({UNSTORED_NOTE: "1"})
        if await frontier.add([link]) == [True]:
            link.refusal = None
            self._stats.inc_value("scheduler/enqueued")
            self._dispatcher.add_unleased(Lease(link, token=NOT_LEASED), request)
        else:
            self._drop(request)
        asyncio.get_running_loop().call_soon(self._engine.wake)

    def _wake_at(self, due: float | None) -> None:
        if due == self._timer_due:
            return
        if self._timer:
            self._timer.cancel()
        self._timer, self._timer_due = None, due
        if due is not None:
            wait = max(due - time.monotonic(), _TIMER_RESOLUTION)
            self._timer = asyncio.get_running_loop().call_later(wait, self._ring, context=Context())

    def _ring(self) -> None:
        self._timer = self._timer_due = None
        self._engine.wake()


def _link_for(request: Request, key: bytes, parent: Harvest | None, *, replaces: bool) -> Link:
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
