"""A job's pages as Markdown documents with front matter, and all of them in one stream."""

import hashlib
import math
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from sqlite3 import Connection
from typing import Any, BinaryIO, NamedTuple

import yaml

from crawlerproj.archive.scratch import scratch_database
from crawlerproj.core.canonical import canonical_view
from crawlerproj.core.output import printable
from crawlerproj.core.urls import resolve
from crawlerproj.export.extract import Extract
from crawlerproj.export.markdown_links import relink
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import version_time
from crawlerproj.export.rows import documents_of
from crawlerproj.frontier.model import Record
from crawlerproj.page.content import is_text_file
from crawlerproj.page.escaping import fenced

_SCHEMA = """
    -- Pages with one `content` are one document. `key` is the URL in its canonical spelling.
    CREATE TABLE pages (key PRIMARY KEY, url, content, is_canonical, depth, document);
    CREATE INDEX by_content ON pages (content);
    CREATE TABLE anchors (content, name, slug, PRIMARY KEY (content, name)) WITHOUT ROWID;
"""
_DOCUMENTS = """
    SELECT rowid FROM (
        SELECT rowid, depth, url, row_number() OVER (
            PARTITION BY content ORDER BY is_canonical DESC, length(url), url
        ) AS rank FROM pages
    ) WHERE rank = 1 ORDER BY depth, url
"""
_INDEX_PAGE = re.compile(r"(?<=/)index\.\w+$")


class Document(NamedTuple):
    url: str
    title: str
    description: str | None
    fields: dict[str, Any]
    """Those of --meta and --field."""
    fetched_at: str
    markdown: str

    def text(self, *, stamp: str = "") -> str:
        """Return the front matter, which ends with `stamp`, and the Markdown."""
        head = {"url": self.url, "title": self.title, "fetched_at": self.fetched_at} | self.fields
        front = yaml.safe_dump(head, sort_keys=False, allow_unicode=True, width=math.inf)
        return f"---\n{front}{stamp}---\n\n{self.markdown}\n"


@contextmanager
def collected(pages: PageReader, field_names: list[str]) -> Iterator[Connection]:
    """Read every page that has text into a temporary database."""
    with scratch_database(_SCHEMA) as db:
        for record, extract in documents_of(pages):
            if extract.fields.get("markdown") is None:
                continue
            document, key = _document(record, extract, field_names), canonical_view(record.link.url)
            named = canonical_view(extract.metadata.get("canonical") or key)
            # A link to a place on the page itself differs with the URL that it was read from.
            said = document.markdown.replace(f"]({document.url}#", "](#")
            content = hashlib.sha256(f"{_INDEX_PAGE.sub('', named)} {said}".encode()).digest()
            values = (key, document.url, content, named == key, record.link.depth)
            db.execute(
                "INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?, ?, ?)",
                (*values, pickle.dumps(document)),
            )
            anchors = ((content, *each) for each in extract.markdown_anchors.items())
            db.executemany("INSERT OR IGNORE INTO anchors VALUES (?, ?, ?)", anchors)
        yield db


def documents_in(db: Connection) -> Iterator[tuple[bytes, Document]]:
    """Yield each distinct document with its `content`, nearest the start first."""
    for number in db.execute(_DOCUMENTS):
        query = "SELECT content, document FROM pages WHERE rowid = ?"
        content, stored = db.execute(query, number).fetchone()
        yield content, pickle.loads(stored)


def write_stream(pages: PageReader, field_names: list[str], stream: BinaryIO) -> int:
    count = 0
    with collected(pages, field_names) as db:
        for _, document in documents_in(db):
            stream.write((b"\n" if count else b"") + document.text().encode())
            count += 1
    return count


def _document(record: Record, extract: Extract, field_names: list[str]) -> Document:
    assert record.visit is not None
    url, content_type = record.link.url, record.visit.content_type
    markdown = extract.fields["markdown"].replace("\r\n", "\n").replace("\r", "\n")
    is_markdown = "markdown" in (content_type or "") or url.endswith((".md", ".markdown"))
    if is_text_file(url, content_type):
        markdown = relink(markdown, partial(_absolute, url)) if is_markdown else fenced(markdown)
    title = printable(extract.title or extract.metadata.get("first_heading") or url)
    fields = {name: extract.fields.get(name) for name in field_names}
    description = extract.metadata.get("description")
    return Document(url, title, description, fields, version_time(record), markdown)


def _absolute(base_url: str, href: str) -> str | None:
    url = resolve(href, base_url)
    return url if url != href else None
