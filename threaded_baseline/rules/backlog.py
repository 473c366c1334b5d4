"""The list, grouped by origin and without repeats, on disk so that its length costs no memory."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.core.errors import CrawlerError

_SCHEMA = """
CREATE TABLE entries (line TEXT, url TEXT, shown BLOB, never_changes INTEGER);
CREATE TABLE lines (name TEXT UNIQUE);
CREATE INDEX by_line ON entries (line);
CREATE INDEX by_url ON entries (url);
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
    def __init__(self) -> None:
        self.size = 0
        # Without a name, SQLite makes a file only when its cache overflows, and removes it.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def add(self, line: str, entry: Entry) -> None:
        # Bytes, because an argument may hold what is not UTF-8.
        shown = None if entry.shown == entry.url else entry.shown.encode("utf-8", "surrogatepass")
        self._write("INSERT OR IGNORE INTO lines VALUES (?)", line)
        self._write(_INSERT, line, entry.url, shown, entry.never_changes)
        self.size += 1

    def exclude(self, url: str) -> None:
        """Know a URL from now on, though it is in no line."""
        self._write(_INSERT, None, url, None, False)

    def __contains__(self, url: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM entries WHERE url = ?", (url,)).fetchone())

    def lines(self) -> Iterator[str]:
        """The lines that there are now, in the order in which they began."""
        count = self._db.execute("SELECT count(*) FROM lines").fetchone()[0]
        query = "SELECT name FROM lines WHERE rowid = ?"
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

    def _write(self, statement: str, *values: object) -> None:
        try:
            self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise CrawlerError(f"cannot keep the list in the temporary folder: {error}") from error


def _text(shown: bytes | None, url: str) -> str:
    return url if shown is None else shown.decode("utf-8", "surrogatepass")
