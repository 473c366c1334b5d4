"""Reading the archived pages and style sheets into the graph, on several cores if need be."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from crawlerproj.archive.bodies import Bodies
from crawlerproj.audit.graph import LinkGraph, StoredBody
from crawlerproj.audit.links import Links, Targets, gather
from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import without_fragment
from crawlerproj.export.parallel import map_in_processes
from crawlerproj.page.content import Content
from crawlerproj.page.fingerprint import Fingerprint
from crawlerproj.page.near_duplicates import NearDuplicateIndex

PAGES_COMPARED = 10_000
"""Looking for near-duplicates takes milliseconds a page, so larger jobs go without."""
_MOST_PROCESSES = 4
"""Each holds a copy of the graph's targets, and more would save little time."""
_BATCH_BYTES = 1_000_000
_BATCH_BODIES = 500
_USUAL_COMPRESSION = 4
_NOINDEX = re.compile(r"\bnoindex\b|(?:^|,)\s*none\s*(?:,|$)", re.IGNORECASE)

_Item = TypeVar("_Item")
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
    links: Links
    page: PageFacts | None = None
    fingerprint: Fingerprint | None = None


def read_archive(graph: LinkGraph, bodies: Bodies, processes: int) -> None:
    """Raises `CrawlerError` if the archive fails. What was read until then stays in the graph."""
    read = partial(_read_batch, graph.file, graph.is_list, graph.body_count <= PAGES_COMPARED)
    processes = min(processes, _MOST_PROCESSES)
    if bodies.store.is_remote:
        fetched = _batches(_replies(bodies, graph.bodies()), lambda body: len(body[1].body))
        results = map_in_processes(read, fetched, processes)
    else:
        stored = _batches(graph.bodies(), lambda body: body.size * _USUAL_COMPRESSION)
        results = map_in_processes(partial(_read_from_folder, read, bodies), stored, processes)
    with closing(NearDuplicateIndex()) as index:
        for _, readings in results:
            graph.add_links(reading.links for reading in readings)
            pages = (reading.page for reading in readings if reading.page)
            graph.db.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", pages)
            for reading in readings:
                if reading.page and reading.fingerprint:
                    _compare(graph.db, index, reading.page.number, reading.fingerprint)


def _compare(
    db: sqlite3.Connection, index: NearDuplicateIndex, number: int, mark: Fingerprint
) -> None:
    [content] = db.execute("SELECT content FROM urls WHERE number = ?", (number,)).fetchone()
    if content and (other := index.match_or_add(content, mark)):
        db.execute("INSERT OR IGNORE INTO resembles VALUES (?, ?)", (content, other))


def _batches(
    items: Iterable[_Item], size_of: Callable[[_Item], int]
) -> Iterator[tuple[None, list[_Item]]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= _BATCH_BYTES or len(batch) >= _BATCH_BODIES:
            yield None, batch
            batch, size = [], 0
    yield None, batch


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
    """This is what the other processes run."""
    targets, readings = _targets_in(file, is_list), []
    for number, reply in batch:
        # Where a body cannot be read, the crawl's referrers stand in for its links.
        with suppress(FetchError):
            if reading := _read(number, reply, targets, compares):
                readings.append(reading)
    return readings


@lru_cache(maxsize=1)
def _targets_in(file: Path, is_list: bool) -> Targets:
    """Each process opens the graph once, and keeps what it has looked up."""
    return Targets(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True), is_list=is_list)


def _read(number: int, reply: Reply, targets: Targets, compares: bool) -> _Reading | None:
    content = Content(reply)
    if content.is_style_sheet:
        return _Reading(gather(number, reply.url, content.references, targets))
    if (outline := content.outline) is None:
        return None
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
