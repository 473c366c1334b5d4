"""An index that finds a page's near-duplicate without comparing all pairs.

The SimHashes of similar texts differ in few bits, so they very likely agree in at least one of 16
bands of 20 bits, while unrelated ones agree in a band once in a million. Pages that share a band
are only candidates: their sketches decide.
"""

import sqlite3
from collections import Counter

from crawlerproj.page.fingerprint import SIMHASH_BITS, Fingerprint

_BAND_BITS = 20
# On a site whose pages are mostly template, many share bands. These bound the work for one page.
_PAGES_PER_BAND = 32
_CANDIDATES = 8


class NearDuplicateIndex:
    """It lies in a temporary file, so memory does not grow with the number of pages."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -32000;
            CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT, text, prose, heading, files);
            CREATE TABLE bands (band INTEGER, page INTEGER, PRIMARY KEY (band, page)) WITHOUT ROWID;
        """)
        self.comparisons = 0

    def match_or_add(self, url: str, page: Fingerprint) -> str | None:
        """The URL of an added page that this one resembles. If there is none, this one is added.

        A match is not added, so a chain of small changes never joins two different pages.
        """
        bands = _bands(page)
        shared: Counter[tuple[int]] = Counter()
        for band in bands:
            shared.update(
                self._db.execute(
                    "SELECT page FROM bands WHERE band = ? ORDER BY page DESC LIMIT ?",
                    (band, _PAGES_PER_BAND),
                )
            )
        for candidate, _ in shared.most_common(_CANDIDATES):
            self.comparisons += 1
            query = "SELECT url, text, prose, heading, files FROM pages WHERE id = ?"
            match, *marks = self._db.execute(query, candidate).fetchone()
            if page.resembles(*marks):
                return str(match)
        added = self._db.execute(
            "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?)",
            (url, page.text, page.prose, page.heading, page.files),
        ).lastrowid
        self._db.executemany("INSERT INTO bands VALUES (?, ?)", [(band, added) for band in bands])
        return None

    def close(self) -> None:
        self._db.close()


def _bands(page: Fingerprint) -> list[int]:
    """Each band's bits, after its place in the hash. Pages with other headings share none."""
    simhash, mask = page.simhash, (1 << _BAND_BITS) - 1
    bands = (at << _BAND_BITS | simhash >> at & mask for at in range(0, SIMHASH_BITS, _BAND_BITS))
    return [band << 32 | page.heading for band in bands]
