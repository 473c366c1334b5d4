"""A sitemap of the pages that may be indexed."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from urllib.parse import quote

from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.canonical import canonical
from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import origin
from crawlerproj.export.file import replacing
from crawlerproj.export.pages import PageReader
from crawlerproj.export.rows import documents_of

MAX_URLS = 50_000
MAX_BYTES = 50_000_000
"""The protocol's limits for one file."""

_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_SCHEMA = "CREATE TABLE entries (url PRIMARY KEY, xml) WITHOUT ROWID"


def write_sitemap(pages: PageReader, name: str) -> int:
    """Write one file, or an index and its parts if the pages do not fit in one."""
    with scratch_database(_SCHEMA) as db:
        db.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", _entries(pages))
        totals = "SELECT count(*), min(url), max(length(xml)) FROM entries"
        count, first_url, longest = db.execute(totals).fetchone()
        per_file = min(MAX_URLS, MAX_BYTES // (longest or 1))
        entries = db.execute("SELECT xml FROM entries ORDER BY url")
        if count <= per_file:
            _write(name, "urlset", (xml for (xml,) in entries))
            return int(count)
        if name == "-":
            raise UsageError("these pages need several sitemaps: give a file's name")
        path, parts = Path(name), list[str]()
        while batch := entries.fetchmany(per_file):
            part = path.with_stem(f"{path.stem}-{len(parts) + 1}")
            _write(str(part), "urlset", (xml for (xml,) in batch))
            location = escape(f"{origin(first_url)}/{quote(part.name)}")
            parts.append(f"<sitemap><loc>{location}</loc></sitemap>\n")
        _write(name, "sitemapindex", parts)
        return int(count)


def _entries(pages: PageReader) -> Iterator[tuple[str, str]]:
    for record, extract in documents_of(pages):
        url, fields = record.link.url, extract.fields
        is_canonical = canonical(fields.get("canonical") or url) == canonical(url)
        is_get = record.visit and record.visit.capture and record.visit.capture.method == "GET"
        if is_canonical and is_get and "noindex" not in (fields.get("opt_outs") or ()):
            day = (fields.get("modified") or "")[:10]
            lastmod = f"<lastmod>{day}</lastmod>" if day else ""
            yield url, f"<url><loc>{escape(url)}</loc>{lastmod}</url>\n"


def _write(name: str, tag: str, entries: Iterable[str]) -> None:
    with replacing(name) as file:
        head = f'<?xml version="1.0" encoding="UTF-8"?>\n<{tag} xmlns="{_NAMESPACE}">\n'
        file.stream.write(head.encode())
        file.stream.writelines(entry.encode() for entry in entries)
        file.stream.write(f"</{tag}>\n".encode())
