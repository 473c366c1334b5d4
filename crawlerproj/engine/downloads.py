"""Every way into the downloader middlewares, with the memory that each download may take."""

import asyncio
from functools import partial
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from crawlerproj.core.errors import describe
from crawlerproj.core.failures import FetchError, connection_error
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import as_reply, fetch_error_of
from crawlerproj.engine.meta import BODY_PLAN, CLAIM, GUARDED, NOT_ARCHIVED
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.send import Sender
from crawlerproj.http.memory import BodyMemory, Claim
from crawlerproj.job.committer import Committer
from crawlerproj.job.stopper import Stopper
from crawlerproj.options import Options
from crawlerproj.politeness.backoff import backoff_delay
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Ticket, WithdrawnError
from crawlerproj.politeness.outages import OVERLOADED
from crawlerproj.politeness.robots import MAX_ROBOTS_BYTES

_AS_IT_COMES = (
    "dont_redirect",
    "dont_retry",
    "allow_offsite",
    "verbatim_url",
)
_OF_A_SESSION = ("cookiejar", "proxy", "dont_merge_cookies")
_OF_A_REQUEST = (b"Content-Type", b"Content-Length", b"If-None-Match", b"If-Modified-Since")


class Downloads:
    def __init__(
        self,
        crawler: Crawler,
        options: Options,
        sender: Sender,
        dispatcher: Dispatcher,
        committer: Committer,
        stopper: Stopper,
    ) -> None:
        self._crawler = crawler
        self._options = options
        self._sender = sender
        self._dispatcher = dispatcher
        self._committer = committer
        self._stopper = stopper
        memory, connections = options.download_memory, options.politeness.max_downloads
        self.memory = BodyMemory(memory, connections)
        self._side_memory = BodyMemory(memory // 4, max(1, connections // 4))
        """For downloads that skip the scheduler: a page may hold its memory while it awaits one."""
        self._tasks: set[asyncio.Task[Any]] = set()

    async def attempt(self, request: Request, ticket: Ticket | None) -> Response | Request:
        """Pass a request through the middlewares once. Only a leased request has a `ticket`."""
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        self._sender.note_address(request)
        request.meta[CLAIM] = claim = Claim(self.memory if ticket else self._side_memory)
        try:
            send = partial(self._sender.send, ticket=ticket)
            return await engine_of(self._crawler).through_middlewares(request, send)
        finally:
            self._tasks.discard(task)
            request.meta.pop(CLAIM, None)
            if ticket and claim.size:  # The body lives on in its task, and then until it is stored.
                task.add_done_callback(lambda _: self._committer.when_stored(claim.release))
            else:
                claim.release()
            if ticket and self._dispatcher.arrived(ticket):
                self._dispatcher.room_made(ticket.host)

    async def download(self, request: Request) -> Response:
        """Download a request that skips the scheduler, such as a media pipeline's, to its end."""
        if draft := open_draft():
            draft.lacking_downloads += 1
        while True:
            try:
                result = await asyncio.create_task(self.attempt(request, None))
            except (WithdrawnError, asyncio.CancelledError):
                if (caller := asyncio.current_task()) and caller.cancelling():
                    raise
                self._stopper.broke_off_a_download = True
                raise IgnoreRequest("the run is stopping") from None
            finally:
                engine_of(self._crawler).wake()
            if isinstance(result, Response):
                if draft and result.status not in OVERLOADED:
                    draft.lacking_downloads -= 1
                return result
            await asyncio.sleep(wait_before(result, request, self._options))
            request = result

    async def download_once(
        self, url: str, *, guarded: bool, as_page: bool = False, like: Request | None = None
    ) -> Reply:
        """Send one small request of our own, for robots.txt or as a probe. Raises `FetchError`.

        Only a request `as_page` is subject to robots.txt.
        It takes the headers and the session of one that it is `like`.
        """
        meta: dict[str, Any] = dict.fromkeys((*_AS_IT_COMES, NOT_ARCHIVED), True)
        meta |= {name: like.meta[name] for name in _OF_A_SESSION if like and name in like.meta}
        headers = {k: v for k, v in like.headers.items() if k not in _OF_A_REQUEST} if like else {}
        meta["dont_obey_robotstxt"] = not as_page
        meta |= {GUARDED: guarded, BODY_PLAN: BodyPlan.AS_MUCH_AS_FITS.value}
        if self._sender.transport_for(url) is not self._sender.other_handlers:
            meta["download_maxsize"] = MAX_ROBOTS_BYTES  # Other handlers fail where ours truncates.
        try:
            return as_reply(
                await self.download(Request(url, NO_CALLBACK, headers=headers, meta=meta))
            )
        except Exception as error:
            if meaning := fetch_error_of(error):
                if meaning is error:
                    raise
                raise meaning from error
            if isinstance(error, IgnoreRequest):  # As in Scrapy, that is a missing file.
                return Reply(url, 404, [])
            raise connection_error(describe(error), retryable=False) from error

    def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()


def wait_before(replacement: Request, request: Request, options: Options) -> float:
    """Return the backoff for the request that a middleware gave for another, if it is a retry."""
    retries = replacement.meta.get("retry_times", 0)
    is_retry = retries > request.meta.get("retry_times", 0)
    return backoff_delay(retries - 1, options.retry_base_delay) if is_retry else 0.0


def retry_of(request: Request, error: FetchError, crawler: Crawler, retries: int) -> Request | None:
    """Return the request with which to try again, or None if the error is final."""
    meta = request.meta
    if not error.retryable or meta.get("dont_retry"):
        return None
    assert crawler.spider is not None
    return get_retry_request(
        request,
        spider=crawler.spider,
        reason=error.text if error.status else str(error.kind),
        max_retry_times=meta.get("max_retry_times", retries),
        give_up_log_level="DEBUG",  # The row says so.
    )
