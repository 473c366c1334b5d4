"""How an answer compares with the good version that the job has of its URL."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urljoin

from scrapy import Request
from twisted.python.failure import Failure

from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import GONE_STATUSES, FailureKind, FetchError, failure
from crawlerproj.core.helpers.pool import HelperDied, HelperPool
from crawlerproj.core.reply import Reply
from crawlerproj.core.url_families import TOKEN, family_of, without_return_addresses
from crawlerproj.engine.draft import Result
from crawlerproj.engine.messages import fetch_error_of
from crawlerproj.frontier.model import Visit
from crawlerproj.http.pages import check_status
from crawlerproj.http.redirects import redirect_target
from crawlerproj.page.content import Content
from crawlerproj.page.identity import Identity
from crawlerproj.scope.actions import is_login
from crawlerproj.scope.session import TO_THE_LOGIN

_PERMANENT = (301, 308)


@dataclass(slots=True)
class Answer:
    """Two answers are alike if they agree in one of their `marks`."""

    marks: dict[str, str] = field(default_factory=dict)
    """Empty if it gives no cause for doubt."""
    marks_before: dict[str, str | None] = field(default_factory=dict)
    """The same measures of the good version, where they are known."""
    description: str = ""
    """What it would say of a site that gave it for every URL."""
    is_page: bool = False
    """Whether it is a success, and not an error or a redirect."""
    error: FetchError | None = None
    identity: Identity | None = None

    @property
    def is_gone(self) -> bool:
        return "gone" in self.marks

    def is_like(self, other: "Answer") -> bool:
        return not self.marks.items().isdisjoint(other.marks.items())


def failed(error: FetchError, url: str) -> Answer:
    """Return the answer of a URL that failed. Those that say nothing of the page are alike."""
    if error.status in GONE_STATUSES:
        return Answer({"gone": ""}, {"gone": url}, error.text, error=error)
    if error.kind is FailureKind.DISALLOWED:
        return Answer(
            {"robots": ""}, {"robots": url}, "it is now disallowed by robots.txt", error=error
        )
    return Answer({"failure": ""}, {"failure": url}, error.text, error=error)


def asks_for_login(reply: Reply) -> bool:
    """Say whether a response is a 401, a redirect to a login, or a page with a password field."""
    with suppress(FetchError):
        if target := redirect_target(reply):
            return is_login(target)
        outline = Content(reply).outline
        return reply.status == 401 or bool(outline and outline.asks_for_password)
    return False


@dataclass
class Comparer:
    helpers: HelperPool
    read_archived: Callable[[Capture], Reply]

    async def compare(
        self, url: str, result: Result, exchange: Exchange | None, good: Visit | None
    ) -> Answer:
        """Judge what the downloader gave. A retry, or a middleware's refusal, says nothing."""
        if isinstance(result, Failure):
            error = fetch_error_of(result.value)
            return failed(error, url) if error else Answer()
        if exchange is None or (isinstance(result, Request) and exchange.reply.status // 100 != 3):
            return Answer()
        exchange.content_hash = exchange.reply.body_hash()
        return await self.compare_reply(exchange.reply, exchange.content_hash, good)

    async def compare_reply(self, reply: Reply, body_hash: str, good: Visit | None) -> Answer:
        """Judge a response. This also fills in the identity of the `good` version, if need be."""
        try:
            check_status(reply)
            if target := redirect_target(reply):
                return _redirected(reply, target, good)
        except FetchError as error:
            return failed(error, reply.url)
        if good and (reply.status == 304 or body_hash == good.content_hash):
            known = Identity(good.digest, good.template) if good.digest and good.template else None
            return Answer(is_page=True, identity=known)
        identity = await self.identity_of(reply)
        if good and identity and not good.digest and good.capture and not good.location:
            await self._identify_archived(good, good.capture)
        if identity is None or (good and identity.digest == good.digest):
            return Answer(is_page=True, identity=identity)
        marks = {"hash": body_hash, **identity._asdict()}
        before = (good.content_hash, good.digest, good.template) if good else ()
        return Answer(
            marks,
            dict(zip(marks, before, strict=False)),
            "every URL gives the same page",
            is_page=True,
            identity=identity,
        )

    async def identity_of(self, reply: Reply) -> Identity | None:
        """Return None for a body that was not read, or cannot be."""
        with suppress(FetchError, HelperDied):
            if reply.truncated != "unspecified":
                await (content := Content(reply)).read_ahead(self.helpers, "identity")
                return content.identity
        return None

    async def _identify_archived(self, good: Visit, capture: Capture) -> None:
        """A first crawl leaves this until it is needed, as it costs more than parsing does."""
        with suppress(CrawlerError):  # A recrawl does not need the earlier files.
            reply = await asyncio.to_thread(self.read_archived, capture)
            good.digest, good.template = await self.identity_of(reply) or (None, None)


def _redirected(reply: Reply, target: str, good: Visit | None) -> Answer:
    place, before = _place_of(target), good and _place_of(good.location or "")
    if place == before:
        return Answer()
    if good and not before and is_login(target) and not is_login(reply.url):
        detail = f"{TO_THE_LOGIN} {place}"
        raise failure(FailureKind.BAD_REDIRECT, detail, status=reply.status)
    if reply.status in _PERMANENT:  # It has moved.
        return Answer()
    description = f"every URL redirects to {place}"
    return Answer({"target": place}, {"target": before or reply.url}, description)


def _place_of(target: str) -> str:
    """Return where a redirect leads, without what a login makes up for each visit."""
    if without_return_addresses(target) != target:
        return urljoin(target, family_of(target).partition("?")[0])
    return TOKEN.sub("*", target.partition("?")[0])
