"""The list, grouped by origin and without repeats, on disk so that its length costs no memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.urls import origin

_TABLE = "CREATE TABLE entries (line TEXT, url TEXT, shown BLOB, never_changes INTEGER)"
# Sorting the list once is several times quicker than keeping these up while it is read.
_INDEXES = """
CREATE INDEX by_line ON entries (line);
CREATE INDEX by_url ON entries (url);
CREATE TABLE lines AS SELECT line FROM entries GROUP BY line ORDER BY min(rowid);
"""
_INSERT = "INSERT INTO entries VALUES (?, ?, ?, ?)"
_NEXT_IN_LINE = """
SELECT rowid, url, shown, never_changes FROM entries AS entry
WHERE line = ? AND rowid > ?
  AND (url IS NULL OR rowid = (SELECT min(rowid) FROM entries WHERE url = entry.url))
ORDER BY rowid LIMIT 1
"""


class Entry(NamedTuple):
    url: str | None
    """What to fetch; None for an entry that is no URL."""
    shown: str
    """The row's `url`."""
    never_changes: bool = False


class Backlog:
    def __init__(self, listed: Iterable[Entry]) -> None:
        """Each listed entry joins the line of its origin."""
        # Without a name, SQLite makes a file only when its cache overflows, and removes it.
        self._db = sqlite3.connect("")
        try:
            with _writing():
                self._db.execute(_TABLE)
                rows = (_row(origin(entry.url or ""), entry) for entry in listed)
                self.size = self._db.executemany(_INSERT, rows).rowcount
                self._db.executescript(_INDEXES)
        except BaseException:
            self._db.close()
            raise

    def add(self, line: str, entry: Entry) -> None:
        with _writing():
            self._db.execute(_INSERT, _row(line, entry))
        self.size += 1

    def exclude(self, url: str) -> None:
        """Know a URL from now on, though it is in no line."""
        with _writing():
            self._db.execute(_INSERT, (None, url, None, False))

    def __contains__(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM entries WHERE url = ?", (url,)).fetchone())

    def lines(self) -> Iterator[str]:
        """The list's origins, in the order in which they first come."""
        count = self._db.execute("SELECT count(*) FROM lines").fetchone()[0]
        query = "SELECT line FROM lines WHERE rowid = ?"
        return (self._db.execute(query, (n + 1,)).fetchone()[0] for n in range(count))

    def entries(self, line: str) -> Iterator[Entry]:
        """A line's entries, without those that repeat a URL."""
        place = 0
        while found := self._db.execute(_NEXT_IN_LINE, (line, place)).fetchone():
            place, url, shown, never_changes = found
            yield Entry(url, _text(shown, url), bool(never_changes))

    def repeats(self, url: str) -> Iterator[str]:
        """What is shown for each later entry with this URL."""
        query = "SELECT shown FROM entries WHERE url = ? ORDER BY rowid LIMIT -1 OFFSET 1"
        return (_text(shown, url) for (shown,) in self._db.execute(query, (url,)))

    def close(self) -> None:
        self._db.close()


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise CrawlerError(f"cannot keep the list in the temporary folder: {error}") from error


def _row(line: str, entry: Entry) -> tuple[object, ...]:
    # Bytes, because an argument may hold what is not UTF-8.
    shown = None if entry.shown == entry.url else entry.shown.encode("utf-8", "surrogatepass")
    return line, entry.url, shown, int(entry.never_changes)


def _text(shown: bytes | None, url: str) -> str:
    return url if shown is None else shown.decode("utf-8", "surrogatepass")
