"""Turning the end of a request into the one outcome that the job stores for it."""

import asyncio
import secrets
from dataclasses import replace

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.archive.writer import Exchange
from crawlerproj.core.errors import describe
from crawlerproj.core.failures import FailureKind, http_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import timestamp
from crawlerproj.engine.harvest import Harvest
from crawlerproj.engine.messages import as_reply, fetch_error_of
from crawlerproj.engine.meta import DURATION
from crawlerproj.engine.parts import (
    committer_of,
    dispatcher_of,
    ending_of,
    options_of,
    per_crawler,
    plan_of,
)
from crawlerproj.engine.stored_items import StoredItem, put_items
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import NOT_LEASED, Lease, Link, Outcome, Purpose, Visit
from crawlerproj.job.committer import Finished
from crawlerproj.job.tally import change_between
from crawlerproj.job.unstored import child_of
from crawlerproj.politeness.backoff import backoff_delay
from crawlerproj.politeness.host import Ticket

SKIPPED_FAILURES = {
    FailureKind.DISALLOWED: "disallowed by robots.txt",
    FailureKind.PRIVATE_ADDRESS: "on a private address",
}
"""A request that fails in one of these ways, and gives no item, ends as a skip."""
_NOT_ARCHIVED = (Purpose.SITEMAP, Purpose.OUTSIDE)


class Completion:
    """Every ticket that the scheduler hands out ends in `finish`, `give_up` or `skip`."""

    def __init__(self, crawler: Crawler) -> None:
        self.pages = 0
        """URLs that this run has finished as succeeded or failed."""
        self._dispatcher = dispatcher_of(crawler)
        self._committer = committer_of(crawler)
        self._ending = ending_of(crawler)
        self._plan = plan_of(crawler)
        self._retry_base_delay = options_of(crawler).retry_base_delay
        self._archiving = options_of(crawler).archiving
        self._storing = True

    def is_unchanged(self, lease: Lease, result: object) -> bool:
        """A 304 on a recrawl keeps the earlier items, and its follow-ups are in the job already."""
        is_304 = isinstance(result, Response) and result.status == 304
        return is_304 and lease.previous is not None and lease.previous.error is None

    def finish(self, ticket: Ticket, harvest: Harvest, result: object) -> None:
        if not self._storing or (self._ending.error and (harvest.error or not harvest.items)):
            self.give_up(ticket, harvest)
            return
        harvest.open = False
        self._submit_follow_ups(harvest)
        if harvest.retries:
            self._retry(ticket, harvest)
            return
        finished = self._finished(ticket.lease, harvest, result)
        visit = finished.outcome.visit
        self.pages += bool(visit and visit.change)
        self._committer.submit(finished)
        self._dispatcher.finish(ticket, fetched=visit is not None)

    def give_up(self, ticket: Ticket, harvest: Harvest) -> None:
        """Its link stays queued in the job."""
        harvest.open = False
        self._dispatcher.finish(ticket, fetched=False)

    def skip(self, ticket: Ticket, reason: str) -> None:
        self._committer.submit(Finished(Outcome(ticket.lease, None, reason)))
        self._dispatcher.finish(ticket, fetched=False)

    def stop_storing(self) -> None:
        self._storing = False

    async def send_follow_ups_ahead(self, harvest: Harvest | None) -> None:
        """For a callback that yields very many: they need not all wait in memory for its end."""
        if harvest:
            self._submit_follow_ups(harvest)
        await self._committer.store_ahead()
        await asyncio.sleep(0)

    def store_loose_item(self, item: StoredItem, place_in_start: int | None) -> None:
        """An item of no request. Those of `start()` are keyed by position, as it runs each time."""
        key = digest(f"start item {place_in_start}" if place_in_start else secrets.token_hex())
        link = Link(key, "about:item", "", purpose=Purpose.REQUEST, request=child_of(None))
        visit = Visit(self._dispatcher.roster.run, timestamp(), None, None, 0, change="new")
        put_items(visit, [item])
        self._committer.submit(Finished(Outcome(Lease(link, token=NOT_LEASED), visit)))

    def _submit_follow_ups(self, harvest: Harvest) -> None:
        for batch in harvest.batches:
            if batch.links:
                self._committer.submit_links(batch.links)
            if batch.redirect:
                harvest.redirect = batch.redirect
                harvest.follow_ups.append(batch.redirect)
            batch.links, batch.redirect = (), None
        if follow_ups := harvest.follow_ups:
            harvest.follow_ups = []
            self._committer.submit_links(follow_ups)
            for link in follow_ups:
                self._dispatcher.expect(link)

    def _retry(self, ticket: Ticket, harvest: Harvest) -> None:
        """The lease goes on, so the wait takes no download slot, and a crash starts it over."""
        assert harvest.request is not None and harvest.replacement is not None
        ticket.request = harvest.replacement
        retries = harvest.replacement.meta.get("retry_times", 0)
        backs_off = retries > harvest.request.meta.get("retry_times", 0)
        wait = backoff_delay(retries - 1, self._retry_base_delay) if backs_off else 0.0
        self._dispatcher.put_back(ticket, wait)

    def _finished(self, lease: Lease, harvest: Harvest, result: object) -> Finished:
        if isinstance(result, Failure) and not harvest.items and (why := _skip_reason(result)):
            return Finished(Outcome(lease, None, why))
        # A middleware, or the HTTP cache, may have answered in the server's place.
        reply = harvest.reply or (as_reply(result) if isinstance(result, Response) else None)
        previous, skip_reason = lease.previous, None
        archived = self._archiving and lease.link.host and lease.link.purpose not in _NOT_ARCHIVED
        if unchanged := self.is_unchanged(lease, result):
            assert previous is not None
            visit = replace(previous, run=self._dispatcher.roster.run, fetched_at=timestamp())
        else:
            visit = self._visit(harvest, result, reply)
            if reply and (previous or not archived):  # Otherwise the archive's helpers hash it.
                visit.content_hash = reply.body_hash()
            if harvest.row and not harvest.items and not harvest.error:
                skip_reason = f"dropped by a {'pipeline' if harvest.dropped else 'middleware'}"
            moved_on = harvest.redirect or harvest.replacement
            gave_result = not (moved_on or self._plan.is_side_file(lease.link))
            visit.is_empty_result = gave_result and not (harvest.items or skip_reason)
            if skip_reason or lease.link.is_sitemap:
                visit.etag = visit.last_modified = None
        if visit.rows or visit.is_empty_result:
            visit.change = change_between(previous, visit)
        finished = Finished(Outcome(lease, visit, skip_reason))
        if reply and archived:
            assert harvest.request is not None
            secret = self._plan.secret_headers
            sent = harvest.sent_headers.items()
            finished.exchange = Exchange(
                reply,
                {name: value for name, value in sent if name.lower() not in secret},
                visit.fetched_at,
                visit.content_hash or "",
                visit.capture if unchanged else None,
                method=harvest.request.method,
            )
        return finished

    def _visit(self, harvest: Harvest, result: object, reply: Reply | None) -> Visit:
        assert harvest.request is not None
        run = self._dispatcher.roster.run
        if row := harvest.row:
            visit = Visit(run, row.fetched_at, row.status, row.error, row.duration_ms)
        else:
            answer = result if isinstance(result, Response) else reply
            status = answer.status if answer else None
            duration_ms = harvest.request.meta.get(DURATION, 0)
            visit = Visit(run, timestamp(), status, _error_text(result), duration_ms)
        visit.error = visit.error or harvest.error
        put_items(visit, harvest.items)
        if harvest.redirect:
            visit.location, visit.next_key = harvest.redirect.url, harvest.redirect.key.hex()
        for batch in harvest.batches:
            visit.listed = batch.listed or visit.listed
            visit.never_changing = batch.never_changing or visit.never_changing
        if reply:
            visit.content_type = reply.content_type
            if visit.error is None and 200 <= reply.status < 300:
                visit.etag = reply.header("etag")
                visit.last_modified = reply.header("last-modified")
        return visit


@per_crawler
def completion_of(crawler: Crawler) -> Completion:
    return Completion(crawler)


def _skip_reason(failure: Failure) -> str | None:
    if error := fetch_error_of(failure.value):
        return SKIPPED_FAILURES.get(error.kind) if error.kind else None
    if isinstance(failure.value, IgnoreRequest):
        return str(failure.value) or "ignored by a middleware"
    return None


def _error_text(result: object) -> str | None:
    if isinstance(result, Failure) and result.value is not None:
        error = fetch_error_of(result.value)
        return error.text if error else describe(result.value)
    if isinstance(result, Response) and result.status >= 400:
        return http_error(result.status).text
    return None
