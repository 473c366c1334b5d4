"""An HTTP/1.1 client for asyncio that sends one request for each call, and never another.

A crawler must read what browsers read, cap idle sockets, and know when each request is sent.
Scrapy 2.19's handlers (Twisted, aiohttp) fail on long headers, keep idle sockets past the cap and
resend silently. httptools 0.9 and h11 0.16 refuse odd header names and lines without a colon.
"""

import asyncio
from collections.abc import Callable, Mapping
from functools import lru_cache

from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.core.urls import origin, request_target
from crawlerproj.http.access import Access
from crawlerproj.http.connection import Connection
from crawlerproj.http.dialer import Dialer, proxy_refusal
from crawlerproj.http.memory import Claim
from crawlerproj.http.pool import Pool
from crawlerproj.http.resolver import Lookup, Resolver, system_lookup
from crawlerproj.http.response import ResponseReader
from crawlerproj.http.route import Proxy, Route

_ROUTES_KEPT = 4096


class HttpClient:
    """Redirects, retries, cookies and decompression are the caller's.

    Callers never have more than `max_connections` calls of `fetch` in flight.
    """

    def __init__(
        self, access: Access, *, max_connections: int, lookup: Lookup = system_lookup
    ) -> None:
        self._pool = Pool(max_connections)
        self.resolver = Resolver(lookup)
        self.dialer = Dialer(access, self.resolver)
        self._route = lru_cache(_ROUTES_KEPT)(lambda site, proxy: Route(site, proxy))

    async def fetch(
        self,
        url: str,
        headers: Mapping[str, str],
        *,
        timeout: float,
        max_size: int,
        plan: Callable[[Reply], BodyPlan],
        before_send: Callable[[], None],
        method: str = "GET",
        body: bytes = b"",
        proxy: Proxy | None = None,
        guarded: bool = True,
        on_body: Callable[[bytes], bool] | None = None,
        on_address: Callable[[str], None] = lambda address: None,
        claim: Claim | None = None,
    ) -> Reply:
        """Fetch a URL that `core.urls` gave. It adds only Host, Content-Length and a proxy login.

        `plan` sees the head and decides about the body. `before_send` is called just before the
        request is written, so not at all if no connection can be made. If it raises, nothing is
        sent. `on_body` sees each piece of the body, and says whether to read on. Only a `guarded`
        request is kept from private addresses. `on_address` is told the server's address before
        connecting and before sending, unless a proxy hides it. It too may raise.

        Raises `FetchError`, or `CrawlerError` for a fault of this machine.
        """
        route = self._route(origin(url), proxy)
        request = route.request(method, request_target(url), headers, body)
        if idle := self._pool.take(route.pool_key):
            connection, deadline = idle, asyncio.get_running_loop().time() + timeout
        else:
            connection, deadline = await self._open(route, timeout, guarded, on_address)
        try:
            if connection.address:
                on_address(connection.address)
            before_send()
        except BaseException:
            self._pool.keep(connection)
            raise
        reader = ResponseReader(url, max_size, plan, on_body, bodiless=method == "HEAD")
        try:
            reply = await connection.exchange(request, reader, deadline, timeout, claim)
        except BaseException as error:
            connection.close()
            if isinstance(error, FetchError) and error.unanswered:
                # They have probably died the same way, and each would cost a retry.
                self._pool.drop_idle(route.pool_key)
            raise
        finally:
            if idle:
                route.note_reuse(answered=reader.started)
        if reader.reusable and route.keeps_alive:
            self._pool.keep(connection, reader.idle_timeout)
        else:
            connection.close()
        if reply.status == 407 and route.proxy:
            raise proxy_refusal(reply.status)
        return reply

    async def close(self) -> None:
        await self._pool.close()

    async def _open(
        self, route: Route, timeout: float, guarded: bool, on_address: Callable[[str], None]
    ) -> tuple[Connection, float]:
        """A new connection, and the deadline of the request that it is for."""
        addresses = await self.dialer.addresses(route, timeout, guarded=guarded)
        if route.proxy is None:
            on_address(addresses[0])
        await self._pool.reserve()
        deadline = asyncio.get_running_loop().time() + timeout
        try:
            connection = await self.dialer.open(route, addresses, deadline, timeout)
        except BaseException:
            self._pool.release()
            raise
        self._pool.add(route.pool_key, connection)
        return connection, deadline
