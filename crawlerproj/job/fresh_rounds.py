"""The rounds of a user's spider, each of which starts afresh from `start()`.

Its stored requests hold what last round's pages said, so none of them is sent again. Each record is
set back to "not reached", with its items, until the spider makes that request anew.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.failures import FailureKind
from crawlerproj.frontier.model import KEPT, Record, State, Visit
from crawlerproj.frontier.protocol import Frontier, JobReader
from crawlerproj.job.versions import Versions

NOT_REACHED = "not reached in this round"
_VALUES_OF_A_ROUND = ("spider.", "cookies:")
_BATCH = 2000
_SCHEMA = """
    CREATE TABLE unreached (url TEXT, referrer TEXT);
    CREATE INDEX children ON unreached (referrer);
    CREATE TABLE failed (url TEXT PRIMARY KEY);
"""
_ADD_DESCENDANTS = """
    WITH RECURSIVE behind (url) AS (
        SELECT url FROM failed
        UNION SELECT unreached.url FROM unreached JOIN behind ON referrer = behind.url
    )
    INSERT OR IGNORE INTO failed SELECT url FROM behind
"""


async def clear(frontier: Frontier, reader: JobReader, *, prunes: bool) -> None:
    """Set every record back, and forget the spider's state and cookies. It may be done twice.

    If it `prunes`, records go that have no version left, such as those that were gone last round.
    """
    for prefix in _VALUES_OF_A_ROUND:
        await frontier.forget_values(prefix)
    records = reader.records()
    while batch := list(islice(records, _BATCH)):
        await frontier.rewrite([_unreached(record, record.visit) for record in batch])
        if prunes:
            await frontier.forget([record.link for record in batch if record.attempt is None])
        await asyncio.sleep(0)  # A signal, or a lease's renewal, may be waiting.


async def settle(frontier: Frontier, reader: JobReader, versions: Versions, run: int) -> None:
    """Mark as gone what a whole round has not reached, unless a failed request stood in its way."""
    settled = _settled(reader, versions, run)
    while batch := list(islice(settled, _BATCH)):
        await frontier.rewrite(batch)


def _settled(reader: JobReader, versions: Versions, run: int) -> Iterator[Record]:
    def unreached() -> Iterator[Record]:
        for record in reader.records(State.REFUSED):
            if record.skip_reason == NOT_REACHED and record.attempt:
                yield record

    with scratch_database(_SCHEMA) as db:
        family = ((record.link.url, record.link.referrer) for record in unreached())
        if not db.executemany("INSERT INTO unreached VALUES (?, ?)", family).rowcount:
            return
        for record in reader.records(State.DONE, State.SKIPPED):
            is_missing = record.skip_reason == FailureKind.NOT_ARCHIVED.lower()
            if is_missing or (record.attempt and record.attempt.says_nothing):
                db.execute("INSERT OR IGNORE INTO failed VALUES (?)", [record.link.url])
        db.execute(_ADD_DESCENDANTS)
        for record in unreached():
            assert record.visit is not None
            if db.execute("SELECT 1 FROM failed WHERE url = ?", [record.link.url]).fetchone():
                yield _unreached(record, record.visit, NOT_REACHED + KEPT * bool(record.visit.rows))
            else:
                yield _unreached(record, versions.after(record.visit, None, run))


def _unreached(record: Record, visit: Visit | None, reason: str = NOT_REACHED) -> Record:
    return Record(replace(record.link, refusal=reason, request=None), State.REFUSED, visit, reason)
