"""Ending the parts of a site that make up URLs without end.

A page is *stale* if it says nothing that its host has not said before. It is a *view*, such as a
wiki's history, if it turns robots away while the start page does not. A link on either is a
*suspect*. A trap makes its own new links, which a finite list never does. Two rules cut links:

- A family of URLs is *spent* once its suspects have long been stale, and have led to nothing new.
  A suspect is cut if it leads from a spent family to a spent family, which may be the same.
- *Aliases* are URLs that differ only in a token or a return address. They are cut if they keep
  giving one page, unless a page lists them.
"""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import TypeVar

from rbloom import Bloom
from xxhash import xxh3_64_intdigest

from crawlerproj.core.url_families import (
    LONGEST_PATTERN,
    TOKEN,
    family_of,
    without_return_addresses,
)
from crawlerproj.core.urls import request_target
from crawlerproj.frontier.model import Link

TRAP = "looks like a trap"

_PATIENCE = 100
"""Stale suspects in a row that end a family. Each page with something new earns it more."""
_EARNED_PATIENCE = 10
_MOST_PATIENCE = 300
_STALE_ENTRIES = 500
"""Stale entries in a row that end a run of stale lists, such as a calendar's months."""
_COPIES = 20
"""Copies of one page that end its aliases."""
# A trap may spread over many families, so a host that has wasted this much gets less patience.
_WASTED_SUSPECTS, _SHORT_PATIENCE = 200, 5
_WASTED_COPIES, _FEW_COPIES = 100, 2
_MOST_VERSIONS = 3
"""Aliases that have given more pages than this are no aliases."""
_GENERATIONS_CREDITED = 4
_LOWEST_PRIORITY = -6
_PAGES_TO_RELEARN = 3
_ENTRIES_A_HOST = 128
_PHRASES_A_GENERATION = 1_000_000

_NUMBER = re.compile(r"\d+")
_Entry = TypeVar("_Entry")


def suspect_priority(url: str, page_url: str, page_priority: int) -> int:
    """Below zero, so that it waits behind other links. The way from a month to a day to a post
    is followed before other days are, or they would be cut before a post had shown their worth.
    """
    if page_priority >= 0 or _is_series(url, page_url):
        return _LOWEST_PRIORITY
    return min(page_priority + 1, -1)


def _is_series(url: str, other: str) -> bool:
    """Say whether two URLs differ only in numbers and tokens."""
    return _without_ids(url) == _without_ids(other)


def _without_ids(url: str) -> str:
    return _NUMBER.sub("", TOKEN.sub("", url))


def alias_pattern(url: str) -> str | None:
    """The URL without its tokens and return addresses, if it has any."""
    target = request_target(url)
    masked = _masked(target)
    return masked if masked != target and len(masked) <= LONGEST_PATTERN else None


def _family_name(url: str) -> str:
    """Name the URL's family. Things with a long id are not of one kind with the lists of them."""
    return family_of(url) + (" with a token" if TOKEN.search(request_target(url)) else "")


def _masked(text: str) -> str:
    return TOKEN.sub("*", without_return_addresses(text))


class SeenPhrases:
    """The recent phrases of all hosts, in a few megabytes. Forgetting one only delays a cut."""

    def __init__(self) -> None:
        self._recent, self._older = (Bloom(_PHRASES_A_GENERATION, 0.001) for _ in range(2))
        self._count = 0

    def add(self, phrases: Iterable[int]) -> bool:
        """Returns whether any was new."""
        if self._count >= _PHRASES_A_GENERATION:
            self._older.clear()
            self._recent, self._older, self._count = self._older, self._recent, 0
        added = [each for each in phrases if each not in self._recent]
        self._recent.update(added)
        self._count += len(added)
        return not all(each in self._older for each in added)


@dataclass(slots=True)
class _Family:
    stale_in_a_row: int = 0
    finds: int = 0
    """Its suspects that had something new, or led to it."""
    found_on: str = ""
    """The other family whose stale pages last linked to it."""
    last_view: int = 0


@dataclass(slots=True)
class _Aliases:
    page: int = 0
    copies: int = 0
    versions: int = 0
    found_on: str = ""
    """The page that linked to the last of them."""
    is_listed: bool = False
    """Whether one page links to several of them, and so takes them for different pages."""


@dataclass(slots=True)
class HostTraps:
    """What one host's pages have shown."""

    families: dict[str, _Family] = field(default_factory=dict)
    aliases: dict[str, _Aliases] = field(default_factory=dict)
    stale_in_a_row: int = 0
    copies: int = 0
    start_is_indexed: bool = False
    """Whether the start page welcomes robots. If not, a page that turns them away is no sign."""
    relearning: int = 0
    """Phrases are not stored, so this many pages after a resume prove nothing by seeming new."""

    def cuts(self, link: Link, *, suspect: bool) -> bool:
        # What the start page or a sitemap names is a finite list.
        if link.depth > 1 and self.copies and self._is_alias(link.url):
            return True
        if not (suspect and self._is_spent(family := self._family(link.url))):
            return False
        # A redirect's referrer is no page, so it is never spent.
        if link.chain or self._is_wasteful:
            return True
        source = self._family(link.referrer or link.url)
        is_made_up = source.stale_in_a_row >= _SHORT_PATIENCE
        return self._is_spent(source) or (is_made_up and family.stale_in_a_row >= _STALE_ENTRIES)

    @property
    def _is_wasteful(self) -> bool:
        return self.stale_in_a_row >= _WASTED_SUSPECTS

    def _family(self, url: str) -> _Family:
        return self.families.get(_family_name(url), _Family())

    def _is_spent(self, family: _Family) -> bool:
        least = _SHORT_PATIENCE if self._is_wasteful else _PATIENCE
        return family.stale_in_a_row >= min(least + _EARNED_PATIENCE * family.finds, _MOST_PATIENCE)

    def _is_alias(self, url: str) -> bool:
        aliases = self.aliases.get(alias_pattern(url) or "")
        if aliases is None or aliases.is_listed:
            return False
        enough = _FEW_COPIES if self.copies >= _WASTED_COPIES else _COPIES
        return aliases.copies >= enough and aliases.versions <= _MOST_VERSIONS

    def note_path(self, url: str, referrer: str) -> _Family:
        name, source = _family_name(url), _family_name(referrer)
        family = _entry(self.families, name, _Family())
        if source != name:
            family.found_on = source
        return family

    def note_suspect(self, link: Link, *, is_new: bool, is_view: bool) -> bool:
        """Take in the page of a suspect link. Returns whether it counts as new."""
        url, referrer = link.url, link.referrer or link.url
        name, source = _family_name(url), _family_name(referrer)
        family = self.note_path(url, referrer)
        # A view nearly always says something, so only the next page of a series is a find.
        is_aside = is_view and not _is_series(url, referrer)
        if is_aside and "&" in url:
            # Options combine without end. A list's entries differ only in their ids.
            before, family.last_view = (
                family.last_view,
                xxh3_64_intdigest(_without_ids(url).encode()),
            )
            is_new &= before == family.last_view
        if self.relearning:
            self.relearning -= 1
            if is_new:
                return False
        if not is_new:
            family.stale_in_a_row += 1
            # The entries of a list are no waste, unless stale pages of another kind led to it.
            if source == name or self._family(referrer).found_on:
                self.stale_in_a_row += 1
            return False
        if is_aside:
            family.stale_in_a_row = 0
            return True
        if aliases := self.aliases.get(alias_pattern(referrer) or ""):
            aliases.versions += 1  # It only looked like a copy.
        # An archive's months and days say nothing themselves, but they are the way to its posts.
        self.stale_in_a_row, credited = 0, [name]
        while source and source not in credited and len(credited) < _GENERATIONS_CREDITED:
            credited.append(source)
            source = _entry(self.families, source, _Family()).found_on
        for each in credited:
            family = _entry(self.families, each, _Family())
            family.stale_in_a_row, family.finds = 0, family.finds + 1
        return True

    def note_alias(self, link: Link, phrases: Collection[int], links: Sequence[str]) -> bool:
        """Take in any page. Returns whether it counts as a copy of the last one of its pattern."""
        if (pattern := alias_pattern(link.url)) is None:
            return False
        aliases = _entry(self.aliases, pattern, _Aliases())
        aliases.is_listed |= link.referrer == aliases.found_on
        aliases.found_on = link.referrer or ""
        targets = "\n".join(sorted(set(_masked("\n".join(links)).split("\n"))))
        page = xxh3_64_intdigest(targets.encode(errors="replace"), sum(phrases) % 2**64)
        if page != aliases.page:
            aliases.page, aliases.copies, aliases.versions = page, 0, aliases.versions + 1
            return False
        # A return address never chooses a page. A token may, unless its page makes more like it.
        others = (each for each in links if each != link.url)
        if aliases.is_listed or (
            TOKEN.search(without_return_addresses(link.url))
            and pattern not in map(alias_pattern, others)
        ):
            return False
        aliases.copies += 1
        self.copies += 1
        return True

    def to_json(self) -> str:
        families = {name: astuple(each) for name, each in self.families.items()}
        aliases = {name: astuple(each) for name, each in self.aliases.items()}
        return json.dumps(
            [families, aliases, self.stale_in_a_row, self.copies, self.start_is_indexed]
        )

    @classmethod
    def from_json(cls, text: str) -> "HostTraps":
        families, aliases, *others = json.loads(text)
        if len(others) == 2:  # Job format 2 counted a list's entries as copies.
            aliases, others = {}, [0, 0]
        traps = cls(
            {name: _Family(*each) for name, each in families.items()},
            {name: _Aliases(*each) for name, each in aliases.items()},
            *others,
        )
        traps.relearning = _PAGES_TO_RELEARN
        return traps


def _entry(table: dict[str, _Entry], name: str, default: _Entry) -> _Entry:
    """The least recently used entry makes room."""
    table[name] = entry = table.pop(name, default)
    if len(table) > _ENTRIES_A_HOST:
        del table[next(iter(table))]
    return entry
