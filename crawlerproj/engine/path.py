"""A request's whole life. Read `RequestPath.follow` first."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.core.capture import Exchange
from crawlerproj.engine.downloads import Downloads
from crawlerproj.engine.draft import Draft, Result, current_draft, is_unchanged, outcome_of
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.leases import Leases
from crawlerproj.engine.login import Login
from crawlerproj.engine.messages import as_reply
from crawlerproj.engine.orders import OrderFollower
from crawlerproj.engine.scheduler import FrontierScheduler
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.site_watch import SiteWatch
from crawlerproj.engine.state import StoredState
from crawlerproj.frontier.model import Lease, Outcome, Purpose
from crawlerproj.items import Links
from crawlerproj.job.committer import Committer
from crawlerproj.job.stopper import Stopper
from crawlerproj.options import Options
from crawlerproj.politeness.host import Ticket, WithdrawnError
from crawlerproj.politeness.roster import Roster
from crawlerproj.scope.filters import OFFSITE
from crawlerproj.scope.scopes import Scope

if TYPE_CHECKING:
    from crawlerproj.engine.rendering import Renderer

_OUTPUTS_BETWEEN_BREAKS = 500


@dataclass(kw_only=True)
class RequestPath:
    crawler: Crawler
    options: Options
    scope: Scope
    orders: OrderFollower
    roster: Roster
    leases: Leases
    downloads: Downloads
    renderer: "Renderer | None"
    watch: SiteWatch
    scheduler: FrontierScheduler
    job: JobRun
    state: StoredState
    login: Login | None
    committer: Committer
    stopper: Stopper

    async def follow(self, ticket: Ticket, request: Request) -> None:
        """Take a request that `Leases.take` gave through every step, in a task of its own.

        lease → admit → send → render → vet → callback → pipelines → outcome → commit → deliver

        Its link waits in the frontier until the commit, so to lose nothing, a run that stops has
        only to leave it there.
        """
        lease = ticket.lease
        current_draft.set(draft := Draft(lease.link, request, lease.previous))
        try:
            refusal = await self._admit(lease)
            result = refusal or await self._send(request, ticket, draft)
            if self.renderer:
                result = await self.renderer.render(lease, draft, request, result)
            result = await self.watch.vet(ticket, draft, result)
            async with self.state.changing():
                outputs = self._callback(lease, draft, request, result)
                await self._pipelines(outputs, draft, request, result)
                await self.watch.vet_outputs(ticket, draft)
                outcome = await self._outcome(ticket, draft, result)
                self._commit(ticket, draft, request, outcome)
        except (WithdrawnError, asyncio.CancelledError):
            self.leases.leave_queued(ticket)
        finally:
            # A connection that was opened for the request keeps this context alive.
            draft.is_open, draft.exchange, draft.side_exchanges = False, None, []

    async def _admit(self, lease: Lease) -> Failure | None:
        """Refuse a link for what has changed since it was queued: the rules, an order, a trap."""
        link, is_revisit = lease.link, lease.previous is not None
        why = await self.scope.refusal_at_turn(link, is_revisit=is_revisit)
        if why == OFFSITE:  # That rule is `OffsiteMiddleware`'s.
            return None
        why = why or self.orders.refusal(link.url)
        return Failure(IgnoreRequest(why)) if why else None  # type: ignore[no-untyped-call]

    async def _send(self, request: Request, ticket: Ticket, draft: Draft) -> Result:
        """Pass the request through the downloader middlewares, which end in `Sender.send`."""
        try:
            result = await self.downloads.attempt(request, ticket)
        except Exception:
            return Failure()  # type: ignore[no-untyped-call]
        if draft.exchange is None and isinstance(result, Response):
            # A middleware, or the HTTP cache, has answered in the server's place.
            draft.exchange = Exchange(as_reply(result), {}, "", "", method=request.method)
        return result

    async def _callback(
        self, lease: Lease, draft: Draft, request: Request, result: Result
    ) -> AsyncIterator[Any]:
        """Yield the items and requests that the result gives."""
        if isinstance(result, Request):  # A retry or a redirect, from a middleware.
            draft.replacement = result
            yield result
        elif not is_unchanged(lease, result):
            async for output in await engine_of(self.crawler).call_spider(request, result):
                yield output

    async def _pipelines(
        self, outputs: AsyncIterator[Any], draft: Draft, request: Request, result: Result
    ) -> None:
        """Give items to the pipelines and requests to the scheduler. Both fill the draft."""
        engine, most = engine_of(self.crawler), self.options.concurrent_items
        running: set[asyncio.Task[None]] = set()
        count = 0
        with engine.scraping(request, result):
            try:
                async for output in outputs:
                    if isinstance(output, Request):
                        engine.crawl(output)
                    elif isinstance(output, Links):
                        draft.batches.append(output)
                    elif output is not None and most == 1:
                        await engine.through_pipelines(output, result)
                    elif output is not None:
                        running.add(asyncio.create_task(engine.through_pipelines(output, result)))
                    if len(running) >= most:
                        _, running = await asyncio.wait(running, return_when="FIRST_COMPLETED")
                    if (count := count + 1) % _OUTPUTS_BETWEEN_BREAKS == 0:
                        await self.scheduler.store_follow_ups_ahead(draft)
            except (WithdrawnError, asyncio.CancelledError, KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # A library's panic is no `Exception`.
                if not isinstance(error, CloseSpider):
                    draft.note_error("the callback", error)
                engine.report_spider_error(request, result)
            finally:
                if running:
                    await asyncio.wait(running)

    async def _outcome(self, ticket: Ticket, draft: Draft, result: Result) -> Outcome | Request:
        """Close the draft. Return what to store, or the request with which to try again."""
        await self.scheduler.wait_for_unstored_requests()
        stopper, lease = self.stopper, ticket.lease
        if stopper.broke_off_a_download or (stopper.error and (draft.error or not draft.items)):
            raise WithdrawnError  # Its fault may be the run's.
        if draft.lacking_downloads and ticket.host.gone and lease.link.purpose is Purpose.REQUEST:
            raise WithdrawnError  # Its items would lack their files for good.
        draft.is_open = False
        self.scheduler.submit_follow_ups(draft)
        if draft.is_retry and draft.replacement:
            return draft.replacement
        run = self.roster.run
        outcome = outcome_of(lease, draft, result, run=run, archiving=self.options.archiving)
        if lease.previous:
            outcome.visit = self.job.versions.after(lease.previous, outcome.visit, run)
        return outcome

    def _commit(
        self, ticket: Ticket, draft: Draft, request: Request, outcome: Outcome | Request
    ) -> None:
        """Have the outcome stored with the next batch, after its follow-ups and its exchanges.

        The committer delivers it once it is stored.
        """
        self.state.note_done(draft)
        if self.login and self.login.is_step(draft):
            self.state.holds_links = True  # Or after a crash they could go out ahead of the login.
        if isinstance(outcome, Request):
            self.leases.retry(ticket, request, outcome)
        else:
            self.committer.submit(outcome)
            self.watch.note_outcome(ticket.host, request, outcome)
            self.leases.finish(ticket, outcome)
