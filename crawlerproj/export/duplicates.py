"""Which of a job's pages repeat another.

This is worked out from the rows that are exported, not from the archive's revisit records: those
may refer to a body that its URL no longer has, and leaving the copy out would then lose the page.
"""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from contextlib import closing
from sqlite3 import Connection
from typing import NamedTuple

from crawlerproj.archive.scratch import scratch_database
from crawlerproj.export.extract import Extract
from crawlerproj.export.records import row_url
from crawlerproj.frontier.model import Record
from crawlerproj.page.near_duplicates import NearDuplicateIndex

_EMPTY_HASH = hashlib.sha256().hexdigest()

_SCHEMA = """
    CREATE TABLE records (id INTEGER PRIMARY KEY, fingerprint BLOB, record BLOB);
    CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT, hash TEXT, is_copy, depth INTEGER);
    CREATE TABLE near_duplicates (id INTEGER PRIMARY KEY, url TEXT);
    CREATE TABLE firsts (hash TEXT PRIMARY KEY, id INTEGER, url TEXT, depth INTEGER) WITHOUT ROWID;
"""
_NEAREST_THE_START = "depth, length(url), url"
_CHOOSE_FIRSTS = f"""
    INSERT OR IGNORE INTO firsts
    SELECT hash, id, url, depth FROM pages ORDER BY hash, is_copy, {_NEAREST_THE_START}, id
"""
_VERDICTS = """
    SELECT record, CASE WHEN firsts.id != records.id THEN firsts.url END, near_duplicates.url
    FROM records
    LEFT JOIN pages ON pages.id = records.id
    LEFT JOIN firsts ON firsts.hash = pages.hash
    LEFT JOIN near_duplicates ON near_duplicates.id = records.id
    ORDER BY records.id
"""


class DuplicateOf(NamedTuple):
    """Each is the `url` of another row."""

    duplicate_of: str | None = None
    near_duplicate_of: str | None = None


def has_content(record: Record) -> bool:
    """Whether this is a success with a whole body. Errors and redirects are never duplicates."""
    visit = record.visit
    if visit is None or visit.error is not None or not 200 <= (visit.status or 0) < 300:
        return False
    if visit.capture and not visit.capture.source:
        return (visit.capture.original or visit.capture).reusable
    return visit.content_hash not in (None, _EMPTY_HASH)


def judge_duplicates(
    pages: Iterable[tuple[Record, Extract]],
) -> Iterator[tuple[Record, Extract, DuplicateOf]]:
    """Each page, in the order given, with its verdict.

    The pages wait in a temporary file. That bounds memory, and holds a running job still.
    """
    with scratch_database(_SCHEMA) as db:
        for number, (record, extract) in enumerate(pages):
            _store(db, number, record, extract)
        db.execute(_CHOOSE_FIRSTS)
        _find_near_duplicates(db)
        for stored, *verdict in db.execute(_VERDICTS):
            record, extract = pickle.loads(stored)
            yield record, extract, DuplicateOf(*verdict)


def _store(db: Connection, number: int, record: Record, extract: Extract) -> None:
    values = (number, pickle.dumps(extract.fingerprint), pickle.dumps((record, extract)))
    db.execute("INSERT INTO records VALUES (?, ?, ?)", values)
    visit = record.visit
    if visit and has_content(record):
        # Where it can, the verdict names the same original as the archive does.
        original = visit.capture and visit.capture.original
        is_copy = original is not None and original.url != record.link.url
        content_hash = visit.capture.content_hash if visit.capture else visit.content_hash
        db.execute(
            "INSERT INTO pages VALUES (?, ?, ?, ?, ?)",
            (number, row_url(record), content_hash, is_copy, record.link.depth),
        )


def _find_near_duplicates(db: Connection) -> None:
    with closing(NearDuplicateIndex()) as index:
        for number, url in db.execute(f"SELECT id, url FROM firsts ORDER BY {_NEAREST_THE_START}"):
            query = "SELECT fingerprint FROM records WHERE id = ?"
            page = pickle.loads(db.execute(query, (number,)).fetchone()[0])
            if page is not None and (match := index.match_or_add(url, page)):
                db.execute("INSERT INTO near_duplicates VALUES (?, ?)", (number, match))
