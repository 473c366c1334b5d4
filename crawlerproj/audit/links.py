"""From the references in a page to its edges in the graph, and the links that need a check."""

import json
import sqlite3
from array import array
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.canonical import former_canonical
from crawlerproj.core.parser import Reference
from crawlerproj.frontier.keys import digest, entry_key, page_key

_HELD_TARGETS = 2**17
_REMEMBERED_TARGETS = 2**14
_SUSPECT = frozenset({Verdict.REDIRECT, Verdict.BROKEN, Verdict.UNSURE})
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Role:
    """How a place names a URL. These are plain texts, which SQLite stores fastest."""

    CLICKED: Final = "clicked"
    EMBEDDED: Final = "embedded"
    CANONICAL: Final = "canonical"
    LISTED: Final = "listed"
    """In a sitemap."""
    GIVEN: Final = "given"
    """By the user: a start URL or a list entry."""
    MALFORMED: Final = "malformed"


class LinkToCheck(NamedTuple):
    source: int | None
    place: str
    """The URL of the source, or what the user gave."""
    target: int | None
    """None if the job does not know the URL."""
    url: str
    """As it is linked to, without its fragment."""
    fragment: str
    text: str
    role: str


class Edges(NamedTuple):
    source: int
    clicked: bytes
    """The numbers of the URLs that are one click away."""
    needed: bytes
    """Those of the other URLs that it names."""
    shown: str
    """For the HTML report, as JSON: the source, then each link's target, text and kind."""


class Links(NamedTuple):
    edges: Edges
    to_check: list[LinkToCheck]


Target = tuple[int | None, bool]
"""A URL's number, and whether a link to it may be a finding."""


class Targets(dict[str, Target]):
    """The graph's target for each URL. It holds the job's first URLs, and looks the others up."""

    def __init__(self, db: sqlite3.Connection, *, is_list: bool) -> None:
        self._db = db
        self._key_of = entry_key if is_list else page_key
        self._remembered = lru_cache(_REMEMBERED_TARGETS)(self._look_up)
        query = f"SELECT url, key, number, verdict FROM urls ORDER BY number LIMIT {_HELD_TARGETS}"
        for url, key, number, verdict in db.execute(query):
            # A sitemap or a redirect's hop may have a link's URL without being its target.
            if key == self._key_of(url):
                self[url] = number, verdict in _SUSPECT

    def __missing__(self, url: str) -> Target:
        return self._remembered(url)

    def _look_up(self, url: str) -> Target:
        query = "SELECT number, verdict FROM urls WHERE key = ?"
        found = self._db.execute(query, (self._key_of(url),)).fetchone()
        if not found and (former := former_canonical(url)):
            found = self._db.execute(query, (digest(former),)).fetchone()
        return (found[0], found[1] in _SUSPECT) if found else (None, False)


def gather(
    source: int,
    place: str,
    references: Iterable[Reference],
    targets: Targets,
    role_of_all: str | None = None,
) -> Links:
    clicked: set[int] = set()
    needed: set[int] = set()
    shown: list[int | str] = []
    to_check = []
    is_secure = place.startswith("https:")
    for reference in references:
        text = reference.text
        if reference.url is None:
            if reference.is_malformed:
                href = reference.href
                to_check.append(LinkToCheck(source, place, None, href, "", text, Role.MALFORMED))
            continue
        url, _, fragment = reference.url.partition("#")
        target, needs_check = targets[url]
        kind: str = reference.kind
        role = role_of_all or (
            _role(reference) if reference.rel or kind != "link" else Role.CLICKED
        )
        if role == Role.CLICKED:
            if target:
                clicked.add(target)
                needs_check = needs_check or fragment != ""
        else:
            if target:
                needed.add(target)
            is_insecure = role == Role.EMBEDDED and is_secure and url.startswith("http:")
            needs_check = needs_check or is_insecure or role == Role.LISTED
            kind = _KIND_OF_ROLE.get(role, kind)
        if needs_check:
            to_check.append(LinkToCheck(source, place, target, url, fragment, text, role))
        shown += (target or url, text, f"{kind}#{fragment}" if fragment else kind)
    clicked.discard(source)
    needed.discard(source)
    return Links(pack(source, clicked, needed, shown), to_check)


_KIND_OF_ROLE = {Role.CANONICAL: "canonical", Role.LISTED: "sitemap"}


def _role(reference: Reference) -> str:
    if reference.is_asset:
        return Role.EMBEDDED
    is_canonical = reference.rel and "canonical" in reference.rel.split()
    return Role.CANONICAL if is_canonical else Role.CLICKED


def pack(
    source: int, clicked: Iterable[int], needed: Iterable[int], shown: list[int | str]
) -> Edges:
    packed = array("I", clicked).tobytes(), array("I", needed).tobytes()
    return Edges(source, *packed, _compact_json([source, *shown]))


def unpack(numbers: bytes) -> memoryview:
    return memoryview(numbers).cast("I")
