"""The URLs that a user gave, read once, with repeats merged."""

import hashlib
import json
import pickle
import sqlite3
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import IO

from rbloom import Bloom

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.urls import (
    credentials,
    has_scheme,
    hostname,
    origin,
    redact,
    repair,
    resolve,
    route_of,
    unwrap,
)

_BATCH = 5000
_BLOOM_URLS, _BLOOM_ERROR_RATE = 10_000_000, 0.01

Seed = tuple[str | None, tuple[str, ...]]
"""A URL, or None for text that is no URL, and the entries that gave it."""


class SeedList:
    """The crawl cannot start before the list is read, so reading does as little as it can.

    A long list takes little memory: entries wait in a temporary file, or, if a Bloom filter has
    seen their URL, in a temporary database. A false hit only moves an entry to the end.
    """

    def __init__(self, entries: Iterable[str] | None, source: str | None = None) -> None:
        """Read the `entries`, or None if a spider starts by itself. `source` is their file."""
        self.source = source
        self.hosts: set[str] = set()
        self.logins: dict[str, tuple[str, str]] = {}
        """Origin to the user and password that an entry gave."""
        self.first_url: str | None = None
        self.count = 0
        self.left = 0
        """How many URLs `merged` has yet to yield, but for the filter's few false hits."""
        with _explained():
            self._firsts = tempfile.TemporaryFile()  # noqa: SIM115
            self._db = sqlite3.connect("", check_same_thread=False)
            weakref.finalize(self, _close, self._firsts, self._db)
            self._db.execute("CREATE TABLE repeats (name TEXT, seed BLOB)")
            self._db.execute("CREATE INDEX by_name ON repeats (name)")
            self.digest = self._sort_entries(iter(entries or ()))
        if not self.count and entries is not None:
            raise UsageError(f"no URLs in {source or 'the list'}")

    def merged(self) -> Iterator[Seed]:
        """Yield each URL with its entries, in the list's order. It can be called once."""
        with _explained():
            for url, entry in self._first_entries():
                self.left -= 1
                yield self._with_repeats(_name(url, entry), [(url, entry)])
            while left := self._db.execute("SELECT name FROM repeats LIMIT 1").fetchone():
                yield self._with_repeats(left[0], [])

    def guessed_origins(self) -> frozenset[str]:
        """Return the http origins for which no entry has a scheme. Call it before `merged`."""
        typed: set[str] = set()
        guessed: set[str] = set()
        with _explained():
            repeats = (
                pickle.loads(seed) for (seed,) in self._db.execute("SELECT seed FROM repeats")
            )
            for url, entry in chain(self._first_entries(), repeats):
                if url and url.startswith("http:"):
                    (typed if has_scheme(entry) else guessed).add(origin(url))
        return frozenset(guessed - typed)

    def _first_entries(self) -> Iterator[tuple[str | None, str]]:
        self._firsts.seek(0)
        for _ in range(0, self.count, _BATCH):
            yield from pickle.load(self._firsts)

    def _sort_entries(self, entries: Iterator[str]) -> str:
        """Put the entries in their temporary places, and return their digest."""
        digest = hashlib.sha256()
        seen = Bloom(_BLOOM_URLS, _BLOOM_ERROR_RATE)
        while given := list(islice(entries, _BATCH)):
            urls, shown = list(map(repair, given)), list(map(redact, given))
            self._take_note_of(given, urls)
            digest.update(json.dumps(shown, separators=("", ""))[1:-1].encode())
            firsts = []
            for pair in zip(urls, shown, strict=True):
                if (name := pair[0] or _name(*pair)) in seen:
                    self._db.execute(
                        "INSERT INTO repeats VALUES (?, ?)", (name, pickle.dumps(pair))
                    )
                else:
                    seen.add(name)
                    firsts.append(pair)
            pickle.dump(firsts, self._firsts)
            self.left += len(firsts)
        return digest.hexdigest()[:12]

    def _take_note_of(self, entries: list[str], urls: list[str | None]) -> None:
        self.count += len(entries)
        self.first_url = self.first_url or next(filter(None, urls), None)
        self.hosts.update(map(hostname, filter(None, urls)))
        for entry, url in zip(entries, urls, strict=True):
            if "@" in entry and url and (login := credentials(entry)):
                self.logins[origin(url)] = login

    def _with_repeats(self, name: str, pairs: list[tuple[str | None, str]]) -> Seed:
        found = self._db.execute("SELECT seed FROM repeats WHERE name = ? ORDER BY rowid", (name,))
        if repeats := [pickle.loads(seed) for (seed,) in found]:
            self._db.execute("DELETE FROM repeats WHERE name = ?", (name,))
            pairs += repeats
        return pairs[0][0], tuple(entry for _, entry in pairs)


def with_routes(seeds: Iterable[Seed], *, is_list: bool) -> Iterator[Seed]:
    """Part the entries of each URL by their hash routes. A crawl also begins at the URL itself."""
    for url, entries in seeds:
        by_route: dict[str, list[str]] = {} if is_list else {"": []}
        for entry in entries:
            by_route.setdefault(
                route_of(resolve(unwrap(entry), url) or "") if url else "", []
            ).append(entry)
        yield from ((url and url + route, tuple(some)) for route, some in by_route.items())


def _close(file: IO[bytes], db: sqlite3.Connection) -> None:
    db.close()
    with suppress(OSError):  # On a full disk, what is left in its buffer cannot be written.
        file.close()


def _name(url: str | None, entry: str) -> str:
    """JSON carries the lone surrogates of undecodable arguments, which SQLite refuses."""
    return url or json.dumps(entry)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise CrawlerError(f"cannot sort the URLs in the temporary folder: {error}") from error
