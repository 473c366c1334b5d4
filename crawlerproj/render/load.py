"""One page in a tab: answering its requests, and telling when it is finished."""

import asyncio
import json
import re
import time
from base64 import b64decode
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crawlerproj.core.domains import registered_domain
from crawlerproj.core.errors import UsageError
from crawlerproj.core.failures import FailureKind, FetchError, failure, http_error, timeout_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import hostname, without_fragment

if TYPE_CHECKING:
    from crawlerproj.render.browser import Tab

MOST_REQUESTS = 1000
_TICK_SECONDS = 0.05
_FEW_CHARACTERS = 30
"""A page with less text has next to none."""
_PATIENCE_SECONDS = 3.0
"""How long timers, animations and polls are waited for while the page does not grow."""
_ANSWERS_BEFORE_A_POLL = 5
_SECONDS_TO_ANSWER = 5.0
"""A page that gives no answer for its limit and this much more is spinning."""
_MOST_SLOWDOWN = 5
"""How many times a busy machine may stretch a page's limit."""
_DIGITS = re.compile(rb"\d+")


@dataclass(eq=False)
class PageRequest:
    """A request that a page makes."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    kind: str
    """As in the DevTools protocol: Document, Script, Stylesheet, XHR, Image and so on."""
    is_own: bool
    """Whether it goes to the page's own registered domain."""
    on_the_wire: asyncio.Event = field(default_factory=asyncio.Event)
    """Whoever sends it keeps this set while it is the server that takes the time."""


@dataclass
class Rendered:
    html: str
    moves_to: str | None
    """Where a script tried to go. The crawl goes there instead, by its own rules."""
    loaded: list[str]
    """The URLs that it got by GET."""
    cookies: list[str]
    """Those that its scripts set, as Set-Cookie lines."""


class Load:
    """Times here are the page's own, so that no page is cut short for a delay that is ours.

    They stand still while one of its requests is held back, and while its tab is slow to answer,
    as on a busy machine.
    """

    def __init__(
        self,
        page: Reply,
        fetch: Callable[[PageRequest], Awaitable[Reply | None]],
        check_run: Callable[[], None],
        timeout: float,
        wait_for: str | None,
    ) -> None:
        """`fetch` gives None for a request that it refuses. `check_run` raises to break off."""
        check_run()
        self._page, self._fetch, self._check_run = page, fetch, check_run
        self._timeout, self._wait_for = timeout, wait_for
        self._context = copy_context()
        self._has_begun = False
        self._moves_to: str | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests = 0
        self._loaded: set[str] = set()
        self._awaited: set[PageRequest] = set()
        self._answers: Counter[bytes] = Counter()
        """How often each request, but for its numbers, was answered since the page last grew."""
        self._has_polled = False
        self._error: FetchError | None = None
        self._seconds = self._progressed_at = 0.0
        self._asked_at: float | None = 0.0
        """Since when we have been waiting for the tab, by the real clock."""

    async def run(self, tab: "Tab") -> Rendered:
        """Return the finished page. Raises `FetchError` if the page is at fault."""
        self._tab = tab
        work = asyncio.create_task(self._load())
        try:
            await self._keep_time(work)
            return work.result()
        finally:
            for task in (tasks := [work, *self._tasks]):
                task.cancel()
            self._requests = MOST_REQUESTS
            await asyncio.gather(*tasks, return_exceptions=True)

    def on_request(self, event: dict[str, Any]) -> None:
        work = self._answer(event)
        self._tasks.add(task := asyncio.create_task(work, context=self._context.copy()))
        task.add_done_callback(self._tasks.discard)

    async def _keep_time(self, work: asyncio.Task[Rendered]) -> None:
        held = unanswered = in_all = 0.0
        while not work.done():
            before = time.monotonic()
            await asyncio.wait([work], timeout=_TICK_SECONDS)
            self._check_run()
            self._tab.check()
            passed = min(time.monotonic() - before, 1.0)  # We may have been suspended.
            if not all(request.on_the_wire.is_set() for request in self._awaited):
                self._tab.hold_timers(held := held + passed)
                continue
            if self._asked_at is None or before < self._asked_at + _TICK_SECONDS:
                self._seconds, unanswered = self._seconds + min(passed, 2 * _TICK_SECONDS), 0.0
            elif self._has_begun:
                unanswered += passed
            in_all += passed
            limit = self._timeout + _SECONDS_TO_ANSWER
            if unanswered > limit or in_all > _MOST_SLOWDOWN * limit:
                raise timeout_error(self._timeout)

    async def _load(self) -> Rendered:
        await self._tab.open(self._page.url)
        if self._wait_for and not await self._call("isSelector", self._wait_for):
            raise UsageError(f"wait_for={self._wait_for} is no CSS selector")
        await self._settle()
        html, cookies = await self._call("result")
        return Rendered(html, self._moves_to, sorted(self._loaded), cookies)

    async def _settle(self) -> None:
        """Return when the page is finished, or has content at its limit."""
        largest, busy_at = (0, 0), 0.0
        while not self._moves_to:
            seen = await self._call("look", self._wait_for, not self._awaited)
            now, size = self._seconds, (seen["characters"], seen["nodes"])
            has_text, is_due = size[0] >= _FEW_CHARACTERS, now >= self._timeout
            is_wanted = seen["matches"] or not self._wait_for
            if (grown := (max(size[0], largest[0]), max(size[1], largest[1]))) != largest:
                self._answers.clear()
            if grown != largest or seen["hasScrolled"] or (self._awaited and not seen["matches"]):
                largest, self._progressed_at = grown, now
            if seen["isBusy"] or self._tasks or self._tab.is_busy:
                busy_at = now
            # Some work cannot be seen, such as compiling. It takes longer on a busy machine.
            quiet = min(max(0.1, busy_at / 4), 1.0) if has_text else 1.0
            is_quiet = now - max(busy_at, self._progressed_at) >= quiet
            is_waiting = not is_quiet and (self._tasks or self._has_polled)
            is_bare = not (has_text or seen["matches"])
            if is_due and not is_wanted:
                detail = f"{timeout_error(self._timeout)}: nothing matches {self._wait_for}"
                raise FetchError(detail, retryable=True)
            if is_due and is_bare and is_waiting:
                raise timeout_error(self._timeout)
            patience = _PATIENCE_SECONDS * (3 if is_bare else 1)
            is_stale = now - self._progressed_at >= patience and not (is_bare and is_waiting)
            if is_wanted and (is_due or is_quiet or is_stale):
                if is_bare and self._error:
                    raise self._error
                return
            await asyncio.sleep(0 if seen["hasScrolled"] else min(max(0.1, now / 20), 0.5))

    async def _call(self, name: str, *arguments: object) -> Any:
        self._asked_at = time.monotonic()
        answer = await self._tab.call(f"{name}(...{json.dumps(arguments)})")
        self._asked_at = None
        if thrown := answer.get("exceptionDetails"):
            detail = answer["result"].get("description", thrown["text"]).partition("\n")[0]
            raise failure(
                FailureKind.PARSE, f"in the browser: {detail:.200}", status=self._page.status
            )
        return answer["result"].get("value")

    async def _answer(self, event: dict[str, Any]) -> None:
        asked, kind, reply = event["request"], event["resourceType"], None
        is_top = kind == "Document" and event["frameId"] == self._tab.frame_id
        if is_top and not self._has_begun:
            self._has_begun, reply = True, self._page
        elif is_top and asked["method"] == "GET":
            self._moves_to = asked["url"] + asked.get("urlFragment", "")
        elif not is_top and self._requests < MOST_REQUESTS:
            self._requests += 1
            parts = (b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
            url, body = without_fragment(asked["url"]), b"".join(parts)
            is_own = registered_domain(hostname(url)) == registered_domain(hostname(self._page.url))
            request = PageRequest(asked["method"], url, asked["headers"], body, kind, is_own)
            reply = await self._get(request)
        await self._tab.answer(event["requestId"], reply)

    async def _get(self, request: PageRequest) -> Reply | None:
        likeness = _DIGITS.sub(b"", request.url.encode() + request.body)
        if self._answers[likeness] < _ANSWERS_BEFORE_A_POLL:
            self._awaited.add(request)
        else:
            self._has_polled = True
        reply = None
        try:
            reply = await self._fetch(request)
            if reply and request.method == "GET":
                self._loaded.add(request.url)
            if reply and (reply.status >= 500 or reply.status == 429):
                raise http_error(reply.status)
        except FetchError as error:
            if request.is_own:
                text = f"{error} ({request.url.partition('?')[0]})"
                self._error = FetchError(text, retryable=error.kind is FailureKind.TIMEOUT)
        finally:
            self._answers[likeness] += 1
            if request in self._awaited:
                self._awaited.remove(request)
                self._progressed_at = self._seconds
        return reply
