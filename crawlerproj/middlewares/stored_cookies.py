"""Keeping cookies with the job, so that a logged-in crawl stays logged in when it is resumed."""

import json
import logging
import re
import time
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, Self, TypeVar

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.misc import load_object

from crawlerproj.core.domains import registered_domain
from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import hostname
from crawlerproj.engine.messages import address_of
from crawlerproj.engine.meta import GUARDED, HAS_CREDENTIALS, LINK
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.jobs import is_shared
from crawlerproj.frontier.model import Purpose
from crawlerproj.http.cookies_file import read_cookies_file
from crawlerproj.middlewares.cookies import JarMiddleware, cookies_given_with

logger = logging.getLogger(__name__)

_ATTRIBUTE = re.compile(r";\s*(domain|path)\s*=\s*\.?([^;\s]*)", re.IGNORECASE)
_SCRAPYS_JAR = "scrapy.downloadermiddlewares.cookies.CookiesMiddleware"  # Slow to import.
_DOMAINS_IN_MEMORY = 20_000
_COOKIES_A_DOMAIN = 100
_SHARED_SECONDS = 1.0
"""How long another worker's login may take to reach this one."""
_Value = TypeVar("_Value")


class StoredCookiesMiddleware:
    """Stores the Set-Cookie lines themselves, and replays them to whichever jar is in use.

    They are kept by jar and domain, and read just before the first request that may need them.
    A domain that has cookies in COOKIES_FILE takes them from there, and has none stored.
    """

    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler = crawler
        self._values = run.values
        self._login = run.login
        self._is_shared = is_shared(run.location)
        self._read_at: OrderedDict[tuple[str, str], float] = OrderedDict()
        self._known: OrderedDict[str, str] = OrderedDict()
        """The stored values that the jar has been given."""
        self._from_file: dict[str, list[tuple[str, str]]] = {}
        """By registered domain. A list is emptied when the jar is given its cookies."""
        if path := run.options.cookies_file:
            for url, line in read_cookies_file(path):
                self._from_file.setdefault(registered_domain(hostname(url)), []).append((url, line))
        self._is_first_request = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            if crawler.settings["COOKIES_FILE"]:
                raise UsageError("COOKIES_FILE needs COOKIES_ENABLED=1")
            raise NotConfigured
        return cls(crawler, run_of(crawler))

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_merge_cookies"):
            return
        if self._from_file and self._use_file(request):
            return
        place, now = (_jar_name(request), hostname(address_of(request))), time.monotonic()
        read_at = self._read_at.get(place)
        may_log_in = self._is_shared and not request.meta.get(GUARDED)
        is_due = read_at is None or (may_log_in and now > read_at + _SHARED_SECONDS)
        if is_due and not self._is_logging_in:
            await self._restore(request, *place)
            _remember(self._read_at, place, now)
        if request.cookies:
            await self._store(request, cookies_given_with(request))

    async def process_response(self, request: Request, response: Response) -> Response:
        lines, meta = response.headers.getlist(b"Set-Cookie"), request.meta
        if lines and not meta.get("dont_merge_cookies") and not meta.get(HAS_CREDENTIALS):
            await self._store(request, [line.decode("latin-1") for line in lines])
        return response

    @property
    def _is_logging_in(self) -> bool:
        """A site may not show its form to a session that is still alive, so that begins afresh."""
        return self._login is not None and self._login.is_replaying

    def _use_file(self, request: Request) -> bool:
        """Returns whether the file speaks for the request's domain."""
        host, link = hostname(address_of(request)), request.meta.get(LINK)
        cookies = self._from_file.get(registered_domain(host))
        if self._is_first_request and cookies is None:
            logger.warning("COOKIES_FILE has no cookie for %s", host)
        self._is_first_request = False
        if cookies is None:
            return False
        # A browser's file holds the user's logins to other sites too, which a mere check of a
        # link, or of that site's robots.txt, must not use.
        is_crawled = link and link.purpose not in (Purpose.ASSET, Purpose.OUTSIDE)
        if cookies and (is_crawled or not request.meta.get(GUARDED)):
            ours: Any = self._crawler.get_downloader_middleware(JarMiddleware)
            for url, line in cookies:
                if ours:
                    ours.jars[None].store_lines(url, [line], from_user=True)
                else:
                    self._give_to_jar(Request(url), line)
            cookies.clear()
        request.meta[HAS_CREDENTIALS] = True
        return True

    async def _restore(self, request: Request, jar_name: str, host: str) -> None:
        names = [f"cookies:{jar_name}:{domain}" for domain in _domains_of(host)]
        for name, value in (await self._values.get(names)).items():
            if self._known.get(name) != value:
                _remember(self._known, name, value)
                for url, line in json.loads(value):
                    source = Request(url, meta={"cookiejar": request.meta.get("cookiejar")})
                    self._give_to_jar(source, self._renewed(line))

    def _renewed(self, line: str) -> str:
        """A token that came in one request's `cookies=` reaches the others through the jar."""
        cookie, semicolon, attributes = line.partition(";")
        if self._login:
            cookie = self._login.current_token(cookie.encode("latin-1")).decode("latin-1")
        return cookie + semicolon + attributes

    def _give_to_jar(self, request: Request, line: str) -> None:
        find = self._crawler.get_downloader_middleware
        jar: Any = find(JarMiddleware) or find(load_object(_SCRAPYS_JAR))
        if jar:
            response = Response(request.url, headers={"Set-Cookie": line.encode("latin-1")})
            jar.process_response(request, response)

    async def _store(self, request: Request, lines: Iterable[str]) -> None:
        url, host = address_of(request).partition("?")[0], hostname(address_of(request))
        for line in lines:
            identity = _identity(url, line)
            domain = identity[1] or host
            if domain not in _domains_of(host):
                continue
            name = f"cookies:{_jar_name(request)}:{domain}"
            if name not in self._known:
                self._known.setdefault(name, (await self._values.get([name])).get(name, "[]"))
            stored = json.loads(self._known[name])
            if not any(old == line and _identity(at, old) == identity for at, old in stored):
                others = [pair for pair in stored if _identity(*pair) != identity]
                value = json.dumps([*others, [url, line]][-_COOKIES_A_DOMAIN:])
                _remember(self._known, name, value)
                self._values.set(name, value)
            if self._is_logging_in:
                del self._known[name]  # The jar is yet to get the others.


def _jar_name(request: Request) -> str:
    jar = request.meta.get("cookiejar")
    return "" if jar is None else repr(jar)


def _domains_of(host: str) -> list[str]:
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(max(1, len(labels) - 1))]


def _identity(url: str, line: str) -> tuple[str, str, str]:
    """A cookie replaces the one with its name, domain and path."""
    attributes = {name.lower(): value for name, value in _ATTRIBUTE.findall(line)}
    path = (
        attributes.get("path") or "/" + url.partition("//")[2].partition("/")[2].rpartition("/")[0]
    )
    return line.partition("=")[0].strip(), attributes.get("domain", "").lower(), path


def _remember(recent: OrderedDict[Any, _Value], key: object, value: _Value) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _DOMAINS_IN_MEMORY:
        recent.popitem(last=False)
