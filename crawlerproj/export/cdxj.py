"""A CDXJ index of a job's archive, as pywb reads it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import BinaryIO

from crawlerproj.archive.bodies import Bodies, read_reply
from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.capture import Capture
from crawlerproj.core.reply import Reply
from crawlerproj.frontier.codec import decode_capture, encode_capture
from crawlerproj.frontier.keys import exchange_name
from crawlerproj.frontier.model import Visit
from crawlerproj.frontier.protocol import JobReader

_SCHEMA = """
    -- An original that is no URL's latest record has no line until it has been read.
    CREATE TABLE captures (file, offset, length, capture, line, PRIMARY KEY (file, offset));
"""


def write_cdxj(reader: JobReader, bodies: Bodies, stream: BinaryIO) -> int:
    bodies.require_archive()
    with open_index(reader) as index:
        for record in (each.archived for each in reader.records()):
            if record.visit:
                index.add(record.visit)
        for file, start, end in index.unread_spans():
            with bodies.store.open(file, start, end) as warc:
                index.read_originals(file, warc)
        count = 0
        for line in index.lines():
            stream.write(line)
            count += 1
    return count


class Index:
    """Each URL's latest record, what its page loaded, and the originals that those refer to."""

    def __init__(self, db: Connection, reader: JobReader) -> None:
        self._db = db
        self._reader = reader

    def add(self, visit: Visit) -> None:
        """Only a GET is indexed: a replay tool would give a POST's answer for its URL."""
        if visit.capture is not None and (served := visit.capture.served).method == "GET":
            self._add(served, _line(served, visit.status, visit.content_type))
        if visit.loaded:
            names = [exchange_name("GET", url, b"") for url in visit.loaded]
            for loaded in map(decode_capture, self._reader.values(names).values()):
                self._add(loaded, _line(loaded, None, None) if loaded.original else None)

    def files(self) -> Iterator[tuple[str, int]]:
        """Each WARC file, with the end of its last indexed record."""
        return self._db.execute("SELECT file, max(offset + length) FROM captures GROUP BY file")

    def unread_spans(self) -> list[tuple[str, int, int]]:
        """The files that `read_originals` must see, each with the span that it reads."""
        return self._db.execute(
            "SELECT file, min(offset), max(offset + length) FROM captures"
            " WHERE line IS NULL GROUP BY file"
        ).fetchall()

    def read_originals(self, file: str, warc: BinaryIO) -> None:
        unread = "SELECT capture FROM captures WHERE file = ? AND line IS NULL"
        for (stored,) in self._db.execute(unread, (file,)):
            original = decode_capture(stored)
            reply = reply_in(warc, original)
            self._store("REPLACE", original, _line(original, reply.status, reply.content_type))

    def lines(self) -> Iterator[bytes]:
        return (line for (line,) in self._db.execute("SELECT line FROM captures ORDER BY line"))

    def _add(self, capture: Capture, line: bytes | None) -> None:
        self._store("REPLACE" if line else "IGNORE", capture, line)
        if capture.original is not None:
            self._store("IGNORE", capture.original, None)

    def _store(self, on_conflict: str, capture: Capture, line: bytes | None) -> None:
        unread = encode_capture(capture) if line is None else None
        values = (capture.file, capture.offset, capture.length, unread, line)
        self._db.execute(f"INSERT OR {on_conflict} INTO captures VALUES (?, ?, ?, ?, ?)", values)


@contextmanager
def open_index(reader: JobReader) -> Iterator[Index]:
    with scratch_database(_SCHEMA) as db:
        yield Index(db, reader)


def reply_in(warc: BinaryIO, original: Capture) -> Reply:
    return read_reply(original, lambda at: os.pread(warc.fileno(), at.length, at.offset))


def _line(capture: Capture, status: int | None, content_type: str | None) -> bytes:
    from surt import surt  # It loads requests, which other exports need not wait for.

    media_type = (content_type or "").partition(";")[0].strip() or "unk"
    fields = {
        "url": capture.url,
        "mime": "warc/revisit" if capture.original else media_type,
        "status": str(status or "-"),
        "digest": f"sha256:{capture.stored_hash}",
        "length": str(capture.length),
        "offset": str(capture.offset),
        "filename": capture.file,
    }
    seconds = re.sub(r"\D", "", capture.date)[:14]
    return f"{surt(capture.url)} {seconds} {json.dumps(fields)}\n".encode()
