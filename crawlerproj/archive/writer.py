"""Writes batches of HTTP exchanges as WARC records, and says where each one lies."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from crawlerproj.archive import records
from crawlerproj.archive.exchange import EncodedExchange, encode_exchange
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.archive.store import open_store
from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.result import timestamp

__all__ = ["ArchiveWriter", "Exchange", "S3Options"]

ROLL_BYTES = 1_000_000_000
"""The file size that the WARC standard suggests."""


class ArchiveWriter:
    """One worker's output. Calls block, and must not overlap."""

    def __init__(
        self,
        location: str | Path,
        *,
        s3: S3Options = FROM_ENVIRONMENT,
        roll_bytes: int = ROLL_BYTES,
    ) -> None:
        self._store = open_store(location, s3)
        self._store.prepare()
        self.batch_seconds = self._store.batch_seconds
        """How long a caller should gather a batch."""
        self._roll_bytes = 0 if self._store.is_remote else roll_bytes
        self._writer_id = secrets.token_hex(6)
        self._files_begun = 0
        self._file = ""
        self._size = 0
        """Of the current file; 0 when the next batch begins a new one."""

    def write(
        self,
        exchanges: Sequence[Exchange],
        originals: Mapping[str, Capture],
        encoded: Mapping[Exchange, EncodedExchange] = {},
    ) -> list[Capture]:
        """Store the exchanges, and return their captures once they would survive a power cut.

        `originals` maps content hashes to the captures that hold those payloads already.
        `encoded` has the work that `encode_exchanges` did ahead.
        """
        if not exchanges:
            return []
        # Should this batch fail, the next one begins a new file.
        offset, self._size = self._size, 0
        members: list[bytes] = []
        if offset == 0:
            members.append(self._begin_file())
            offset = len(members[0])

        captures = []
        in_batch: dict[str, Capture] = {}
        for exchange in exchanges:
            content_hash = exchange.content_hash
            stored = originals.get(content_hash) or in_batch.get(content_hash)
            head = self._confirmed_head(exchange.unchanged)
            ready = None if stored or head else encoded.get(exchange)
            unplaced, response, request = ready or encode_exchange(exchange, stored, head)
            capture = replace(unplaced, file=self._file, offset=offset)
            if capture.reusable:
                in_batch[content_hash] = capture
            captures.append(capture)
            members += response, request
            offset += len(response) + len(request)

        self._store.append(self._file, b"".join(members))
        if offset < self._roll_bytes:
            self._size = offset
        else:
            self._store.finish()
        return captures

    def close(self) -> None:
        self._size = 0
        self._store.close()

    def _confirmed_head(self, earlier: Capture | None) -> bytes:
        """A page whose body lies under another URL must not take on that URL's status and type."""
        if earlier is None or earlier.original is None or earlier.original.url == earlier.url:
            return b""
        try:
            member = self._store.read(earlier.file, earlier.offset, earlier.length)
            return records.parse_record(member).block
        except (CrawlerError, ValueError):
            return b""  # A recrawl does not need the earlier files, which may be stored elsewhere.

    def _begin_file(self) -> bytes:
        """Name the next file, and return its first record."""
        self._store.finish()
        began = time.strftime("%Y%m%d%H%M%S", time.gmtime())
        self._file = f"crawl-{began}-{self._writer_id}-{self._files_begun:05d}.warc.gz"
        self._files_begun += 1
        return records.warcinfo_record(self._file, records.warc_date(timestamp()))
