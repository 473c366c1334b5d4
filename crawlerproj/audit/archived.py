"""Reading the archived pages and style sheets into the graph, on several cores if need be."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from crawlerproj.archive.bodies import Bodies
from crawlerproj.audit.graph import LinkGraph, StoredBody
from crawlerproj.audit.links import Links, Targets, gather
from crawlerproj.core.failures import FetchError
from crawlerproj.core.helpers.mapping import map_in_order
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import without_fragment
from crawlerproj.page.content import Content
from crawlerproj.page.fingerprint import Fingerprint
from crawlerproj.page.near_duplicates import NearDuplicateIndex

PAGES_COMPARED = 10_000
"""Looking for near-duplicates takes milliseconds a page, so larger jobs go without."""
_MOST_PROCESSES = 4
"""Each holds a copy of the graph's targets, and more would save little time."""
_USUAL_COMPRESSION = 4
_NOINDEX = re.compile(r"\bnoindex\b|(?:^|,)\s*none\s*(?:,|$)", re.IGNORECASE)

_Body = tuple[int, Reply]
"""A URL's number, and its response."""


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
    """It has scripts, but no heading and no link: its content is not in its HTML."""
    anchors: str | None


class _Reading(NamedTuple):
    links: Links | None = None
    page: PageFacts | None = None
    fingerprint: Fingerprint | None = None
    problem: str | None = None
    """The URL of a body that cannot be read, and why."""


def read_archive(graph: LinkGraph, bodies: Bodies, processes: int) -> None:
    """Raises `CrawlerError` if the archive fails. What was read until then stays in the graph."""
    read = partial(_read_batch, graph.file, graph.is_list, graph.body_count <= PAGES_COMPARED)
    processes = min(processes, _MOST_PROCESSES)
    if bodies.store.is_remote:
        fetched = ((None, body) for body in _replies(bodies, graph.bodies()))
        results = map_in_order(read, fetched, lambda body: len(body[1].body), processes)
    else:
        stored = ((None, body) for body in graph.bodies())
        read_stored = partial(_read_from_folder, read, bodies)
        results = map_in_order(read_stored, stored, _likely_size, processes)
    with closing(NearDuplicateIndex()) as index:
        for _, reading in results:
            if reading.problem:
                graph.unread += 1
                graph.first_unread = graph.first_unread or reading.problem
            if reading.links:
                graph.add_links([reading.links])
            if page := reading.page:
                graph.db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", page)
                if reading.fingerprint:
                    _compare(graph.db, index, page.number, reading.fingerprint)


def _likely_size(body: StoredBody) -> int:
    return body.size * _USUAL_COMPRESSION


def _compare(
    db: sqlite3.Connection, index: NearDuplicateIndex, number: int, mark: Fingerprint
) -> None:
    [content] = db.execute("SELECT content FROM urls WHERE number = ?", (number,)).fetchone()
    if content and (other := index.match_or_add(content, mark)):
        db.execute("INSERT OR IGNORE INTO resembles VALUES (?, ?)", (content, other))


def _replies(bodies: Bodies, stored: Iterable[StoredBody]) -> Iterator[_Body]:
    replies = bodies.replies_at((each.number, each.capture) for each in stored)
    return ((number, reply) for number, reply in replies if reply)


def _read_from_folder(
    read: Callable[[Iterable[_Body]], list[_Reading]], bodies: Bodies, batch: list[StoredBody]
) -> list[_Reading]:
    """Any process can read a folder, so no body has to pass between them."""
    return read(_replies(bodies, batch))


def _read_batch(
    file: Path, is_list: bool, compares: bool, batch: Iterable[_Body]
) -> list[_Reading]:
    """Read each body. Helper processes run this."""
    targets, readings = _targets_in(file, is_list), []
    for number, reply in batch:
        try:
            readings.append(_read(number, reply, targets, compares))
        except FetchError as error:  # The crawl's referrers stand in for its links.
            readings.append(_Reading(problem=f"{reply.url} ({error.text})"))
    return readings


@lru_cache(maxsize=1)
def _targets_in(file: Path, is_list: bool) -> Targets:
    """Each process opens the graph once, and keeps what it has looked up."""
    db = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True, check_same_thread=False)
    return Targets(db, is_list=is_list)


def _read(number: int, reply: Reply, targets: Targets, compares: bool) -> _Reading:
    content = Content(reply)
    if content.is_style_sheet:
        return _Reading(gather(number, reply.url, content.references, targets))
    if (outline := content.outline) is None:
        return _Reading()
    if refresh := content.refresh_header:
        outline.references.append(refresh)
    links = gather(number, reply.url, outline.references, targets)
    return _Reading(
        links, _facts(number, reply, outline), content.fingerprint if compares else None
    )


def _facts(number: int, reply: Reply, outline: Outline) -> PageFacts:
    kinds = {reference.kind for reference in outline.references}
    anchors = json.dumps(list(outline.anchors)) if outline.anchors else "[]"
    robots = [content for name, content in outline.meta if name in ("robots", "googlebot")]
    return PageFacts(
        number,
        " ".join((outline.title or "").split()),
        " ".join((outline.description or "").split()),
        outline.canonical and without_fragment(outline.canonical),
        any(map(_NOINDEX.search, robots + reply.header_values("x-robots-tag"))),
        "refresh" in kinds,
        "script" in kinds and not outline.first_heading and not _has_labelled_link(outline),
        None if reply.truncated else anchors,
    )


def _has_labelled_link(outline: Outline) -> bool:
    return any(each.kind == "link" and each.text for each in outline.references)
