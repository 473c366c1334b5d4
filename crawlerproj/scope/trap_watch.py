"""Applying the rules of `scope.traps` to a crawl, and keeping what they learn with the job."""

import re
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field

from xxhash import xxh3_64_intdigest

from crawlerproj.core.reply import Reply
from crawlerproj.core.url_families import family_of
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.scope.page import Page
from crawlerproj.scope.traps import TRAP, HostTraps, SeenPhrases, suspect_priority

_HOSTS_IN_MEMORY = 5000
_SUSPECTS_IN_MEMORY = 50_000
_FIRST_GAP, _FIRST_GAP_IN_QUERIES, _WIDEST_GAP = 16, 2, 64
_GAPS_A_HOST = 64
_HEAD_BYTES = 32 * 1024
_ROBOTS_TAG = re.compile(rb"<meta(?=[^<>]*name=.?robots)(?=[^<>]*noindex)[^<>]*nofollow")
_FEEDS = ("calendar", "rss", "atom", "/xml")
"""Media types in which a site offers its pages once more. They are neither new nor stale."""


@dataclass(slots=True)
class _Sampler:
    """Phrases cost more than parsing does, so a run of new pages is checked ever more seldom."""

    gap: int
    wait: int

    def is_due(self, url: str) -> bool:
        # A folder within a folder of the same name is how a relative link's trap begins.
        folders = [each for each in url.split("/") if each.isalpha()]
        self.wait -= 1 if len(set(folders)) == len(folders) else _FIRST_GAP
        if is_due := self.wait < 0:
            self.wait = self.gap
        return is_due

    def note(self, *, is_new: bool) -> None:
        self.gap = min(self.gap + 1 + self.gap // 4, _WIDEST_GAP) if is_new else 0
        self.wait = min(self.wait, self.gap)


@dataclass(slots=True)
class _Host:
    traps: HostTraps
    samplers: dict[str, _Sampler] = field(default_factory=dict)

    def sampler(self, url: str) -> _Sampler:
        """Most traps are in queries, so each such family is checked for itself."""
        name = family_of(url) if "?" in url else ""
        if name not in self.samplers and len(self.samplers) >= _GAPS_A_HOST:
            name = ""
        if name not in self.samplers:
            gap = _FIRST_GAP_IN_QUERIES if name else _FIRST_GAP
            self.samplers[name] = _Sampler(gap, gap)
        return self.samplers[name]


class TrapWatch:
    def __init__(self, values: NamedValues) -> None:
        self._values = values
        self._hosts: OrderedDict[str, _Host] = OrderedDict()
        self._seen = SeenPhrases()
        # The frontier keeps a link as it was first found, even if a better page names it later.
        self._suspects: set[str] = set()
        self._cleared: set[str] = set()

    async def refusal(self, link: Link, *, is_revisit: bool) -> str | None:
        """Judge a link whose turn has come. A page with a row is not cut, or it would lose it."""
        if link.host not in self._hosts:
            await self._load(link.host)
        self._hosts.move_to_end(link.host)
        suspect = link.priority < 0 and link.url not in self._cleared
        cuts = not is_revisit and self._hosts[link.host].traps.cuts(link, suspect=suspect)
        return TRAP if cuts else None

    def wants_phrases(self, link: Link) -> bool:
        host = self._hosts.get(link.host) if link.purpose is Purpose.PAGE else None
        return host is not None and (link.priority < 0 or host.sampler(link.url).is_due(link.url))

    def is_stale(self, page: Page, *, has_phrases: bool) -> bool:
        """Take in a page, and say whether its links are suspects."""
        link = page.link
        if page.content is None or (host := self._hosts.get(link.host)) is None:
            return False
        is_view = host.traps.start_is_indexed and _turns_robots_away(page)
        if not has_phrases:
            return is_view
        phrases = page.content.phrases if page.document else _as_one_phrase(page.content.reply)
        if phrases is None:
            return is_view
        is_new = self._seen.add(phrases)
        host.sampler(link.url).note(is_new=is_new)
        is_copy = host.traps.note_alias(link, phrases, page.follow)
        if link.priority < 0:
            is_new = host.traps.note_suspect(link, is_new=is_new, is_view=is_view)
        if is_copy or link.priority < 0:
            self._store(link.host)
        return is_view or not is_new

    async def note_start(self, page: Page) -> None:
        """Take in the start page."""
        if page.document:
            await self._load(host := page.link.host)
            self._hosts[host].traps.start_is_indexed = not _turns_robots_away(page)
            self._store(host)

    def suspect(self, links: Iterable[Link], source: Link) -> None:
        if len(self._suspects) >= _SUSPECTS_IN_MEMORY:
            self._suspects, self._cleared = set(), set()
        for link in links:
            link.priority = suspect_priority(link.url, source.url, source.priority)
            self._suspects.add(link.url)

    def note_redirect(self, link: Link) -> None:
        if link.priority < 0 and (host := self._hosts.get(link.host)):
            host.traps.note_path(link.url, link.referrer or link.url)

    def vouch_for(self, urls: Iterable[str]) -> None:
        if self._suspects:
            self._cleared |= self._suspects.intersection(urls)

    def _store(self, host: str) -> None:
        self._values.set(f"traps:{host}", self._hosts[host].traps.to_json())

    async def _load(self, host: str) -> None:
        stored = (await self._values.get([name := f"traps:{host}"])).get(name)
        self._hosts.setdefault(host, _Host(HostTraps.from_json(stored) if stored else HostTraps()))
        if len(self._hosts) > _HOSTS_IN_MEMORY:
            self._hosts.popitem(last=False)


def _turns_robots_away(page: Page) -> bool:
    """Say whether a page has both noindex and nofollow. Most pages are never read in full."""
    head = page.content.body[:_HEAD_BYTES].lower() if page.content and page.document else b""
    return b"noindex" in head and _ROBOTS_TAG.search(head) is not None


def _as_one_phrase(reply: Reply) -> frozenset[int] | None:
    if any(feed in reply.media_type for feed in _FEEDS):
        return None
    # A file that was not downloaded gets the benefit of the doubt.
    return frozenset([xxh3_64_intdigest(reply.body or reply.url.encode())])
