"""A folder with a Markdown file for each page, and llms.txt.

Each file's front matter ends with a checksum of its path and its text. So the folder itself says
which files are ours, which page each holds and whether it has been edited, even after a kill.
"""

import hashlib
import logging
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from sqlite3 import Connection
from urllib.parse import unquote

import yaml

from crawlerproj.core.canonical import canonical_view
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.output import printable
from crawlerproj.core.urls import hostname, route_of
from crawlerproj.export.documents import Document, collected, documents_in
from crawlerproj.export.file import replacing
from crawlerproj.export.file_names import folded, paths_for
from crawlerproj.export.markdown_links import relink
from crawlerproj.export.pages import PageReader
from crawlerproj.frontier.jobs import final_record, find
from crawlerproj.frontier.model import Record, State
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import RoundState, round_of
from crawlerproj.page.escaping import markdown_text

logger = logging.getLogger(__name__)

_MAX_UNMET_PER_PAGE = 4
_INDEX = "llms.txt"
_INDEX_STAMP = "crawlerproj writes this list, and replaces it on each export."
_STAMPED = re.compile(r"---\n(url: .*?\n)# crawlerproj (\w+)\n---\n", re.DOTALL)
_NOT_CHECKED = re.compile(r"^(fetched_at:|# crawlerproj) .*\n", re.MULTILINE)
_SCHEMA = """
    -- A file that was found has a `checksum`. One that holds a page of this export has `content`.
    CREATE TABLE files (folded PRIMARY KEY, path, url, key, title, note, checksum, edited, content);
    CREATE INDEX files_by_key ON files (key);
    CREATE INDEX files_by_content ON files (content);
"""
_UNUSED_FILES = "SELECT path, url, edited FROM files WHERE content IS NULL"
_TAKE_EARLIER_FILE = """
    UPDATE files SET content = :content WHERE rowid = (
        SELECT files.rowid FROM pages CROSS JOIN files USING (key) WHERE pages.content = :content
        ORDER BY edited, files.url != :url, path
    )
"""


def check_index(folder: Path) -> None:
    """Refuse a folder whose llms.txt is someone else's."""
    index = folder / _INDEX
    if index.is_symlink() or (index.exists() and _INDEX_STAMP.encode() not in _head_of(index)):
        raise UsageError(f"crawlerproj did not write {index}: move it, or choose another folder")


def write_folder(pages: PageReader, field_names: list[str], name: str) -> int:
    """Bring the folder up to date, and return the number of pages."""
    with collected(pages, field_names) as db:
        db.executescript(_SCHEMA)
        folder = _Folder(Path(name).resolve(), db, pages.reader)
        folder.find_our_files()
        home = next((document for _, document in documents_in(db)), None)
        is_one_site = pages.reader.notes().get("spider") == "site"
        home_host = hostname(home.url) if home and is_one_site else None
        for content, document in documents_in(db):
            db.execute(_TAKE_EARLIER_FILE, {"content": content, "url": document.url})
        folder.remove_gone()
        for content, document in documents_in(db):
            folder.place(content, document, home_host)
        count = 0
        for content, document in documents_in(db):
            folder.write(content, document)
            count += 1
        folder.write_index(home)
        return count


class _Folder:
    def __init__(self, root: Path, db: Connection, reader: JobReader) -> None:
        self._root, self._db, self._reader = root, db, reader
        self._file_of = lru_cache(4096)(self._find_file)

    def find_our_files(self) -> None:
        for path, text in self._markdown_files():
            with suppress(yaml.YAMLError):
                if stamped := _STAMPED.match(text):
                    head, checksum = yaml.load(stamped[1], yaml.BaseLoader), stamped[2]
                    url, is_edited = str(head["url"]), checksum != _checksum(path, text)
                    if not is_edited or checksum.startswith(
                        _digest(folded(path))
                    ):  # Or it is a copy.
                        self._add(path, url, str(head.get("title")), checksum, is_edited, None)

    def remove_gone(self) -> None:
        """Remove the files of pages that have left. Keep those that the job cannot speak for."""
        state, counts = round_of(self._reader).state, self._reader.counts()
        is_whole = state is RoundState.COMPLETE and not counts.get("waiting")
        failures = (_is_unanswered(record) for record in self._reader.records(State.DONE))
        knows_all, kept = is_whole and not any(failures), 0
        if knows_all:
            self._check_is_same_site()
        for path, url, is_edited in self._db.execute(_UNUSED_FILES):
            record = find(self._reader, url)
            is_gone = not _is_unanswered(record) if record else knows_all
            if is_edited or state is RoundState.FAILED or not is_gone:
                kept += 1
                continue
            self._db.execute("DELETE FROM files WHERE folded = ?", [folded(path)])
            (self._root / path).unlink()
            with suppress(OSError):
                for parent in Path(path).parents[:-1]:
                    (self._root / parent).rmdir()
        if kept:
            logger.warning(
                "files kept because they are edited or their page was not reached: %d", kept
            )

    def _check_is_same_site(self) -> None:
        """Refuse a job that never met most of the pages, as behind a maintenance page."""
        unmet = sum(not find(self._reader, url) for _, url, _ in self._db.execute(_UNUSED_FILES))
        [found] = self._db.execute("SELECT count(DISTINCT content) FROM pages").fetchone()
        if unmet > _MAX_UNMET_PER_PAGE * max(found, 1):
            raise CrawlerError(
                f"the crawl found no link to {unmet:,} of the pages in {self._root}, so the folder "
                "stays as it is: if the site has really shrunk, choose a new folder"
            )

    def place(self, content: bytes, document: Document, home_host: str | None) -> None:
        """Give a document its path, unless an earlier export has."""
        if not self._db.execute("SELECT 1 FROM files WHERE content = ?", [content]).fetchone():
            path = next(filter(self._is_free, paths_for(document.url, home_host)), None)
            if path is None:
                raise UsageError(f"{self._root} has other files in the place of {document.url}")
            self._add(path, document.url, document.title, None, False, content)

    def write(self, content: bytes, document: Document) -> None:
        query = "UPDATE files SET title = ?, note = ? WHERE content = ?"
        self._db.execute(query, (document.title, document.description, content))
        query = "SELECT path, checksum, edited FROM files WHERE content = ?"
        path, earlier_checksum, is_edited = self._db.execute(query, [content]).fetchone()
        markdown = relink(document.markdown, partial(self._link, path))
        document = document._replace(markdown=markdown)
        checksum = _checksum(path, document.text())
        if is_edited:
            logger.warning("%s has been edited, so it stays: delete it to get the page", path)
        elif checksum != earlier_checksum:
            with replacing(str(self._root / path), sync=False) as file:
                file.stream.write(document.text(stamp=f"# crawlerproj {checksum}\n").encode())

    def write_index(self, home: Document | None) -> None:
        with replacing(str(self._root / _INDEX), unless_same=True) as file:
            file.stream.writelines(f"{line}\n".encode() for line in self._index_lines(home))

    def _index_lines(self, home: Document | None) -> Iterator[str]:
        yield f"# {_one_line(home.title) if home else 'Pages'}\n"
        if home:
            yield f"> {_one_line(home.description or f'The pages of {home.url}, as Markdown.')}\n"
        yield f"{_INDEX_STAMP}\n\n## Pages\n"
        listed = "SELECT path, title, note FROM files ORDER BY path != 'index.md', path"
        for path, title, note in self._db.execute(listed):
            yield f"- [{_one_line(title)}]({path})" + (f": {_one_line(note)}" if note else "")

    def _markdown_files(self) -> Iterator[tuple[str, str]]:
        for directory, _, names in os.walk(self._root):
            for file in (Path(directory, name) for name in names if name.endswith(".md")):
                if not file.is_symlink() and _head_of(file).startswith(b"---"):
                    text = file.read_text("utf-8", "replace")
                    yield printable(file.relative_to(self._root).as_posix()), text

    def _add(
        self, path: str, url: str, title: str, checksum: str | None, edited: bool, content: object
    ) -> None:
        values = (folded(path), path, url, canonical_view(url), title, checksum, edited, content)
        self._db.execute(
            "INSERT OR IGNORE INTO files VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?)", values
        )

    def _is_free(self, path: str) -> bool:
        """Say whether no file has the path, and none, nor a symbolic link, is on the way to it."""
        on_the_way = [self._root / parent for parent in Path(path).parents[:-1]]
        return not (
            self._db.execute("SELECT 1 FROM files WHERE folded = ?", [folded(path)]).fetchone()
            or any(each.is_symlink() or each.is_file() for each in on_the_way)
            or os.path.lexists(self._root / path)
        )

    def _link(self, path: str, url: str) -> str | None:
        """Return the relative path of the file of an absolute URL, if it has one."""
        page, mark, fragment = url.partition("#")
        if route_of(url) and self._file_of(url) != self._file_of(page):
            page, mark, fragment = url, "", ""
        if not (page.startswith(("http://", "https://")) and (file := self._file_of(page))):
            return None
        fragment = fragment and self._heading_at(file, fragment)
        if file == path and fragment:
            return mark + fragment
        return posixpath.relpath(f"/{file}", posixpath.dirname(f"/{path}")) + mark + fragment

    def _heading_at(self, path: str, fragment: str) -> str:
        """Return the fragment that leads to the same place in the file, or else the given one."""
        query = """
            SELECT slug FROM files JOIN anchors USING (content) WHERE folded = ? AND name IN (?, ?)
        """
        found = self._db.execute(query, (folded(path), fragment, unquote(fragment))).fetchone()
        return found[0] if found else fragment

    def _find_file(self, url: str) -> str | None:
        query = """
            SELECT path FROM pages JOIN files USING (content) WHERE pages.key = :key
            UNION ALL SELECT path FROM files WHERE key = :key
        """
        found = self._db.execute(query, {"key": canonical_view(url)}).fetchone()
        if not found and (record := find(self._reader, url)):
            end = final_record(self._reader, record).link.url
            found = self._db.execute(query, {"key": canonical_view(end)}).fetchone()
        return found[0] if found else None


def _is_unanswered(record: Record) -> bool:
    """Say whether the job has yet to learn if the page is there."""
    if record.visit is None:
        return record.state is State.WAITING
    return record.visit.says_nothing


def _checksum(path: str, text: str) -> str:
    """Leave the time out, so that a page that says the same is not written again."""
    checked = _NOT_CHECKED.sub("", text, count=2 if _STAMPED.match(text) else 1)
    return _digest(folded(path)) + _digest(checked)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _head_of(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(8192)
    return b""


def _one_line(text: str) -> str:
    return markdown_text(printable(" ".join(text.split())[:300]))
