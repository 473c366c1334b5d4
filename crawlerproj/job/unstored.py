"""Requests that cannot be stored, such as those with a lambda for a callback.

Such a request waits in memory. The job only holds a skip in its place, which names its parent,
until its outcome replaces that. If the run ends first, the next one fetches the parent again.
"""

from collections.abc import Iterator
from dataclasses import replace

from crawlerproj.frontier.model import Link, Record, State
from crawlerproj.frontier.protocol import JobReader

NOT_STORED = "its request could not be stored"
UNSTORED_NOTE = "has_unstored_requests"
_MARK, _SHARING = "child of ", " sharing"


def child_of(parent: Link | None, *, shares: bool = False) -> str:
    """The `Link.request` of a request that cannot be stored."""
    return f"{_MARK}{parent.key.hex()} {parent.host}{_SHARING * shares}" if parent else _MARK


def is_unstored(link: Link) -> bool:
    return link.request is not None and link.request.startswith(_MARK)


def made_again(reader: JobReader, record: Record | None) -> Iterator[Record]:
    """The records to rewrite so that this one is fetched: itself, or its stored ancestor."""
    asked_for = record
    while record and is_unstored(record.link):
        yield _awaited(record)
        parent = (record.link.request or "").removeprefix(_MARK).removesuffix(_SHARING)
        key, _, host = parent.partition(" ")
        record = reader.record(host, bytes.fromhex(key)) if key else None
    if record:
        visit = record.visit
        if visit and record is not asked_for:  # After a 304, its callback would not run.
            visit = replace(visit, etag=None, last_modified=None)
        yield Record(replace(record.link, refusal=None), State.WAITING, visit)


def siblings_of_the_lost(reader: JobReader) -> Iterator[Record]:
    """Yield the finished requests that shared objects with lost ones, to be made again too."""
    waiting = (each for each in reader.records(State.REFUSED) if each.skip_reason == NOT_STORED)
    families = {
        each.link.request for each in waiting if (each.link.request or "").endswith(_SHARING)
    }
    for record in reader.records(State.DONE) if families else ():
        if record.link.request in families:
            yield _awaited(record)


def _awaited(record: Record) -> Record:
    return Record(replace(record.link, refusal=NOT_STORED), State.REFUSED, record.visit, NOT_STORED)
