"""Which URLs a job follows: those of any spider, of a list, of the web, or of one site."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from crawlerproj.core.canonical import former_canonical
from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import hostname, repair, request_target, resolve, route_of
from crawlerproj.frontier.keys import digest, entry_key, page_key, route_key
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.scope.actions import ACTION, is_action
from crawlerproj.scope.build import Build
from crawlerproj.scope.domain_hosts import TOO_MANY_HOSTS, DomainHosts
from crawlerproj.scope.filters import (
    EMAIL_PROTECTION,
    NO_PAGE,
    NOT_WITHIN,
    OFFSITE,
    UrlFilter,
    www_twin,
)
from crawlerproj.scope.limits import Limits
from crawlerproj.scope.trap_watch import TrapWatch

_LOGGED_IN = "logged in"
_STATIC_FILE = re.compile(r"\.(?:png|gif|jpe?g|svg|webp|avif|ico|css|m?js|woff2?|ttf)$", re.I)


@dataclass(kw_only=True)
class Scope:
    """Follows whatever its spider asks for. A refusal is the reason why a URL is skipped."""

    named_hosts: set[str] = field(default_factory=set)
    """The hosts that the user named. They may have a private address."""
    limits: Limits = field(default_factory=Limits)
    url_filter: UrlFilter = field(default_factory=UrlFilter)
    build: Build | None = None
    """What answers in the place of the site, if anything does."""
    is_logged_in: bool = False
    reader: JobReader | None = None
    """The job's records, while a crawl runs."""

    def open(self, values: NamedValues, stored_rules: str) -> None:
        """Take up what earlier runs left. A job that was logged in may still be, by its cookies."""
        self.is_logged_in |= f'"{_LOGGED_IN}"' in stored_rules

    @property
    def rules(self) -> list[object]:
        """All that decides `refusal`. It is stored as JSON, and a change has skips judged again."""
        return []

    @property
    def skips_actions(self) -> bool:
        return self.is_logged_in and not self.limits.follows_actions

    def key(self, url: str) -> bytes:
        """Return the key under which a plain link to this URL is stored."""
        if route_of(url):
            return route_key(url)
        key = page_key(url)
        if self.reader and (former := former_canonical(url)):
            # A page that an older release stored keeps its key, or it would get a second row.
            record = self.reader.record(hostname(url), digest(former))
            if record and page_key(record.link.url) == key:
                return record.link.key
        return key

    def covers_host(self, host: str, source_host: str) -> bool:
        """Say whether a link on `source_host` may lead to `host`."""
        return True

    def link_refusal(self, url: str, host: str, depth: int, source_host: str) -> str | None:
        """Judge a page that `source_host` links to."""
        return (
            self.place_refusal(url, host, source_host)
            or self.url_filter.refusal(url)
            or (NO_PAGE if EMAIL_PROTECTION in url else None)
            or self.action_refusal(url)
            or self.limits.refusal(url, depth)
        )

    def judge(self, link: Link, source_host: str) -> None:
        """Make a new link a page, an outside link to check, or a skip."""
        link.purpose = Purpose.PAGE
        link.refusal = self.link_refusal(link.url, link.host, link.depth, source_host)

    def place_refusal(self, url: str, host: str, source_host: str) -> str | None:
        return None if self.covers_host(host, source_host) else OFFSITE

    def action_refusal(self, url: str) -> str | None:
        return ACTION if self.skips_actions and is_action(url) else None

    def asset_refusal(self, url: str) -> str | None:
        """Judge what a page embeds. An icon may well be named delete.png."""
        is_file = _STATIC_FILE.search(url.partition("?")[0])
        return self._denial(url) or (None if is_file else self.action_refusal(url))

    def refusal(self, link: Link) -> str | None:
        """Judge a stored link by this run's rules."""
        return link.refusal

    async def refusal_at_turn(self, link: Link, *, is_revisit: bool) -> str | None:
        """Judge a link whose turn has come, also by what the crawl has learnt in the meantime."""
        return self.refusal(link)

    def vouch_for(self, urls: Iterable[str]) -> None:
        """Take in URLs that a sitemap or a page with something new lists. They are no trap's."""

    def waits_for(self, link: Link) -> bool:
        """Say whether the link stays queued while its host is down, rather than failing."""
        return True

    def is_redirect_step(self, link: Link) -> bool:
        """Say whether only the redirect before it leads to this link."""
        is_ours = link.purpose not in (Purpose.SITEMAP, Purpose.REQUEST)
        return bool(link.chain) and is_ours and link.key != self.key(link.url)

    def seed_link(self, url: str | None, entries: tuple[str, ...]) -> Link:
        """Return the link for the entries that the user gave for one URL, or for one non-URL."""
        if url is None:
            return Link(entry_key(entries[0]), entries[0], "", entries=entries)
        url = self.build.published(url) if self.build else url
        return Link(self.key(url), url, hostname(url))

    def add_named_hosts(self, entries: Iterable[str]) -> None:
        """Take in the URLs that `steer` has added."""
        self.named_hosts.update(map(hostname, filter(None, map(repair, entries))))

    def _denial(self, url: str) -> str | None:
        """Apply the rules that hold beyond the site's own pages: not `allow`, and not the depth."""
        return self.url_filter.denial(url) or self.limits.refusal(url, 0)


@dataclass(kw_only=True)
class ListScope(Scope):
    """Follows the entries of a list, each as it was spelled, and sitemaps on their hosts."""

    def key(self, url: str) -> bytes:
        return entry_key(url)

    def covers_host(self, host: str, source_host: str) -> bool:
        return host in self.named_hosts

    def waits_for(self, link: Link) -> bool:
        return False

    def seed_link(self, url: str | None, entries: tuple[str, ...]) -> Link:
        link = super().seed_link(url, entries)
        link.entries = entries
        return link


@dataclass(kw_only=True)
class WebScope(Scope):
    """Follows links to any host."""

    checks_outside: bool = False
    """Whether a link that leaves the scope is fetched, though nothing is followed from it."""
    # `open` sets these, if they are wanted.
    traps: TrapWatch | None = None
    domain_hosts: DomainHosts | None = None

    def open(self, values: NamedValues, stored_rules: str) -> None:
        super().open(values, stored_rules)
        if self.limits.detects_traps:
            self.traps = TrapWatch(values)
        if self.limits.domain_hosts:
            self.domain_hosts = DomainHosts(values, self.limits.domain_hosts, self.named_hosts)

    @property
    def rules(self) -> list[object]:
        limits = self.limits
        unusual = {
            _LOGGED_IN: self.is_logged_in,
            "FOLLOW_ACTION_LINKS": limits.follows_actions,
            "TRAP_DETECTION=0": not limits.detects_traps,
            f"DOMAIN_HOST_LIMIT={limits.domain_hosts}": limits.domain_hosts,
        }
        numbers = [limits.url_length, limits.depth, limits.segment_repeats]
        return [*self.url_filter.patterns, *numbers, *filter(unusual.get, unusual)]

    def judge(self, link: Link, source_host: str) -> None:
        super().judge(link, source_host)
        if self.checks_outside and link.refusal in (OFFSITE, NOT_WITHIN):
            link.purpose, link.refusal = Purpose.OUTSIDE, self.outside_refusal(link.url)

    def outside_refusal(self, url: str) -> str | None:
        return self._denial(url) or self.action_refusal(url)

    def refusal(self, link: Link) -> str | None:
        if link.refusal == ACTION:  # Its markup may be the reason, and that is not stored.
            if self.skips_actions:
                return ACTION
            link = replace(link, refusal=None) if not link.depth else link
        if link.purpose is Purpose.ASSET:
            return self.asset_refusal(link.url)
        if link.purpose is Purpose.OUTSIDE:
            return self.outside_refusal(link.url) if self.checks_outside else OFFSITE
        if not link.depth or link.purpose is not Purpose.PAGE or link.request:
            return link.refusal
        source_host = hostname(link.referrer) if link.refusal and link.referrer else link.host
        return self.link_refusal(link.url, link.host, link.depth, source_host)

    async def refusal_at_turn(self, link: Link, *, is_revisit: bool) -> str | None:
        refusal = self.refusal(link)
        if refusal or link.purpose is not Purpose.PAGE or not link.depth:
            return refusal
        hosts = None if is_revisit else self.domain_hosts
        if hosts and await hosts.refused_among([link.host]):
            return TOO_MANY_HOSTS
        return await self.traps.refusal(link, is_revisit=is_revisit) if self.traps else None

    def vouch_for(self, urls: Iterable[str]) -> None:
        if self.traps:
            self.traps.vouch_for(urls)


@dataclass(kw_only=True)
class SiteScope(WebScope):
    """Follows the links of one site."""

    domain: str | None = None
    """If subdomains are in scope, the host that they are under."""
    folder: str | None = None
    """If only one path is in scope, that path without a closing slash."""

    def __post_init__(self) -> None:
        self.named_hosts.update([www_twin(host) for host in self.named_hosts])
        if self.domain is None:
            self.limits = replace(self.limits, domain_hosts=0)

    @property
    def rules(self) -> list[object]:
        return [
            *super().rules,
            *filter(None, (self.domain, self.folder, self.build and self.build.base)),
        ]

    def covers_host(self, host: str, source_host: str) -> bool:
        """Keep to the host of the page in hand.

        So once the start URL has moved to its www. twin, every worker and every later run follows,
        with nothing to remember.
        """
        if host == source_host and host in self.named_hosts:
            return True
        return self.domain is not None and f".{host}".endswith(f".{self.domain}")

    def place_refusal(self, url: str, host: str, source_host: str) -> str | None:
        if not self.covers_host(host, source_host):
            return OFFSITE
        if self.build and self.build.path_of(url) is None:
            return NOT_WITHIN
        if self.folder is None:
            return None
        path = request_target(url).partition("?")[0]
        return None if f"{path}/".startswith(f"{self.folder}/") else NOT_WITHIN

    def waits_for(self, link: Link) -> bool:
        if self.build:  # Its host may not be live yet.
            return self.build.path_of(link.url) is not None
        return link.host in self.named_hosts or link.purpose is Purpose.PAGE

    def add_named_hosts(self, entries: Iterable[str]) -> None:
        """Leave the site as it is: added URLs do not widen it."""


def folder_of(within: str, start_url: str) -> str | None:
    """Read the argument `within`: a path, with or without its slashes, or a URL of the site."""
    url = resolve(within if "://" in within else "/" + within.lstrip("/"), start_url)
    if url is None or hostname(url) != hostname(start_url) or "?" in within:
        raise UsageError(f"within={within} is no path on {hostname(start_url)}")
    return request_target(url).rstrip("/") or None
