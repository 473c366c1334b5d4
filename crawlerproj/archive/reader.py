"""The public reader: the pages of a job, with their bodies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import Headers, Reply, Truncation
from crawlerproj.frontier.jobs import final_record, find, read_job, rows
from crawlerproj.frontier.model import Record
from crawlerproj.page.content import Content


@dataclass(frozen=True)
class Page:
    """The latest response for a URL."""

    url: str
    method: str
    status: int
    content_type: str | None
    fetched_at: str
    content_hash: str
    truncated: Truncation | None
    headers: Headers = field(repr=False)
    row: dict[str, Any] = field(repr=False)
    """The page's result row, or its first item. It is empty if the spider gave none."""
    _content: Content = field(repr=False, compare=False)

    def body(self) -> bytes:
        """The content, decompressed. Raises `CrawlerError` if the server sent a broken stream."""
        with self._reading():
            return self._content.body

    def html(self) -> str | None:
        """The content in its own character set, or None if it is not HTML."""
        with self._reading():
            return self._content.html

    def text(self) -> str | None:
        """A page's main text, without menus, or a text file's content. Otherwise None."""
        with self._reading():
            return self._content.text

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FetchError as error:
            raise CrawlerError(f"cannot decode the body of {self.url}: {error}") from error


class Archive:
    """Iterating gives each archived page once, one in memory at a time. The job may be running."""

    def __init__(self, job: str, s3: S3Options) -> None:
        self._reader = read_job(job)
        try:
            self._bodies = Bodies(self._reader, job, s3)
            self._bodies.require_archive()
        except BaseException:
            self._reader.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Page]:
        records = (record.archived for record in self._reader.records())
        replies = self._bodies.replies(filter(_is_result, records))
        return (_page(record, reply) for record, reply in replies if reply)

    def get(self, url: str) -> Page | None:
        """What a GET of the URL gave, after any redirects that the job followed."""
        record = find(self._reader, url)
        if record is None:
            return None
        for each in (final_record(self._reader, record).archived, record.archived):
            capture = each.visit.capture if each.visit else None
            if capture and capture.method == "GET" and _is_result(each):
                return _page(each, self._bodies.reply(capture))
        return None

    def close(self) -> None:
        self._bodies.close()
        self._reader.close()


def _is_result(record: Record) -> bool:
    """A dropped page is none, and nor is a redirect on the way to a list's result."""
    return record.visit is not None and record.visit.is_result


def _page(record: Record, reply: Reply) -> Page:
    visit = record.visit
    assert visit is not None and visit.capture is not None
    return Page(
        url=reply.url,
        method=visit.capture.method,
        status=reply.status,
        content_type=reply.content_type,
        fetched_at=visit.fetched_at,
        content_hash=visit.capture.content_hash,
        truncated=reply.truncated,
        headers=reply.headers,
        row=next(iter(rows(record)), {}),
        _content=Content(reply),
    )


def open_archive(job: str | os.PathLike[str], *, s3: S3Options = FROM_ENVIRONMENT) -> Archive:
    """Open the archive of a job folder or a redis:// URL. Any fault raises `CrawlerError`."""
    return Archive(os.fspath(job), s3)
