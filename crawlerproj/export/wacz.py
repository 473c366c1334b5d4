"""A job's archive as one WACZ 1.1.1 file: a ZIP of WARC files, their index and a list of pages."""

import hashlib
import json
import struct
import time
import zipfile
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any, BinaryIO

from crawlerproj import __version__
from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.growing_file import end_of_whole_records
from crawlerproj.archive.records import warc_date
from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FetchError
from crawlerproj.core.output import to_json
from crawlerproj.core.result import timestamp
from crawlerproj.export.cdxj import open_index, reply_in
from crawlerproj.export.records import is_page, is_standard_row, succeeded
from crawlerproj.frontier.codec import decode_capture, encode_capture
from crawlerproj.frontier.jobs import rows
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.page.content import Content, may_be_html

_CHUNK_BYTES = 1 << 20
_SCHEMA = """
    -- `file` and `capture` say where the body lies, if the title has to come from there.
    CREATE TABLE pages (url, date, depth, title, file, capture);
    CREATE INDEX by_file ON pages (file);
"""


def write_wacz(reader: JobReader, bodies: Bodies, stream: BinaryIO) -> int:
    """Reads each WARC file once, and returns the number of pages."""
    bodies.require_archive()
    with open_index(reader) as index, scratch_database(_SCHEMA) as pages:
        for record in (each.archived for each in reader.records()):
            if record.visit:
                index.add(record.visit)
                _add_page(pages, record)
        files = list(index.files())
        if not files:
            raise CrawlerError("the job has archived nothing, and a WACZ cannot be empty")

        package = _Package(stream)
        for file, indexed_bytes in files:
            with bodies.store.open(file) as warc:
                # A file that is being written may end in half a record.
                size = end_of_whole_records(warc, indexed_bytes)
                package.add(f"archive/{file}", _chunks(warc, file, size), zipfile.ZIP_STORED)
                index.read_originals(file, warc)
                _read_titles(pages, file, warc)
        package.add("indexes/index.cdx", index.lines())
        package.add("pages/pages.jsonl", _page_lines(pages))
        package.finish(title=reader.notes().get("start") or reader.notes().get("spider"))
        return int(pages.execute("SELECT count(*) FROM pages").fetchone()[0])


class _Package:
    """The ZIP file, and the manifest of what is in it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._zip = _ZipFile(stream, "w")
        self._resources: list[dict[str, Any]] = []

    def add(self, path: str, chunks: Iterable[bytes], method: int = zipfile.ZIP_DEFLATED) -> str:
        """Returns the content's hash."""
        entry = zipfile.ZipInfo(path, time.localtime()[:6])
        entry.compress_type, entry.external_attr = method, 0o644 << 16
        # ReplayWeb.page overlooks the local header's Zip64 field unless the central directory has
        # an extra field too. This one is the entry's Unix time.
        entry.extra = struct.pack("<2sHBL", b"UT", 5, 1, int(time.time()))
        digest = hashlib.sha256()
        with self._zip.open(entry, "w", force_zip64=True) as content:
            for chunk in chunks:
                content.write(chunk)
                digest.update(chunk)
        name, sha256 = path.rpartition("/")[2], f"sha256:{digest.hexdigest()}"
        self._resources.append(
            {"name": name, "path": path, "hash": sha256, "bytes": entry.file_size, "type": "file"}
        )
        return sha256

    def finish(self, title: str | None) -> None:
        manifest = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title or "A crawl",
            "created": warc_date(timestamp()),
            "software": f"crawlerproj {__version__}",
            "resources": self._resources,
        }
        sha256 = self.add("datapackage.json", [json.dumps(manifest, indent=2).encode()])
        digest = {"path": "datapackage.json", "hash": sha256}
        self.add("datapackage-digest.json", [json.dumps(digest).encode()])
        self._zip.close()


class _ZipFile(zipfile.ZipFile):
    def __del__(self) -> None:
        """After a failure, closing would pass what is on a pipe off as a whole ZIP."""


def _add_page(pages: Connection, record: Record) -> None:
    visit = record.visit
    if not (visit and (capture := visit.capture) and capture.method == "GET"):
        return
    if not (is_page(record) and succeeded(record) and may_be_html(visit.content_type)):
        return
    row = next(iter(rows(record)), {})
    body = capture.original or capture
    # Another spider's `title` may be that of a product, and a page without a type may be no HTML.
    is_titled = is_standard_row(row) and isinstance(row["title"], str)
    source = (row["title"], None, None) if is_titled else (None, body.file, encode_capture(body))
    values = (capture.url, capture.served.date, record.link.depth, *source)
    pages.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", values)


def _read_titles(pages: Connection, file: str, warc: BinaryIO) -> None:
    for number, stored in pages.execute("SELECT rowid, capture FROM pages WHERE file = ?", (file,)):
        content = Content(reply_in(warc, decode_capture(stored)))
        try:
            document = content.document
        except FetchError:
            continue  # It is listed by its URL.
        if document is None:
            pages.execute("DELETE FROM pages WHERE rowid = ?", (number,))
        else:
            pages.execute("UPDATE pages SET title = ? WHERE rowid = ?", (document.title, number))


def _page_lines(pages: Connection) -> Iterator[bytes]:
    yield b'{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}\n'
    listed = pages.execute("SELECT url, date, title FROM pages ORDER BY depth, url")
    for number, (url, date, title) in enumerate(listed, 1):
        page = {"id": str(number), "url": url, "ts": date, "title": title or url}
        yield f"{to_json(page)}\n".encode()


def _chunks(warc: BinaryIO, file: str, size: int) -> Iterator[bytes]:
    warc.seek(0)
    while size:
        if not (chunk := warc.read(min(size, _CHUNK_BYTES))):
            raise CrawlerError(f"cannot read the archive file {file}: it is cut short")
        size -= len(chunk)
        yield chunk
