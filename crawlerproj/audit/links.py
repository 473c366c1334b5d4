"""From the references in a page to its edges in the graph, and the links that need a check."""

import json
import sqlite3
from array import array
from collections.abc import Callable, Container, Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.canonical import former_canonical
from crawlerproj.core.parser import Reference
from crawlerproj.frontier.keys import digest, entry_key, page_key

_HELD_TARGETS = 2**17
_REMEMBERED_TARGETS = 2**14
_SUSPECT = frozenset({Verdict.REDIRECT, Verdict.BROKEN, Verdict.UNSURE})
_NEVER_PAGES = frozenset({"image", "script", "stylesheet", "font", "icon", "media", "preview"})
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Role:
    """How a place names a URL. These are plain texts, which SQLite stores fastest."""

    CLICKED: Final = "clicked"
    EMBEDDED: Final = "embedded"
    """As anything, a page too."""
    LOADED: Final = "loaded"
    """As a script, a picture or another file that a page cannot stand for."""
    PREVIEW: Final = "preview"
    """The same, but only where the page is shared."""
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
    line: int | None = None
    """In a folder's file."""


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


Target = tuple[int | None, bool, bool]
"""A URL's number, whether any link to it may be a finding, and whether it is HTML."""


class Targets(dict[str, Target]):
    """The graph's target for each URL. It holds the job's first URLs, and looks the others up."""

    def __init__(self, db: sqlite3.Connection, *, is_list: bool) -> None:
        self._db = db
        self._key_of = entry_key if is_list else page_key
        self._remembered = lru_cache(_REMEMBERED_TARGETS)(self._look_up)
        query = "SELECT url, key, number, verdict, is_html FROM urls ORDER BY number LIMIT ?"
        for url, key, number, verdict, is_html in db.execute(query, (_HELD_TARGETS,)):
            # A sitemap or a redirect's hop may have a link's URL without being its target.
            if "#" in url or key == self._key_of(url):
                self[url] = number, verdict in _SUSPECT, is_html

    def __missing__(self, url: str) -> Target:
        return self._remembered(url)

    def _look_up(self, url: str) -> Target:
        query = "SELECT number, verdict, is_html FROM urls WHERE key = ?"
        found = self._db.execute(query, (self._key_of(url),)).fetchone()
        if not found and (former := former_canonical(url)):
            found = self._db.execute(query, (digest(former),)).fetchone()
        return (found[0], found[1] in _SUSPECT, found[2]) if found else (None, False, False)


def gather(
    source: int,
    place: str,
    references: Iterable[Reference],
    targets: Targets,
    role_of_all: str | None = None,
    line_of: Callable[[Reference], int] | None = None,
    anchors: Container[str] = (),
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
                href, line = reference.href, line_of(reference) if line_of else None
                to_check.append(
                    LinkToCheck(source, place, None, href, "", text, Role.MALFORMED, line)
                )
            continue
        url, _, fragment = reference.url.partition("#")
        if fragment and reference.url in targets:  # A rendered application's route is a page.
            url, fragment = reference.url, ""
        target, needs_check, is_html = targets[url]
        kind: str = reference.kind
        role = role_of_all or (
            _role(reference) if reference.rel or kind != "link" else Role.CLICKED
        )
        if role == Role.CLICKED:
            if target:
                clicked.add(target)
                if fragment and not (target == source and fragment in anchors):
                    needs_check = True
        else:
            if target:
                needed.add(target)
            is_insecure = reference.is_asset and is_secure and url.startswith("http:")
            is_no_file = is_html and kind in _NEVER_PAGES
            needs_check = needs_check or is_insecure or is_no_file or role == Role.LISTED
            kind = _KIND_OF_ROLE.get(role, kind)
        if needs_check:
            line = line_of(reference) if line_of else None
            to_check.append(LinkToCheck(source, place, target, url, fragment, text, role, line))
        shown += (target or url, text, f"{kind}#{fragment}" if fragment else kind)
    clicked.discard(source)
    needed.discard(source)
    return Links(pack(source, clicked, needed, shown), to_check)


_KIND_OF_ROLE = {Role.CANONICAL: "canonical", Role.LISTED: "sitemap"}


def _role(reference: Reference) -> str:
    if reference.kind in _NEVER_PAGES:
        return Role.PREVIEW if reference.kind == "preview" else Role.LOADED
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
