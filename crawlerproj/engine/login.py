"""Logging in again when a round is resumed, since its session may have expired in between."""

import asyncio
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.failures import http_error
from crawlerproj.core.secrecy import is_secret_name
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.core.urls import redact
from crawlerproj.engine.downloads import Downloads
from crawlerproj.engine.draft import Draft, current_draft
from crawlerproj.engine.messages import host_of
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import Link, Record, State
from crawlerproj.frontier.named_values import NamedValues

logger = logging.getLogger(__name__)

_NAME, _TOKENS = "spider.login", "spider.tokens"
_FIRST_REQUESTS = 200
"""A login is looked for among these, of a round."""
_START_SECONDS = 30.0
_PASSWORD = re.compile(rb"pass(w|phrase|code|\b)|pwd|client_?secret", re.IGNORECASE)
_LOGIN_URL = re.compile(
    r"(?<![a-z])((log|sign)[-_]?[io]n|o?auth(enticate|orize)?|sessions?|token)(?![a-z])", re.I
)
_SESSION_COOKIE = re.compile(r"sess|sid\b|auth|login|remember", re.IGNORECASE)


class _Step(NamedTuple):
    name: str
    """What stays the same from one login to the next. A form's token does not."""
    host: str
    parent: str | None
    logs_in: bool


@dataclass(kw_only=True, eq=False)
class Login:
    """Invariant: no stored request is sent before `start()` has had its say, and the requests that
    led to a login have been made anew and answered. What else their callbacks yield is in the job.
    """

    crawler: Crawler
    values: NamedValues
    downloads: Downloads
    find: Callable[[str, bytes], Record | None]
    tasks: BackgroundTasks
    is_awaited: bool = False
    is_replaying: bool = False
    renewed: dict[bytes, Request] = field(default_factory=dict)
    """By key, a request that takes the place of a step which still waits, with its old token."""
    _steps: dict[str, _Step] = field(default_factory=dict)
    """The round's first requests, by key in hex."""
    _to_repeat: dict[str, str] = field(default_factory=dict)
    """The keys of the steps, by name."""
    _roles: dict[str, str] = field(default_factory=dict)
    """By the digest of each token that the round has had, which login gave it for what."""
    _tokens: dict[str, bytes] = field(default_factory=dict)
    """This run's, by role."""
    _has_warned: bool = False
    _from_start: list[Request] = field(default_factory=list)
    _start_has_spoken: asyncio.Event = field(default_factory=asyncio.Event)

    async def begin(self, *, has_work: bool) -> None:
        """Hold the stored requests back, until the login is renewed."""
        stored = await self.values.get([_NAME, _TOKENS])
        steps, self._roles = (json.loads(stored.get(name, "{}")) for name in (_NAME, _TOKENS))
        self._steps = {key: _Step(*step) for key, step in steps.items()}
        for key, login in self._steps.items() if has_work else ():
            # A crash may have kept it from the job.
            is_stored = login.logs_in and self.find(login.host, bytes.fromhex(key))
            ancestor = key if is_stored else None
            while ancestor in self._steps and (step := self._steps[ancestor]):
                self._to_repeat.setdefault(step.name, ancestor)
                ancestor = step.parent
        self.is_awaited, self.is_replaying = True, bool(self._to_repeat)
        self.tasks.start(self._renew())

    def note_request(self, request: Request, link: Link, parent: Draft | None) -> None:
        """Note a request that the spider has made, be it new to the job or not."""
        if self.is_awaited and parent is None:
            if key := self._to_repeat.get(_name_of(request)):
                self._from_start.append(request.copy())
                if self._steps[key].logs_in and not self._has_failed(key):
                    link.key = bytes.fromhex(key)  # With a new timestamp it is still that request.
            if self._first_steps() <= set(map(_name_of, self._from_start)):
                self._start_has_spoken.set()
        if parent and parent.link:
            self._note_tokens(request, parent.link.key)
        if len(self._steps) >= _FIRST_REQUESTS:
            self._warn_if_late(request)
        elif link.key.hex() not in self._steps:
            source = parent.link.key.hex() if parent and parent.link else None
            self._note(link, _Step(_name_of(request), link.host, source, _posts_a_login(request)))

    def is_step(self, draft: Draft) -> bool:
        """Say whether this request logs in, as its cookie may show, or has made one that does."""
        link, exchange = draft.link, draft.exchange
        step = self._steps.get(link.key.hex()) if link else None
        if link and step and exchange and exchange.reply.header("set-cookie"):
            tells = _LOGIN_URL.search(link.url) or _PASSWORD.search(link.url.encode())
            if tells or exchange.method != "GET":
                self._note(link, step._replace(logs_in=True))
        key = link.key.hex() if link and step else None
        logins = ((own, each.parent) for own, each in self._steps.items() if each.logs_in)
        return key is not None and any(key in keys for keys in logins)

    def renew_tokens(self, request: Request) -> None:
        if not self._tokens:
            return
        for name, values in request.headers.items():
            request.headers[name] = list(map(self.current_token, values))
        for cookie, holder, key in _cookies_of(request):
            if (current := self.current_token(cookie)) != cookie:
                holder[key] = current.partition(b"=")[2].decode(errors="replace")

    def current_token(self, token: bytes) -> bytes:
        """Return what the login gives now for a header's value, or a cookie's `name=value`."""
        return self._tokens.get(self._roles.get(digest(token.hex()).hex(), ""), token)

    def note_end_of_start(self) -> None:
        self._start_has_spoken.set()

    def _note(self, link: Link, step: _Step) -> None:
        self._steps[link.key.hex()] = step
        self.values.set(_NAME, json.dumps(self._steps))

    def _note_tokens(self, request: Request, parent: bytes) -> None:
        """Note the secrets in a request that a login's callback has made."""
        step = self._steps.get(parent.hex())
        for name, token in _secrets_in(request) if step and step.logs_in else ():
            role = f"{parent.hex()} {host_of(request)} {name.hex()}"
            if role not in self._tokens:
                self._tokens[role], self._roles[digest(token.hex()).hex()] = token, role
                self.values.set(_TOKENS, json.dumps(self._roles))

    def _warn_if_late(self, request: Request) -> None:
        if self._has_warned or not _posts_a_login(request):
            return
        if _name_of(request) not in (step.name for step in self._steps.values()):
            self._has_warned = True
            logger.warning(
                "If %s is a login, a resumed run will not repeat it: make it one of a round's "
                "first %d requests",
                redact(request.url.partition("?")[0]),
                _FIRST_REQUESTS,
            )

    def _has_failed(self, key: str) -> bool:
        record = self.find(self._steps[key].host, bytes.fromhex(key))
        return bool(record and record.attempt and record.attempt.error)

    def _first_steps(self) -> set[str]:
        return {name for name, key in self._to_repeat.items() if not self._steps[key].parent}

    async def _renew(self) -> None:
        current_draft.set(None)
        with suppress(TimeoutError):  # It may be waiting for work from outside.
            await asyncio.wait_for(self._start_has_spoken.wait(), _START_SECONDS)
        requests = self._from_start
        while requests:
            request = requests.pop(0)
            if key := self._to_repeat.pop(_name_of(request), None):
                requests += await self._repeat(request, bytes.fromhex(key), self._steps[key].host)
        self.is_awaited = self.is_replaying = False
        engine_of(self.crawler).wake()

    async def _repeat(self, request: Request, key: bytes, host: str) -> list[Request]:
        """Send a step again, and return the next ones. Raises `CrawlerError` if it fails now."""
        record = self.find(host, key)
        if record and record.state is State.WAITING:
            self.renewed[key] = request
        if not (record and record.state is State.DONE and record.attempt) or record.attempt.error:
            return []
        try:
            response = await self.downloads.download(request)
            if response.status >= 400:
                raise http_error(response.status)
            outputs = await engine_of(self.crawler).call_spider(
                response.request or request, response
            )
            next_steps = []
            async for made in (each async for each in outputs if isinstance(each, Request)):
                self._note_tokens(made, key)
                if _name_of(made) in self._to_repeat:
                    next_steps.append(made)
            return next_steps
        except Exception as error:
            cause = f"cannot log in again at {redact(request.url.partition('?')[0])}"
            raise CrawlerError(f"{cause}: {describe(error)}") from error


def _posts_a_login(request: Request) -> bool:
    return request.method != "GET" and bool(
        _PASSWORD.search(request.body) or _LOGIN_URL.search(request.url)
    )


def _secrets_in(request: Request) -> Iterator[tuple[bytes, bytes]]:
    """Yield names and tokens. Other cookies may choose the page, such as a shop's branch."""
    for name, values in request.headers.items():
        if values and is_secret_name(name.decode("latin-1")):
            yield name, values[0]
    for cookie, _, _ in _cookies_of(request):
        name = cookie.partition(b"=")[0]
        if is_secret_name(text := name.decode("latin-1")) or _SESSION_COOKIE.search(text):
            yield name + b"=", cookie


def _cookies_of(request: Request) -> Iterator[tuple[bytes, Any, Any]]:
    """Yield each of `cookies=` as `name=value`, with the dict and the key that hold its value."""
    given: Any = request.cookies
    for each in given:
        holder, key = (given, each) if isinstance(given, dict) else (each, "value")
        parts = (each if holder is given else each.get("name"), holder.get(key))
        yield b"=".join(p if isinstance(p, bytes) else str(p).encode() for p in parts), holder, key


def _name_of(request: Request) -> str:
    is_page = request.method == "GET" and not _LOGIN_URL.search(request.url)
    url = request.url if is_page else request.url.partition("?")[0]
    return digest(f"{request.method} {url} {request.meta.get('cookiejar')!r}").hex()
