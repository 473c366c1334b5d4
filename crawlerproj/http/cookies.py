"""Cookies by RFC 6265."""

import math
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

from crawlerproj.core.domains import is_ip_address, is_public_suffix, registered_domain
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import hostname, request_target
from crawlerproj.http.addresses import is_loopback

MAX_COOKIE_BYTES = 4096
MAX_COOKIES_PER_HOST = 50
MAX_BYTES_PER_HOST = 7000
"""Common servers refuse a request with a header line over 8 KiB."""
MAX_HOSTS = 10_000

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SECONDS = re.compile(r"-?[0-9]+")
_BLANKS = " \t"


class _Cookie(NamedTuple):
    name: str
    domain: str
    path: str
    pair: str
    """As it stands in a Cookie header."""
    host_only: bool
    secure: bool
    expires: float
    line: str
    """The Set-Cookie line, with the attributes that only a browser heeds."""

    @property
    def size(self) -> int:
        return len(self.pair) + len(self.path)


_DomainCookies = dict[tuple[str, str], _Cookie]
"""By name and path, oldest first."""


class CookieJar:
    """Thread-safe. Past a limit, the oldest cookie or the least recently used domain is dropped.

    The user's own cookies are outside the limits, even after a server has renewed them.
    """

    def __init__(self) -> None:
        self._from_servers: OrderedDict[str, _DomainCookies] = OrderedDict()
        self._from_user: dict[str, _DomainCookies] = {}
        self._lock = threading.Lock()

    def header(self, url: str) -> str | None:
        """The value of the Cookie header for a request, if it needs one."""
        if not self._from_servers and not self._from_user:
            return None
        host = hostname(url)
        from_user: list[_Cookie] = []
        from_servers: list[_Cookie] = []
        with self._lock:
            for domain in _domains_of(host):
                if domain in self._from_user:
                    from_user += self._from_user[domain].values()
                if domain in self._from_servers:
                    self._from_servers.move_to_end(domain)
                    from_servers += self._from_servers[domain].values()
        if not from_user and not from_servers:
            return None
        cookies = _sent_to(url, host, from_user) + _newest(_sent_to(url, host, from_servers))
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(cookie.pair for cookie in cookies) or None

    def lines_for(self, url: str) -> list[str]:
        """The Set-Cookie lines by which the URL could give a browser its host's cookies."""
        host, now = hostname(url), time.time()
        with self._lock:
            return [
                f"{cookie.line}; Path={cookie.path}"
                for held in (self._from_servers, self._from_user)
                for domain in _domains_of(host)
                for cookie in held.get(domain, {}).values()
                if cookie.expires > now and (cookie.domain == host or not cookie.host_only)
            ]

    def store(self, reply: Reply) -> None:
        if lines := reply.header_values("set-cookie"):
            self.store_lines(reply.url, lines)

    def store_lines(
        self, url: str, set_cookie_lines: Iterable[str], *, from_user: bool = False
    ) -> None:
        """Take the Set-Cookie values of a response from `url`."""
        now = time.time()
        for line in set_cookie_lines:
            cookie = _parse(line, url, now)
            if cookie and (from_user or cookie.size <= MAX_COOKIE_BYTES):
                with self._lock:
                    self._put(cookie, from_user, now)

    def _put(self, cookie: _Cookie, from_user: bool, now: float) -> None:
        key = cookie.name, cookie.path
        cookies = self._from_servers.pop(cookie.domain, {})
        if from_user or key in self._from_user.get(cookie.domain, ()):
            self._from_user.setdefault(cookie.domain, {})[key] = cookie
            cookies.pop(key, None)
        else:
            cookies[key] = cookie
        if kept := _newest([other for other in cookies.values() if other.expires > now]):
            self._from_servers[cookie.domain] = {(other.name, other.path): other for other in kept}
        if len(self._from_servers) > MAX_HOSTS:
            self._from_servers.popitem(last=False)


def _domains_of(host: str) -> list[str]:
    """The host and the domains above it, widest first."""
    domains = [host]
    while parent := domains[-1].partition(".")[2]:
        domains.append(parent)
    return domains[::-1]


def _sent_to(url: str, host: str, cookies: list[_Cookie]) -> list[_Cookie]:
    path, is_https, now = _path(url), url.startswith("https:"), time.time()
    return [
        cookie
        for cookie in cookies
        if cookie.expires > now
        # Browsers trust plain http that does not leave the machine.
        and (is_https or not cookie.secure or is_loopback(host))
        and (cookie.domain == host or not cookie.host_only)
        and _covers(cookie.path, path)
    ]


def _newest(cookies: list[_Cookie]) -> list[_Cookie]:
    kept = cookies[-MAX_COOKIES_PER_HOST:]
    excess = sum(cookie.size for cookie in kept) - MAX_BYTES_PER_HOST
    while excess > 0:
        excess -= kept.pop(0).size
    return kept


def _parse(line: str, url: str, now: float) -> _Cookie | None:
    first, *rest = line.split(";")
    name, equals, value = (part.strip(_BLANKS) for part in first.partition("="))
    if not name or _CONTROL.search(line):
        return None
    attributes = {
        key.strip(_BLANKS).lower(): text.strip(_BLANKS)
        for key, _, text in (attribute.partition("=") for attribute in rest)
    }
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = _path(url).rpartition("/")[0] or "/"
    host, domain = hostname(url), attributes.get("domain", "").removeprefix(".").lower()
    if domain == host and (is_ip_address(host) or is_public_suffix(host)):
        domain = ""
    if domain and not _may_set_for(host, domain):
        return None
    secure, expires = "secure" in attributes, _expiry(attributes, now)
    return _Cookie(
        name, domain or host, path, name + equals + value, not domain, secure, expires, line
    )


def _may_set_for(host: str, domain: str) -> bool:
    """A host speaks for the domains above it, as far up as the one that its owner registered."""
    return f".{host}".endswith(f".{domain}") and f".{domain.removesuffix('.')}".endswith(
        f".{registered_domain(host)}"
    )


def _expiry(attributes: dict[str, str], now: float) -> float:
    if _SECONDS.fullmatch(max_age := attributes.get("max-age", "")):
        return now + float(max_age)
    if "expires" not in attributes:
        return math.inf
    from email.utils import mktime_tz, parsedate_tz

    try:
        date = parsedate_tz(attributes["expires"])
        return mktime_tz(date) if date else math.inf
    except (ValueError, OverflowError):
        return math.inf


def _path(url: str) -> str:
    return request_target(url).partition("?")[0]


def _covers(cookie_path: str, path: str) -> bool:
    return path == cookie_path or path.startswith(cookie_path.removesuffix("/") + "/")
