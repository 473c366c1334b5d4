"""Which of a job's records an export takes, and when."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import to_json
from crawlerproj.core.result import FIELDS
from crawlerproj.export.selection import Selection
from crawlerproj.frontier.jobs import read_job, rows
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import Round

logger = logging.getLogger(__name__)

PATIENCE = 10.0
"""Seconds for which --follow waits for a crawl to start, or for a stopped one to be resumed."""
_POLL_SECONDS = 0.2
_ASSET_TYPE = re.compile(r"\s*(image/|audio/|video/|font/|text/css|\w+/(x-)?javascript)", re.I)


def is_standard_row(row: Mapping[str, object]) -> bool:
    """Whether it is a row of the built-in spiders' kind, rather than any spider's item."""
    return all(name in row for name in FIELDS)


def is_page(record: Record) -> bool:
    """Rather than an asset, a sitemap, an outside link or a probe."""
    return record.link.is_page and not record.link.is_probe


def succeeded(record: Record) -> bool:
    return record.visit is not None and 200 <= (record.visit.status or 0) < 300


def is_document(record: Record) -> bool:
    """Say whether it is a page or a document that was fetched well, as --pages asks."""
    visit = record.visit
    if not (visit and visit.is_success and is_page(record)):
        return False
    return not _ASSET_TYPE.match(visit.content_type or "")


def version_time(record: Record) -> str:
    """Return when the record's version was first fetched."""
    assert record.visit is not None
    return record.visit.first_seen_at or record.visit.fetched_at


def change_of(record: Record, current: Round) -> str | None:
    """Return "new", "changed" or "gone", if that is what the round found."""
    visit = record.visit
    if visit is None or not current.holds(visit) or visit.change == "unchanged":
        return None
    if visit.change is None and visit.rows:
        raise UsageError(
            "an older crawlerproj made this job's latest run, and did not note what changed: "
            "recrawl it, or use --since"
        )
    return visit.change


def at_start(record: Record, current: Round) -> Record:
    """Return the record with the version that it had when the round began, or with none."""
    visit = record.visit
    if visit is None or not current.holds(visit):
        return record
    if visit.before or visit.change in (None, "new"):
        return replace(record, visit=visit.before)
    if visit.change == "unchanged":
        return record
    # Formats 1 and 2 did not keep that version. A page without a time stands in for it.
    some_rows = visit.rows or to_json({"url": record.link.url})
    stand_in = replace(visit, fetched_at="", status=200, error=None, rows=some_rows)
    return replace(record, visit=stand_in)


def row_url(record: Record) -> str:
    """The URL by which an export knows a record: for a list, its first entry as given."""
    row = next(iter(rows(record)), {})
    return str((is_standard_row(row) and row["url"]) or record.link.url)


def open_job(job: str, *, wait: bool) -> JobReader:
    """With `wait`, a crawl that was started at the same moment has time to make its job."""
    deadline = time.monotonic() + (PATIENCE if wait else 0)
    while True:
        try:
            reader = read_job(job)
        except UsageError:
            if time.monotonic() >= deadline:
                raise
        else:
            # By the time that it has URLs, a job has said where its archive is.
            if time.monotonic() >= deadline or reader.counts():
                return reader
            reader.close()
        time.sleep(_POLL_SECONDS)


def record_batches(reader: JobReader, selection: Selection) -> Iterator[Iterator[Record]]:
    """Yield the visited records that --since lets through: all at once, unless --follow."""
    since = selection.since or ""
    for batch in _as_stored(reader) if selection.follow else [reader.records()]:
        yield _visited_since(since, batch)


def _visited_since(since: str, records: Iterable[Record]) -> Iterator[Record]:
    shells = 0
    for record in records:
        if record.visit and record.visit.fetched_at > since:
            shells += record.visit.is_shell
            yield record
    if shells:
        logger.warning("pages almost empty but for their scripts: %d. Crawl with --render", shells)


def _as_stored(reader: JobReader) -> Iterator[Iterable[Record]]:
    cursor = None
    last_alive = time.monotonic()
    while True:
        # Asked before the read, so that nothing can be stored between the last read and the end.
        is_alive = bool(reader.workers())
        waiting = 0 if is_alive else reader.counts().get("waiting", 0)
        records, cursor = reader.stored_after(cursor)
        while records:
            yield records
            records, cursor = reader.stored_after(cursor)
        if is_alive:
            last_alive = time.monotonic()
        elif not waiting:
            return
        elif time.monotonic() - last_alive > PATIENCE:
            logger.warning("the crawl has stopped before its end. URLs waiting: %s", f"{waiting:,}")
            return
        time.sleep(_POLL_SECONDS)
