"""Reads responses back from a job's archive."""

from dataclasses import replace
from pathlib import Path

from crawlerproj.archive.http_heads import parse_response
from crawlerproj.archive.records import StoredRecord, parse_record
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.archive.store import Store, open_store
from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.reply import Reply, Truncation
from crawlerproj.core.urls import redact
from crawlerproj.frontier.protocol import JobReader

_TRUNCATIONS: dict[str | None, Truncation | None] = {None: None, "length": "length", "time": "time"}


class Bodies:
    """The store is not opened until a record is read."""

    def __init__(self, reader: JobReader, job: str, s3: S3Options = FROM_ENVIRONMENT) -> None:
        self._job = job
        self._s3 = s3
        self._location = reader.notes().get("content_store")
        self._store: Store | None = None

    @property
    def has_archive(self) -> bool:
        return self._location is not None

    def require_archive(self) -> str:
        """Where the archive is. Raises `UsageError` if the job has none."""
        if self._location is None:
            raise UsageError(f"{redact(self._job)} has no archive: it ran with WARC_ENABLED off")
        if "://" in self._location or "://" in self._job:
            return self._location
        return str(Path(self._job, self._location))

    def reply(self, capture: Capture) -> Reply:
        """The response, with its payload even if another record holds that.

        A 304 gives the page that it confirmed. The body still has its Content-Encoding.
        """
        record = self._record(capture)
        holder = record if capture.original is None else self._record(capture.original)
        reply = parse_response(capture.url, holder.block)
        if not record.block:
            reply.status, reply.reason = 200, "OK"
        elif record is not holder:
            reply = replace(parse_response(capture.url, record.block), body=reply.body)
        reply.address = record.fields.get("WARC-IP-Address")
        reply.truncated = _TRUNCATIONS.get(holder.fields.get("WARC-Truncated"), "unspecified")
        return reply

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    def _record(self, capture: Capture) -> StoredRecord:
        if self._store is None:
            self._store = open_store(self.require_archive(), self._s3)
        try:
            record = parse_record(self._store.read(capture.file, capture.offset, capture.length))
            if record.fields.get("WARC-Target-URI") != capture.url:
                raise ValueError("another record is in its place")
        except ValueError as error:
            raise CrawlerError(
                f"cannot read the record of {capture.url} at byte {capture.offset} "
                f"of {capture.file}: {error}"
            ) from error
        return record
