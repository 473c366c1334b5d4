"""Taking the next request whose host may be asked, and giving its ticket back."""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.engine.conditional import ask_only_if_changed
from crawlerproj.engine.downloads import wait_before
from crawlerproj.engine.login import Login
from crawlerproj.engine.meta import LINK
from crawlerproj.engine.robots import Robots
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.state import StoredState
from crawlerproj.engine.stored_requests import unpack_request
from crawlerproj.frontier.model import Outcome, Purpose
from crawlerproj.job.committer import Committer
from crawlerproj.job.stopper import PAGE_LIMIT, Stopper
from crawlerproj.options import Options
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Ticket

_TIMER_RESOLUTION = 0.001
_HOW_TO_GO_ON = ". Restore the old name, or begin a new round with --again (-s RECRAWL_AFTER=0)."


@dataclass(kw_only=True)
class Leases:
    """Invariant: each ticket from `take` comes back by `finish`, `retry` or `leave_queued`."""

    crawler: Crawler
    options: Options
    dispatcher: Dispatcher
    robots: Robots
    browser_is_full: Callable[[], bool]
    committer: Committer
    stopper: Stopper
    state: StoredState
    login: Login | None
    asks_only_if_changed: bool
    """Not for a user's spider, whose callbacks must run in each round."""
    _pages: int = 0
    """URLs that this run has finished as succeeded or failed."""
    _timer: asyncio.TimerHandle | None = None
    _timer_due: float | None = None

    def take(self) -> tuple[Ticket, Request] | None:
        """Return a request that may be sent now. If one is due later, wake the engine then."""
        if self.login and self.login.is_awaited:
            return None
        dispatcher = self.dispatcher
        while not (dispatcher.full or self._later_steps_are_behind() or self._at_page_limit()):
            ticket = dispatcher.pop()
            if ticket is None:
                self.wake_at(dispatcher.next_due())
                break
            if not self.robots.is_known(ticket):
                dispatcher.put_back(ticket)
            elif request := self._request_for(ticket):
                self.crawler.stats.inc_value("scheduler/dequeued")
                return ticket, request
        return None

    def finish(self, ticket: Ticket, outcome: Outcome) -> None:
        attempt = outcome.record.attempt
        self._pages += bool(attempt and attempt.is_result)
        self.dispatcher.finish(ticket, fetched=attempt is not None)

    def retry(self, ticket: Ticket, request: Request, again: Request) -> None:
        """Go on with the lease, so the wait takes no download slot and a crash starts it over."""
        ticket.request = again
        self.dispatcher.put_back(ticket, wait_before(again, request, self.options))

    def leave_queued(self, ticket: Ticket) -> None:
        self.dispatcher.finish(ticket, fetched=False)

    def wake_at(self, due: float | None) -> None:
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
        engine_of(self.crawler).wake()

    def _later_steps_are_behind(self) -> bool:
        callbacks = engine_of(self.crawler).callbacks_running
        return (
            self.committer.is_full(callbacks, self.dispatcher.free_slots) or self.browser_is_full()
        )

    def _at_page_limit(self) -> bool:
        limit, pages = self.options.page_limit, self._pages
        if 0 < limit <= pages:
            self.stopper.stop(PAGE_LIMIT)
        return bool(self.stopper.reason) or 0 < limit <= pages + self.dispatcher.unfinished

    def _request_for(self, ticket: Ticket) -> Request | None:
        link, spider = ticket.lease.link, self.crawler.spider
        assert spider is not None
        request: Request | None = ticket.request
        if request is None and self.login:
            request = self.login.renewed.pop(link.key, None)
        try:
            if request is None and (link.purpose is Purpose.REQUEST or link.request):
                request = unpack_request(link, spider, self.state.shared)
            elif request is None:
                built_in: Any = spider
                request = built_in.request_for_link(link)
        except Exception as error:
            cause = f"the stored request for {link.url} no longer fits the spider"
            self.stopper.fail(CrawlerError(f"{cause}: {describe(error)}{_HOW_TO_GO_ON}"), error)
            self.leave_queued(ticket)
            return None
        assert request is not None
        request.meta[LINK] = link
        if self.login:
            self.login.renew_tokens(request)
        previous, state = ticket.lease.previous, ticket.host.state
        if not state.good_page and previous and previous.is_success and request.method == "GET":
            state.good_page = link.url  # Older formats did not keep one.
        if self.asks_only_if_changed:
            ask_only_if_changed(request, previous, archiving=self.options.archiving)
        return request
