"""The one function through which every request leaves, whoever made it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.archive.http_heads import HARMLESS_REQUEST_HEADERS
from crawlerproj.core.capture import Exchange
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FailureKind, FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import timestamp
from crawlerproj.engine.builds import FolderTransport, PreviewTransport
from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import (
    NEVER_CONNECTED,
    fetch_error_of,
    host_of,
    sent_headers,
    url_of,
)
from crawlerproj.engine.meta import (
    ADDRESS,
    DURATION,
    GUARDED,
    NOT_ARCHIVED,
    ON_THE_WIRE,
    PAGE_NEEDS,
)
from crawlerproj.engine.scrapy_internals import engine_of, send_signal
from crawlerproj.engine.transport import Transport
from crawlerproj.http.access import Access
from crawlerproj.http.dialer import Dialer
from crawlerproj.http.resolver import LookupFailedError
from crawlerproj.job.committer import Committer, size_of
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import Stopper
from crawlerproj.options import Options
from crawlerproj.politeness.clock import HostClocks, MadeWayError, NotNowError, Turn
from crawlerproj.politeness.host import Ticket, WithdrawnError
from crawlerproj.politeness.outages import Outages
from crawlerproj.politeness.resolver_outages import ResolverOutages

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")
_SIDE_BYTES_IN_A_DRAFT = 16 * 1024 * 1024
_HURRY = 3
"""An audit gives another site's host this many times less to answer, and only one try."""


@dataclass(kw_only=True)
class Sender:
    """It stands between the middlewares and the handler, so its rules hold for any of either."""

    crawler: Crawler
    options: Options
    spec: JobSpec
    dialer: Dialer
    clocks: HostClocks
    other_handlers: Transport
    archive: Transport | None
    """It takes the place of every server, in an offline run."""
    outages: Outages
    resolver_outages: ResolverOutages
    access: Access
    committer: Committer
    stopper: Stopper
    _waiting: set[asyncio.Task[Any] | None] = field(default_factory=set)
    """The tasks of the leased requests that wait for a host's clock, or for the resolver."""
    _warned_of_slots: bool = False

    async def send(self, request: Request, ticket: Ticket | None) -> Response:
        """Apply the guard on addresses, wait at the host's clock, send, and record the exchange."""
        host, transport = host_of(request), self.transport_for(request.url)
        self._name_slot(request, host)
        if is_hurried := self.spec.is_audit and self._is_elsewhere(request.url, host):
            request.meta["download_timeout"] = self.options.timeout / _HURRY
        tell = partial(send_signal, self.crawler)
        tell(signals.request_reached_downloader, request=request)
        try:
            if request.meta.get(GUARDED) and transport is self.other_handlers:
                # Our own client applies this to the very address that it connects to.
                await self.dialer.refuse_if_private(host, self.options.timeout)
            response, reply = await self._exchange_in_turn(transport, host, request, ticket)
            self._record(request, reply, is_side=ticket is None)
            tell(signals.response_downloaded, response=response, request=request)
        except FetchError as error:
            error.retryable &= not (is_hurried and error.kind is FailureKind.TIMEOUT)
            raise
        finally:
            tell(signals.request_left_downloader, request=request)
        return response

    def note_address(self, request: Request) -> None:
        """Tell the middlewares where the request will go, if that is a preview server."""
        if build := self.spec.scope.build:
            request.meta[ADDRESS] = build.preview_url(url_of(request))

    def transport_for(self, url: str) -> Transport:
        if self.archive and not url.startswith(("data:", "file:")):
            return self.archive
        build = self.spec.scope.build
        if build and build.is_in_folder(url):
            return self._folder
        address = build.preview_url(url) if build else None
        handler = engine_of(self.crawler).handler_for(address or url)
        network = handler if isinstance(handler, Transport) else self.other_handlers
        if build and address:
            return PreviewTransport(build, address, network, self.options.max_size)
        return network

    def _is_elsewhere(self, url: str, host: str) -> bool:
        if build := self.spec.scope.build:
            return not (build.is_in_folder(url) or build.preview_url(url))
        return not self.spec.scope.covers_host(host, host)

    @cached_property
    def _folder(self) -> Transport:
        assert self.spec.scope.build is not None
        renders = "render" in self.spec.extras
        return FolderTransport(self.spec.scope.build, self.options.max_size, keeps_queries=renders)

    def withdraw_waiting(self) -> None:
        """Spare a run that is ending the wait for the turn of a request that can stay queued."""
        for task in filter(None, self._waiting):
            task.cancel()

    async def _exchange_in_turn(
        self, transport: Transport, host: str, request: Request, ticket: Ticket | None
    ) -> tuple[Response, Reply]:
        """Take turns at the host's clock until one of them gets the request out."""
        made_way = False
        while True:
            wait = partial(self.clocks.wait_for_turn, host, ticket, made_way=made_way)
            turn = await self._unless_stopping(ticket, wait)
            try:
                return await self._exchange(transport, request, turn)
            except NotNowError as why:
                made_way = made_way or isinstance(why, MadeWayError)
                continue
            except LookupFailedError as error:
                failure = error
            except CrawlerError as fault_of_this_machine:
                self.stopper.fail(fault_of_this_machine)
                raise WithdrawnError from None
            finally:
                turn.end()
            explains = partial(self.resolver_outages.explains, failure.name)
            if not await self._unless_stopping(ticket, explains):
                raise failure

    async def _exchange(
        self, transport: Transport, request: Request, turn: Turn
    ) -> tuple[Response, Reply]:
        """Call the transport, and tell the host's clock and health what came of it."""
        started = time.monotonic()
        if on_the_wire := request.meta.get(ON_THE_WIRE):
            on_the_wire.set()
        try:
            response, reply = await transport.exchange(request, turn)
        except Exception as error:
            self._note_failure(turn, error)
            raise
        finally:
            request.meta[DURATION] = round((time.monotonic() - started) * 1000)
            if on_the_wire:
                on_the_wire.clear()
        self.outages.note_answer(turn.host, reply, may_repeat=request.method == "GET")
        turn.answered(reply, request.meta.get("download_latency") or time.monotonic() - started)
        return response, reply

    def _note_failure(self, turn: Turn, error: Exception) -> None:
        if meaning := fetch_error_of(error):
            was_sent = turn.sent_at is not None and not isinstance(error, NEVER_CONNECTED)
            if meaning.unanswered:
                self.outages.health_of(turn.host).accepts_connections = was_sent
            if meaning.unanswered and not was_sent:
                turn.start_gap()  # The server may have seen the attempt.
            elif meaning.kind is FailureKind.TIMEOUT:
                turn.timed_out()

    def _record(self, request: Request, reply: Reply, *, is_side: bool) -> None:
        """Put the exchange in the draft of the request on whose behalf it was made."""
        archiving = self.options.archiving
        if is_side and not (archiving and host_of(request) and NOT_ARCHIVED not in request.meta):
            return
        sent = sent_headers(request).items() if archiving else ()
        kept = HARMLESS_REQUEST_HEADERS - set(map(str.lower, self.access.granted_to(reply.url)))
        headers = {name: value for name, value in sent if name.lower() in kept}
        exchange = Exchange(reply, headers, "", "", None, request.method, request.body, is_side)
        if (draft := open_draft()) and not is_side:
            draft.exchange = exchange  # It will have its visit's time.
            return
        exchange.fetched_at = timestamp()
        if PAGE_NEEDS in request.meta:
            draft = None  # Other pages may use it, whatever becomes of this one.
        if draft and size_of([exchange, *draft.side_exchanges]) <= _SIDE_BYTES_IN_A_DRAFT:
            draft.side_exchanges.append(exchange)
        else:
            self.committer.submit_exchanges([exchange])

    async def _unless_stopping(
        self, ticket: Ticket | None, wait: Callable[[], Awaitable[_Result]]
    ) -> _Result:
        if ticket is None:
            return await wait()
        if self.stopper.reason:
            raise WithdrawnError
        self._waiting.add(task := asyncio.current_task())
        try:
            return await wait()
        finally:
            self._waiting.remove(task)

    def _name_slot(self, request: Request, host: str) -> None:
        slot = request.meta["download_slot"] = request.meta.get("download_slot") or host
        if slot != host and not self._warned_of_slots and "redirect_urls" not in request.meta:
            self._warned_of_slots = True
            logger.warning('meta["download_slot"] is overruled: requests are paced by hostname')
