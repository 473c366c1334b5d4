"""With `render=1`, a file that several pages need is fetched once in a round."""

import asyncio
import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlerproj.archive.http_heads import HARMLESS_REQUEST_HEADERS
from crawlerproj.core.capture import Exchange
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin, route_of, without_fragment
from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import as_headers, as_reply, sent_headers
from crawlerproj.engine.meta import LINK, PAGE_NEEDS
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.codec import decode_capture
from crawlerproj.frontier.keys import digest, exchange_name
from crawlerproj.frontier.model import Purpose

_BYTES_IN_MEMORY = 16 * 1024 * 1024
_BYTES_AN_ENTRY = 4096
_USUAL_HEADERS = HARMLESS_REQUEST_HEADERS | {"cookie"}
_LASTING_STATUSES = (200, 203, 204, 301, 308, 404, 410)
_NOT_CACHED = {
    "file": re.compile(r"no-store"),
    "data": re.compile(r"no-store|no-cache|\bmax-age=0+\b"),
}


class SharedFilesMiddleware:
    """The latest files are kept in memory. The others are read from the archive."""

    def __init__(self, run: Run) -> None:
        self._job, self._values = run.job, run.values
        self._recent: OrderedDict[str, Reply] = OrderedDict()
        self._bytes = 0
        self._coming: dict[str, asyncio.Event] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (run := run_of(crawler)).renders:
            raise NotConfigured
        return cls(run)

    async def process_request(self, request: Request) -> Response | None:
        if not ((name := _name(request)) and (draft := open_draft())):
            return None
        if coming := self._coming.get(name):
            await coming.wait()  # Only once: if that answer may not be shared, all ask at once.
        elif name not in self._recent and (task := asyncio.current_task()):
            self._coming[name] = asyncio.Event()
            task.add_done_callback(lambda _: self._came(name))
            if archived := await self._archived(request):
                self._keep(name, archived)
        if (reply := self._recent.get(name)) is None:
            return None
        self._recent.move_to_end(name)
        if LINK in request.meta:
            draft.exchange = Exchange(replace(reply, url=request.url), {}, "", "")
        headers = as_headers(reply.headers_without("set-cookie"))
        return Response(request.url, reply.status, headers, reply.body, flags=["cached"])

    def process_response(self, request: Request, response: Response) -> Response:
        if name := _name(request):
            if _may_be_shared(reply := as_reply(response), _need(request)):
                self._keep(name, reply)
            self._came(name)
        return response

    async def _archived(self, request: Request) -> Reply | None:
        """Return this round's answer, unless more than the URL may have chosen it."""
        name = exchange_name("GET", without_fragment(request.url), b"")
        stored = (await self._values.get([name])).get(name)
        capture = decode_capture(stored) if stored else None
        is_plain = set(map(str.lower, sent_headers(request))) <= _USUAL_HEADERS
        if (need := _need(request)) == "data" and not is_plain:
            return None
        if capture is None or capture.fetched_at < self._job.versions.round.began_at:
            return None
        with suppress(CrawlerError):  # The file may be on another worker's machine.
            reply = await asyncio.to_thread(self._job.read_archived, capture)
            may_differ = _varies_by(reply) - {"accept-encoding"} or (
                need == "data" and reply.declares_html
            )
            if _may_be_shared(reply, need) and not may_differ:
                return reply
        return None

    def _came(self, name: str) -> None:
        if coming := self._coming.pop(name, None):
            coming.set()

    def _keep(self, name: str, reply: Reply) -> None:
        if self._recent.setdefault(name, reply) is reply:
            self._bytes += len(reply.body) + _BYTES_AN_ENTRY
        while self._bytes > _BYTES_IN_MEMORY and len(self._recent) > 1:
            self._bytes -= len(self._recent.popitem(last=False)[1].body) + _BYTES_AN_ENTRY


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
    is_whole = reply.status in _LASTING_STATUSES and not reply.truncated
    return (
        is_whole
        and _varies_by(reply).isdisjoint(("*", "referer"))
        and not _NOT_CACHED[need].search(rules.lower())
    )


def _varies_by(reply: Reply) -> set[str]:
    return set(",".join(reply.header_values("vary")).lower().replace(",", " ").split())
