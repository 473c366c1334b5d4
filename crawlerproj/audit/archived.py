"""Reading the archived pages and files into the graph, on several cores if need be."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import NamedTuple, TypeVar

from crawlerproj.archive.bodies import Bodies
from crawlerproj.audit.graph import Body, LinkGraph, StoredBody
from crawlerproj.audit.links import Links, Role, Targets, gather
from crawlerproj.audit.stand_ins import MissingPage, is_script_shell, notice_in
from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.charset import looks_like_html
from crawlerproj.core.failures import FetchError
from crawlerproj.core.helpers.mapping import map_in_order
from crawlerproj.core.parser import Outline, Reference
from crawlerproj.core.parser.tokens import preprocessed
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import resolve_header, without_fragment
from crawlerproj.frontier.model import Record
from crawlerproj.page.content import Content
from crawlerproj.page.fingerprint import Fingerprint, heading_hash
from crawlerproj.page.kept_outlines import unpack_outline
from crawlerproj.page.near_duplicates import NearDuplicateIndex

PAGES_COMPARED = 10_000
"""Looking for near-duplicates takes milliseconds a page, so larger jobs go without."""
_MOST_PROCESSES = 4
"""Each holds a copy of the graph's targets, and more would save little time."""
_USUAL_COMPRESSION = 4
_LONGEST_TAG = 20_000
_NOINDEX = re.compile(r"\bnoindex\b|(?:^|,)\s*none\s*(?:,|$)", re.IGNORECASE)
_WITH_SHARED_HEADINGS = """
    SELECT bodies.* FROM bodies JOIN pages USING (number)
    WHERE heading IN (SELECT heading FROM pages GROUP BY 1 HAVING count() > 1) ORDER BY number
"""
_TAKE_NEXT_FRAGMENT = """
    UPDATE redirects SET fragment = next.fragment
    FROM urls JOIN redirects AS next USING (number)
    WHERE key = redirects.next_key AND next.fragment IS NOT NULL
    AND next.fragment IS NOT redirects.fragment AND redirects.verdict != ?
"""

_Result = TypeVar("_Result")
_Body = tuple[StoredBody, Reply]


class PageFacts(NamedTuple):
    """A row of the table `pages`."""

    number: int
    title: str
    description: str
    canonical: str | None
    is_noindex: bool
    is_forwarding: bool
    """It sends its visitors on, by a refresh."""
    is_script_shell: bool
    anchors: str | None
    heading: int
    translations: str | None
    """One URL that stands for it and its translations."""
    notice: str | None
    notice_words: str | None


class _Reading(NamedTuple):
    links: Links | None = None
    page: PageFacts | None = None
    remapped: Iterable[str] = ()
    problem: str | None = None
    """The URL of a body that cannot be read, and why."""


def read_archive(
    graph: LinkGraph, bodies: Bodies, processes: int, outlines: Mapping[str, bytes]
) -> None:
    """Raises `CrawlerError` if the archive fails. What was read until then stays in the graph."""
    graph.start_page = _page_of(graph.start, bodies)
    if missing := _page_of(graph.probe, bodies):
        graph.missing_page = MissingPage(missing, graph.start_page, graph.was_rendered)
    _judge_again(graph, bodies)
    has_lines = graph.is_folder and not graph.was_rendered  # Scripts have changed the text.
    read = partial(_read_batch, graph.file, graph.is_list, has_lines)
    remapped: set[str] = set()
    wanted = (b._replace(outline=outlines.get(b.url)) for b in graph.bodies(Body.PAGE, Body.FILE))
    for reading in _map(read, bodies, wanted, processes):
        if reading.problem:
            graph.unread += 1
            graph.first_unread = graph.first_unread or reading.problem
        if reading.links:
            graph.add_links([reading.links])
        if page := reading.page:
            graph.db.execute(f"INSERT INTO pages VALUES (?{', ?' * (len(page) - 1)})", page)
            remapped.update(reading.remapped)
    if graph.body_count <= PAGES_COMPARED:
        _compare(graph.db, bodies, processes)
    if remapped:  # A browser never asks for these.
        query = "DELETE FROM links WHERE role = ? AND url IN (SELECT value FROM json_each(?))"
        graph.db.execute(query, (Role.LOADED, json.dumps(list(remapped))))


def _page_of(record: Record | None, bodies: Bodies) -> Content | None:
    if record and record.visit and record.visit.is_success and record.visit.capture:
        with suppress(FetchError):
            content = Content(bodies.reply(record.visit.capture))
            return content if content.document and content.outline else None
    return None


def _judge_again(graph: LinkGraph, bodies: Bodies) -> None:
    """Note what only a response says of its own URL. Links are sorted by that, so it is first."""
    db, missing = graph.db, graph.missing_page
    kinds = [Body.REDIRECT, Body.EMBEDDED_PAGE, *([Body.PAGE] if missing else [])]
    alike = []
    for (number, *_), reply in _replies(bodies, graph.bodies(*kinds)):
        with suppress(FetchError):  # Its own reading will tell.
            if reply.status >= 300:
                target = resolve_header(reply.header("location") or "", reply.url) or ""
                fragment = target.partition("#")[2] if "#" in target else None
                db.execute("UPDATE redirects SET fragment = ? WHERE number = ?", (fragment, number))
            elif missing and missing.is_like(Content(reply)) and not missing.is_owed_to(reply.url):
                alike.append(number)
            elif not looks_like_html(Content(reply).body):  # A picture may have the wrong type.
                db.execute("UPDATE urls SET is_html = 0 WHERE number = ?", (number,))
    while db.execute(_TAKE_NEXT_FRAGMENT, (Verdict.BROKEN,)).rowcount:
        pass
    if missing:
        _mark_as_missing(db, missing, alike)
    db.commit()


def _mark_as_missing(db: sqlite3.Connection, missing: MissingPage, pages: list[int]) -> None:
    """Give these pages their verdict, and the URLs that redirect to them or as the probe does."""
    judgement, numbers = missing.judgement, json.dumps(pages)
    marked = "number IN (SELECT value FROM json_each(?))"
    db.execute(f"UPDATE urls SET verdict = ?, outcome = ? WHERE {marked}", (*judgement, numbers))
    db.execute(
        "INSERT INTO links SELECT NULL, url, number, url, '', 'start URL', ?, NULL FROM urls"
        f" WHERE is_start AND {marked}",
        (Role.GIVEN, numbers),
    )
    db.create_function("is_owed_to", 1, missing.is_owed_to)
    db.execute(
        "UPDATE redirects SET verdict = ?, outcome = ?"
        f" WHERE last_key IN (SELECT key FROM urls WHERE {marked} OR url = ?)"
        " AND NOT (SELECT is_owed_to(url) OR is_start FROM urls WHERE number = redirects.number)",
        (*judgement, numbers, missing.content.reply.url),
    )


def _compare(db: sqlite3.Connection, bodies: Bodies, processes: int) -> None:
    """Find the near-duplicates, among the few pages that have another's heading."""
    query = "SELECT content FROM urls WHERE number = ?"
    candidates = starmap(StoredBody, db.execute(_WITH_SHARED_HEADINGS))
    with closing(NearDuplicateIndex()) as index:
        for number, mark in _map(_fingerprints, bodies, candidates, processes):
            [content] = db.execute(query, (number,)).fetchone()
            if mark and content and (other := index.match_or_add(content, mark)):
                db.execute("INSERT OR IGNORE INTO resembles VALUES (?, ?)", (content, other))


def _fingerprints(batch: Iterable[_Body]) -> list[tuple[int, Fingerprint | None]]:
    return [(stored.number, Content(reply).fingerprint) for stored, reply in batch]


def _map(
    read: Callable[[Iterable[_Body]], list[_Result]],
    bodies: Bodies,
    wanted: Iterable[StoredBody],
    processes: int,
) -> Iterator[_Result]:
    """Yield what `read` gives for each body, on several cores."""
    processes = min(processes, _MOST_PROCESSES)
    if bodies.store.is_remote:
        fetched = ((None, body) for body in _replies(bodies, wanted))
        results = map_in_order(read, fetched, lambda body: len(body[1].body), processes)
    else:
        stored, read_stored = ((None, b) for b in wanted), partial(_read_from_folder, read, bodies)
        results = map_in_order(
            read_stored, stored, lambda b: b.size * _USUAL_COMPRESSION, processes
        )
    return (result for _, result in results)


def _replies(bodies: Bodies, stored: Iterable[StoredBody]) -> Iterator[_Body]:
    replies = bodies.replies_at((each, each.capture) for each in stored)
    return ((each, reply) for each, reply in replies if reply)


def _read_from_folder(
    read: Callable[[Iterable[_Body]], list[_Result]], bodies: Bodies, batch: list[StoredBody]
) -> list[_Result]:
    """Any process can read a folder, so no body has to pass between them."""
    return read(_replies(bodies, batch))


def _read_batch(
    file: Path, is_list: bool, has_lines: bool, batch: Iterable[_Body]
) -> list[_Reading]:
    """Read each body. Helper processes run this."""
    targets, readings = _targets_in(file, is_list), []
    for stored, reply in batch:
        try:
            readings.append(_read(stored, reply, targets, has_lines))
        except FetchError as error:  # The crawl's referrers stand in for its links.
            readings.append(_Reading(problem=f"{reply.url} ({error.text})"))
    return readings


@lru_cache(maxsize=1)
def _targets_in(file: Path, is_list: bool) -> Targets:
    """Each process opens the graph once, and keeps what it has looked up."""
    db = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True, check_same_thread=False)
    return Targets(db, is_list=is_list)


def _read(stored: StoredBody, reply: Reply, targets: Targets, has_lines: bool) -> _Reading:
    number, content = stored.number, Content(reply)
    outline = unpack_outline(stored.outline) if stored.outline else content.outline
    references = outline.references if outline else content.references
    if not (outline or references):
        return _Reading(gather(number, reply.url, (), targets) if content.names_files else None)
    if outline and (refresh := content.refresh_header):
        references.append(refresh)
    lines = (
        _Lines(preprocessed(content.source) if outline else content.source) if has_lines else None
    )
    anchors = outline.anchors if outline else ()
    links = gather(number, reply.url, references, targets, line_of=lines, anchors=anchors)
    if outline is None:
        return _Reading(links)
    return _Reading(links, _facts(number, reply, outline), outline.remapped)


class _Lines:
    """Finds the line of each reference that it is given. It is quick if they come in order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offset, self._line = 0, 1
        self._search_from: dict[tuple[int, str], int] = {}

    def __call__(self, reference: Reference) -> int:
        written = reference.href.strip().partition("&")[0]
        start = self._search_from.get(key := (reference.offset, written), reference.offset)
        end = start + _LONGEST_TAG if reference.offset else None
        offset = max(self._text.find(written, start, end), reference.offset)
        self._search_from[key] = offset + 1
        self._line += self._text.count("\n", self._offset, offset)
        self._line -= self._text.count("\n", offset, self._offset)
        self._offset = offset
        return self._line


def _facts(number: int, reply: Reply, outline: Outline) -> PageFacts:
    anchors = json.dumps(list(outline.anchors)) if outline.anchors else "[]"
    robots = [value for name, value in outline.meta if name in ("robots", "googlebot")]
    return PageFacts(
        number,
        " ".join((outline.title or "").split()),
        " ".join((outline.description or "").split()),
        outline.canonical and without_fragment(outline.canonical),
        any(map(_NOINDEX.search, robots + reply.header_values("x-robots-tag"))),
        any(reference.kind == "refresh" for reference in outline.references),
        is_script_shell(outline),
        None if reply.truncated else anchors,
        heading_hash(outline),
        min(reply.url, *outline.translations) if outline.translations else None,
        *notice_in(reply, outline),
    )
