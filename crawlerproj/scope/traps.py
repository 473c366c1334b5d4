"""Ending the parts of a site that make up URLs without end.

A page is *stale* if it says nothing that its host has not said before. A link on a stale page is a
*suspect*. Two rules cut links:

- A family of URLs whose suspects have long been stale, and have led to nothing new, loses its
  other suspects. A link on a page with something new is never cut this way, however dull its own
  page is: a finite amount of content can vouch for only so many.
- URLs that differ only in a token or a return address, and keep giving one page, are all cut.
"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass, field
from typing import TypeVar

from rbloom import Bloom
from xxhash import xxh3_64_intdigest

from crawlerproj.core.url_families import LONGEST_PATTERN, family_of, without_return_addresses
from crawlerproj.core.urls import request_target

TRAP = "looks like a trap"

_PATIENCE = 100
"""Stale suspects in a row that end a family. Each page with something new earns it more."""
_EARNED_PATIENCE = 10
_MOST_PATIENCE = 300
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
_TOKEN = re.compile(r"(?<![a-zA-Z\d])(?=[a-zA-Z]*+\d)(?=\d*+[a-zA-Z])[a-zA-Z\d]{16,}+")
_Entry = TypeVar("_Entry")


def suspect_priority(url: str, page_url: str, page_priority: int) -> int:
    """Below zero, so that it waits behind other links. The way from a month to a day to a post
    is followed before other days are, or they would be cut before a post had shown their worth.
    """
    if page_priority >= 0 or _NUMBER.sub("", url) == _NUMBER.sub("", page_url):
        return _LOWEST_PRIORITY
    return min(page_priority + 1, -1)


def alias_pattern(url: str) -> str | None:
    """The URL without its tokens and return addresses, if it has any."""
    target = request_target(url)
    masked = _masked(target)
    return masked if masked != target and len(masked) <= LONGEST_PATTERN else None


def _masked(text: str) -> str:
    return _TOKEN.sub("*", without_return_addresses(text))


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


@dataclass(slots=True)
class _Aliases:
    page: int = 0
    copies: int = 0
    versions: int = 0


@dataclass(slots=True)
class HostTraps:
    """What one host's pages have shown."""

    families: dict[str, _Family] = field(default_factory=dict)
    aliases: dict[str, _Aliases] = field(default_factory=dict)
    stale_in_a_row: int = 0
    copies: int = 0
    relearning: int = 0
    """Phrases are not stored, so this many pages after a resume prove nothing by seeming new."""

    def cuts(self, url: str, *, suspect: bool) -> bool:
        if self.copies and (aliases := self.aliases.get(alias_pattern(url) or "")):
            enough = _FEW_COPIES if self.copies >= _WASTED_COPIES else _COPIES
            if aliases.copies >= enough and aliases.versions <= _MOST_VERSIONS:
                return True
        if not (suspect and (family := self.families.get(family_of(url)))):
            return False
        least = _SHORT_PATIENCE if self.stale_in_a_row >= _WASTED_SUSPECTS else _PATIENCE
        return family.stale_in_a_row >= min(least + _EARNED_PATIENCE * family.finds, _MOST_PATIENCE)

    def note_path(self, url: str, referrer: str) -> _Family:
        name, source = family_of(url), family_of(referrer)
        family = _entry(self.families, name, _Family())
        if source != name:
            family.found_on = source
        return family

    def note_suspect(self, url: str, referrer: str, *, is_new: bool) -> bool:
        """Take in the page of a suspect link. Returns whether it counts as new."""
        name, source = family_of(url), family_of(referrer)
        family = self.note_path(url, referrer)
        if self.relearning:
            self.relearning -= 1
            if is_new:
                return False
        if not is_new:
            family.stale_in_a_row += 1
            self.stale_in_a_row += 1
            return False
        # An archive's months and days say nothing themselves, but they are the way to its posts.
        self.stale_in_a_row, credited = 0, [name]
        while source and source not in credited and len(credited) < _GENERATIONS_CREDITED:
            credited.append(source)
            source = _entry(self.families, source, _Family()).found_on
        for each in credited:
            family = _entry(self.families, each, _Family())
            family.stale_in_a_row, family.finds = 0, family.finds + 1
        return True

    def note_alias(self, url: str, phrases: Collection[int], links: Iterable[str]) -> bool:
        """Take in any page. Returns whether it is a copy of the last one with its alias pattern."""
        if (pattern := alias_pattern(url)) is None:
            return False
        aliases = _entry(self.aliases, pattern, _Aliases())
        targets = "\n".join(sorted(set(_masked("\n".join(links)).split("\n"))))
        page = xxh3_64_intdigest(targets.encode(errors="replace"), sum(phrases) % 2**64)
        if page != aliases.page:
            aliases.page, aliases.copies, aliases.versions = page, 0, aliases.versions + 1
            return False
        aliases.copies += 1
        self.copies += 1
        return True

    def to_json(self) -> str:
        families = {name: astuple(each) for name, each in self.families.items()}
        aliases = {name: astuple(each) for name, each in self.aliases.items()}
        return json.dumps([families, aliases, self.stale_in_a_row, self.copies])

    @classmethod
    def from_json(cls, text: str) -> "HostTraps":
        families, aliases, stale_in_a_row, copies = json.loads(text)
        return cls(
            {name: _Family(*each) for name, each in families.items()},
            {name: _Aliases(*each) for name, each in aliases.items()},
            stale_in_a_row,
            copies,
            relearning=_PAGES_TO_RELEARN,
        )


def _entry(table: dict[str, _Entry], name: str, default: _Entry) -> _Entry:
    """The least recently used entry makes room."""
    table[name] = entry = table.pop(name, default)
    if len(table) > _ENTRIES_A_HOST:
        del table[next(iter(table))]
    return entry
