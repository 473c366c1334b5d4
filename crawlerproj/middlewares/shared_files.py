"""With `render=1`, a file that several pages need is fetched once in a round."""

import asyncio
import re
from collections import OrderedDict
from dataclasses import replace
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlerproj.archive.records import warc_date
from crawlerproj.core.capture import Exchange
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import timestamp
from crawlerproj.core.urls import origin, route_of, without_fragment
from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import as_headers, as_reply, sent_headers
from crawlerproj.engine.meta import LINK, PAGE_NEEDS
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.codec import decode_capture
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import Purpose

_BYTES_IN_MEMORY = 16 * 1024 * 1024
_BYTES_AN_ENTRY = 4096
_LASTING_STATUSES = (200, 203, 204, 301, 308, 404, 410)
_NOT_CACHED = {
    "file": re.compile(r"no-store"),
    "data": re.compile(r"no-store|no-cache|\bmax-age=0+\b"),
}


class SharedFilesMiddleware:
    """The latest files are kept in memory. A named value says where each lies in the archive."""

    def __init__(self, run: Run) -> None:
        self._job, self._values = run.job, run.values
        self._recent: OrderedDict[str, Exchange] = OrderedDict()
        self._bytes = 0
        self._coming: dict[str, asyncio.Event] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if "render" not in (run := run_of(crawler)).spec.extras:
            raise NotConfigured
        return cls(run)

    async def process_request(self, request: Request) -> Response | None:
        if not ((name := _name(request)) and (draft := open_draft())):
            return None
        exchange = await self._find(name)
        if exchange is None:
            return None
        draft.side_exchanges.append(exchange)
        if LINK in request.meta:
            draft.exchange = replace(exchange, is_side=False, shared_as=None)
        reply = exchange.reply
        headers = as_headers([pair for pair in reply.headers if pair[0].lower() != "set-cookie"])
        return Response(request.url, reply.status, headers, reply.body, flags=["cached"])

    def process_response(self, request: Request, response: Response) -> Response:
        if not ((name := _name(request)) and (draft := open_draft())):
            return response
        reply = replace(as_reply(response), url=without_fragment(request.url))
        if "cached" not in response.flags and _may_be_shared(reply, _need(request)):
            recorded = (each for each in draft.side_exchanges if each.reply.url == reply.url)
            exchange = next((each for each in recorded if each.reply.body is reply.body), None)
            if exchange is None:
                exchange = Exchange(reply, {}, timestamp(), "", is_side=True)
                draft.side_exchanges.append(exchange)
            exchange.shared_as = name
            self._keep(name, exchange)
        self._came(name)
        return response

    async def _find(self, name: str) -> Exchange | None:
        """Return None if the caller must fetch it. Others then wait for that, but only once."""
        if coming := self._coming.get(name):
            await coming.wait()
        elif name not in self._recent and (task := asyncio.current_task()):
            self._coming[name] = asyncio.Event()
            task.add_done_callback(lambda _: self._came(name))
            if stored := (await self._values.get([name])).get(name):
                capture = decode_capture(stored)
                if capture.date >= warc_date(self._job.versions.round.began_at):
                    reply = await asyncio.to_thread(self._job.read_archived, capture)
                    self._keep(name, Exchange(reply, {}, "", "", is_side=True, capture=capture))
        if name in self._recent:
            self._recent.move_to_end(name)
        return self._recent.get(name)

    def _came(self, name: str) -> None:
        if coming := self._coming.pop(name, None):
            coming.set()

    def _keep(self, name: str, exchange: Exchange) -> None:
        if self._recent.setdefault(name, exchange) is exchange:
            self._bytes += len(exchange.reply.body) + _BYTES_AN_ENTRY
        while self._bytes > _BYTES_IN_MEMORY and len(self._recent) > 1:
            self._bytes -= len(self._recent.popitem(last=False)[1].reply.body) + _BYTES_AN_ENTRY


def _need(request: Request) -> str:
    """Return "file" or "data", or nothing for a request that is not shared."""
    link = request.meta.get(LINK)
    if link and (link.purpose is Purpose.ASSET or route_of(link.url)):
        return "file"
    return str(request.meta.get(PAGE_NEEDS, "")) if request.method == "GET" else ""


def _name(request: Request) -> str | None:
    """Requests with one name get one answer. A script's own headers may choose its data."""
    if not (need := _need(request)):
        return None
    headers = sent_headers(request)
    asked = [without_fragment(request.url), headers.get("Origin", origin(request.url))]
    if need == "data":
        asked += [f"{n}: {v}" for n, v in sorted(headers.items()) if n not in ("Referer", "Cookie")]
    return f"shared:{digest(repr(asked)).hex()}"


def _may_be_shared(reply: Reply, need: str) -> bool:
    rules = ",".join([*reply.header_values("cache-control"), *reply.header_values("pragma")])
    varies = re.search(r"\*|referer", ",".join(reply.header_values("vary")).lower())
    is_whole = reply.status in _LASTING_STATUSES and not reply.truncated
    return is_whole and not varies and not _NOT_CACHED[need].search(rules.lower())
