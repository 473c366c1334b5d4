"""Our HTTP client as a transport, and as the download handler of the built-in spiders."""

import asyncio
import time
from functools import lru_cache
from ipaddress import ip_address
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure

from crawlerproj.core.failures import FailureKind, FetchError
from crawlerproj.core.reply import BodyPlan, Reply, plan_body
from crawlerproj.engine.messages import TRUNCATION_FLAGS, as_headers, sent_headers, url_of
from crawlerproj.engine.meta import BODY_PLAN, CLAIM, GUARDED
from crawlerproj.engine.scrapy_internals import send_signal
from crawlerproj.engine.transport import Transport
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.http.memory import LEAST_UNCOUNTED, Claim
from crawlerproj.http.route import Proxy
from crawlerproj.politeness.clock import MadeWayError, NotNowError, Turn
from crawlerproj.politeness.silence import TRICKLE_BYTES

_LONG_PAUSE_SECONDS = 1.0
"""A server that hangs up after we stopped reading for longer than this is not to blame."""
_ip_address = lru_cache(maxsize=1024)(ip_address)


class HttpHandler(Transport):
    """Like Scrapy's, it leaves the body in its content coding. Its failures are `FetchError`s."""

    lazy = False

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._options = run.options
        self._access = run.access
        self._client = run.client
        self._memory = run.downloads.memory
        self._reads_environment = crawler.settings.getbool("HTTPPROXY_ENABLED")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, run_of(crawler))

    async def download_request(self, request: Request) -> Response:
        """Serve a component that calls the handler itself, and so has no turn."""
        response, _ = await self._fetch(request, None)
        return response

    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        claim: Claim = request.meta.get(CLAIM) or Claim(self._memory)
        try:
            async with asyncio.timeout(None) as turn.attempt.interrupt:
                response, reply = await self._fetch(request, turn)
        except TimeoutError:
            claim.release()
            raise MadeWayError from None
        except FetchError as error:
            claim.release()
            kept_waiting, claim.waited = claim.waited > _LONG_PAUSE_SECONDS, 0.0
            if kept_waiting and error.kind is FailureKind.CONNECTION and request.method == "GET":
                raise NotNowError from None
            raise
        if claim.size and not reply.header("content-encoding"):
            claim.settle(len(reply.body))
        return response, reply

    async def close(self) -> None:
        await self._client.close()

    async def _fetch(self, request: Request, turn: Turn | None) -> tuple[Response, Reply]:
        url, meta, headers = url_of(request), request.meta, sent_headers(request)
        proxy_authorization = headers.pop("Proxy-Authorization", None)
        proxy = meta.get("proxy", self._reads_environment and self._access.proxy_for(url))
        watcher = _Watcher(self._crawler, request, turn, self._options.archiving)
        reply = await self._client.fetch(
            url,
            headers,
            method=request.method,
            body=request.body,
            proxy=Proxy(proxy, proxy_authorization) if proxy else None,
            guarded=meta.get(GUARDED, False),
            timeout=float(meta.get("download_timeout") or self._options.timeout),
            max_size=meta.get("download_maxsize") or self._options.max_size,
            before_send=watcher.sending,
            plan=watcher.head_came,
            on_body=watcher.bytes_came,
            on_address=watcher.goes_to,
            claim=meta.get(CLAIM),
        )
        return watcher.response(reply), reply


class _Watcher:
    """Follows one download, and sends Scrapy's signals for it."""

    def __init__(
        self, crawler: Crawler, request: Request, turn: Turn | None, archiving: bool
    ) -> None:
        self._crawler = crawler
        self._request = request
        self._turn = turn
        self._archiving = archiving
        self._stopped: StopDownload | None = None

    def goes_to(self, address: str) -> None:
        if self._turn:
            self._turn.goes_to(address)

    def sending(self) -> None:
        if self._turn:
            is_robots = self._request.url.endswith("/robots.txt")
            self._turn.send(is_robots=is_robots, may_repeat=self._request.method == "GET")
        self._sent_at = time.monotonic()

    def head_came(self, head: Reply) -> BodyPlan:
        meta = self._request.meta
        meta["download_latency"] = time.monotonic() - self._sent_at
        self._headers = as_headers(head.headers)
        length = head.header("content-length") or ""
        length_or_unknown = int(length) if length.isdecimal() and len(length) < 20 else None
        self._received = 0
        if self._turn and (length_or_unknown or 0) > LEAST_UNCOUNTED:
            self._turn.under_way()  # It may be we who keep it waiting, for memory.
        self._tell(signals.headers_received, headers=self._headers, body_length=length_or_unknown)
        if self._stopped:
            return BodyPlan.NONE
        plan = meta.get(BODY_PLAN, BodyPlan.WHOLE.value)
        return plan_body(head, archiving=self._archiving) if plan == "page" else BodyPlan(plan)

    def bytes_came(self, data: bytes) -> bool:
        self._received += len(data)
        if self._turn and self._received > TRICKLE_BYTES:
            self._turn.under_way()
        self._tell(signals.bytes_received, data=data)
        return self._stopped is None

    def response(self, reply: Reply) -> Response:
        url, headers = self._request.url, self._headers
        flags = [TRUNCATION_FLAGS[reply.truncated]] if reply.truncated else []
        response = responsetypes.from_args(headers, url, body=reply.body)(
            url,
            status=reply.status,
            body=reply.body,
            flags=[*flags, "download_stopped"] if self._stopped else flags,
            ip_address=_ip_address(reply.address) if reply.address else None,
            protocol=reply.version,
        )
        response.headers = headers  # The constructor would copy them one by one.
        if self._stopped and self._stopped.fail:
            self._stopped.response = response
            raise self._stopped
        return response

    def _tell(self, signal: object, **arguments: object) -> None:
        for _, result in send_signal(self._crawler, signal, request=self._request, **arguments):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                self._stopped = result.value
