"""What a round has changed: the difference between the rows at its start and the rows now.

Both sets are made by the same code, so whatever takes a row out of an export shows as a change.
"""

import difflib
import hashlib
import json
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from sqlite3 import Connection
from typing import Any

from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.result import NOT_COMPARED
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import at_start, change_of, is_standard_row, version_time
from crawlerproj.export.rows import Row, result_rows
from crawlerproj.export.selection import Selection
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.rounds import Round, round_of

_IDENTIFIERS = ("id", "sku", "url")
_VERDICTS = ("opt_outs", "duplicate_of", "near_duplicate_of")
"""Added fields that can change while the page stays the same."""
_SCHEMA = """
    CREATE TABLE records (record BLOB);
    CREATE TABLE old (digest BLOB, identity TEXT, row BLOB, successor INTEGER);
    CREATE TABLE new (identity TEXT, row BLOB);
    CREATE INDEX by_digest ON old (digest);
    CREATE INDEX by_successor ON old (successor, identity);
"""
_CANCEL = "DELETE FROM old WHERE rowid = (SELECT rowid FROM old WHERE digest = ?)"
_PAIR = """
    UPDATE old SET successor = ?
    WHERE rowid = (SELECT rowid FROM old WHERE successor IS NULL AND identity = ?)
"""
_PAIRS = "SELECT new.row, old.row FROM new LEFT JOIN old ON successor = new.rowid"


def changed_rows(records: Iterable[Record], pages: PageReader) -> Iterator[Row]:
    """Yield the rows that are gone, then the new and changed ones: the order to apply them in."""
    current, earlier = round_of(pages.reader), pages.at_round_start()
    with scratch_database(_SCHEMA) as db:
        # The records are read twice, and a running job must not move in between.
        suspects = (each for each in records if _may_differ(each, current, pages, earlier))
        db.executemany("INSERT INTO records VALUES (?)", ([pickle.dumps(r)] for r in suspects))
        old_records = (at_start(record, current) for record in _records_in(db))
        for identity, row in _identified(result_rows(old_records, earlier)):
            values = (_digest(row, pages), identity, pickle.dumps(row))
            db.execute("INSERT INTO old VALUES (?, ?, ?, NULL)", values)
        for identity, row in _identified(result_rows(_records_in(db), pages)):
            if not db.execute(_CANCEL, [_digest(row, pages)]).rowcount:
                db.execute("INSERT INTO new VALUES (?, ?)", (identity, pickle.dumps(row)))
        db.executemany(_PAIR, db.execute("SELECT rowid, identity FROM new"))

        blank = dict.fromkeys(pages.selection.added_fields)
        for (stored,) in db.execute("SELECT row FROM old WHERE successor IS NULL"):
            record, fields, _ = pickle.loads(stored)
            fields = {"url": fields["url"]} if is_standard_row(fields) else fields
            yield Row(record, fields, blank | {"change": "gone"})
        for new, old in db.execute(_PAIRS):
            yield _with_change(
                pickle.loads(new), old and pickle.loads(old), current, pages.selection
            )


def _may_differ(record: Record, current: Round, pages: PageReader, earlier: PageReader) -> bool:
    selection, url = pages.selection, record.link.url
    if change_of(record, current) or selection.finds_duplicates:
        return True
    if selection.needs_archive and at_start(record, current).visit != record.visit:
        return True
    return selection.finds_opt_outs and pages.opt_outs.source(url) != earlier.opt_outs.source(url)


def _records_in(db: Connection) -> Iterator[Record]:
    return (pickle.loads(stored) for (stored,) in db.execute("SELECT record FROM records"))


def _identified(rows: Iterable[Row]) -> Iterator[tuple[str | None, Row]]:
    """Give each row what tells it from the others in both versions, if anything does."""
    for key, group in groupby(rows, lambda row: row.record.link.key.hex()):
        of_page = list(group)
        uses = Counter(repr(field) for row in of_page for field in row.fields.items())
        for row in of_page:
            own = [field[0] for field in row.fields.items() if uses[repr(field)] == 1]
            named = [name for name in _IDENTIFIERS if name in own and row.fields[name] is not None]
            if is_standard_row(row.fields):
                yield row.fields["url"], row
            elif named:
                yield repr((named[0], row.fields[named[0]])), row
            else:
                yield repr((key, own[0], row.fields[own[0]])) if own else None, row


def _digest(row: Row, pages: PageReader) -> bytes:
    """Hash what a row is compared by. The crawl has judged a page's content, tokens aside."""
    names = (*_VERDICTS, *(selector.name for selector in pages.selection.selectors))
    compared: list[Any] = [row.added.get(name) for name in names]
    if is_standard_row(row.fields) or not version_time(row.record):
        fields = {name: value for name, value in row.fields.items() if name not in NOT_COMPARED}
        compared += [fields, version_time(row.record)]
    else:
        compared += [row.fields, row.added.get("text"), row.added.get("markdown")]
    return hashlib.sha256(json.dumps(compared, sort_keys=True).encode()).digest()


def _with_change(new: Row, old: Row | None, current: Round, selection: Selection) -> Row:
    change = "changed" if old else "new"
    if old and is_standard_row(new.fields):  # A 404 has a row too.
        change = change_of(new.record, current) or change
    added = new.added | {"change": change}
    if old and change == "changed" and (selection.markdown or selection.text):
        name = "markdown" if selection.markdown else "text"
        before, after = ((row.added[name] or "").splitlines() for row in (old, new))
        lines = difflib.unified_diff(before, after, "before", "after", lineterm="")
        added["diff"] = "".join(f"{line}\n" for line in lines) or None
    return new._replace(added=added)
