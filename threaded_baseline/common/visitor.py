"""What a run carries from request to request: its options, credentials and cookies."""

import ssl
import threading
import time
from dataclasses import dataclass, field

from crawlerproj.core.urls import credentials, has_scheme, hostname, origin, repair
from crawlerproj.http.access import Access
from crawlerproj.http.cookies import CookieJar
from threaded_baseline.common.options import ScraperOptions
from threaded_baseline.common.robots_cache import RobotsByOrigin
from threaded_baseline.ratelimit import HostTimes

_building_tls = threading.Lock()


@dataclass
class KnownHosts:
    """Runs that share this are polite together. They share no secrets and no cookies."""

    times: dict[str, HostTimes] = field(default_factory=dict)
    robots: RobotsByOrigin = field(default_factory=RobotsByOrigin)
    tls_contexts: dict[tuple[bool, str | None], ssl.SSLContext] = field(default_factory=dict)


class Visitor(Access):
    def __init__(self, options: ScraperOptions, known: KnownHosts | None = None) -> None:
        super().__init__(
            options.user_agent,
            verify=options.verify,
            ca_file=options.ca_file,
            allow_private=options.allow_private,
        )
        self.options = options
        self.known = known or KnownHosts()
        self.cookies = CookieJar()
        self.started = time.monotonic()
        self.connected: set[object] = set()
        """The requests that hold a connection just now."""
        self._has_first_url = False

    def admit(self, entry: str) -> str:
        """The URL of an entry that the user gave, or "". Its host is trusted from now on."""
        url = repair(entry)
        if url is None:
            return ""
        self.name_host(hostname(url))
        if not self._has_first_url:
            self._has_first_url = True
            self.grant(url, auth=self.options.auth, headers=self.options.headers)
            if self.has_grants and url.startswith("http:"):
                self.guessed_origins.add(origin(url))
        if self.guessed_origins and has_scheme(entry):
            self.guessed_origins.discard(origin(url))
        if auth := credentials(entry):
            self.grant(url, auth=auth)
        return url

    def headers_for(self, url: str) -> dict[str, str]:
        headers = super().headers_for(url)
        if cookies := self.cookies.header(url):
            headers["Cookie"] = "; ".join(filter(None, [headers.get("Cookie"), cookies]))
        return headers

    def ssl_context(self) -> ssl.SSLContext:
        """One is slow to build, and aiohttp reuses a connection only with the same one."""
        contexts, trust = self.known.tls_contexts, (self.options.verify, self.options.ca_file)
        with _building_tls:
            if trust not in contexts:
                contexts[trust] = super().ssl_context()
            return contexts[trust]
