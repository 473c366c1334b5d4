"""Handing stored records to a run's outputs, so that none is ever written twice."""

import asyncio
import json
import secrets
import shutil
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Protocol

from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import FORMATS, check_writable, open_output
from crawlerproj.frontier.jobs import json_rows, stored_records
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import Outcome, Record, worker_name
from crawlerproj.frontier.protocol import Frontier, JobReader
from crawlerproj.frontier.rounds import round_of
from crawlerproj.job.bookmark import STDOUT, Bookmark, is_stream

_RECORDS_AT_A_TIME = 200


class Destination(Protocol):
    """An output of a run."""

    uri: str
    """A local file's path, `STDOUT`, or any other URI."""
    whole_job: bool
    """Whether it holds the rows of earlier runs too, rather than being appended to."""
    is_lacking: bool
    """Whether it wants the job's records when the run ends. `open` sets it."""

    async def open(self, bookmark: Bookmark, delivery: "Delivery") -> None: ...

    async def write(self, records: Sequence[Record]) -> None:
        """Take the records that this process has just stored."""

    async def complete(self, records: Sequence[Record]) -> None:
        """Take some of the job's records as the run ends, and write those that are lacking."""

    async def close(self, *, complete: bool) -> None:
        """`complete` says whether it has been given all that it lacked."""


class Delivery:
    """The item pipeline and the feed exporter add their `destinations` before the job opens."""

    def __init__(self, inputs: Iterable[str], frontier: Frontier, *, is_shared: bool) -> None:
        self.destinations: list[Destination] = []
        self.is_shared = is_shared
        self._frontier = frontier
        self._writer, self._serials = "", count()
        self._is_behind = False
        self._inputs = [Path(name).resolve() for name in inputs if name != STDOUT]
        self._opened = AsyncExitStack()
        self._complete = False

    @property
    def uses_stdout(self) -> bool:
        return any(each.uri == STDOUT for each in self.destinations)

    def local_files(self) -> list[Path]:
        """Return the files that will be written, but for those whose names are made later.

        Raises `UsageError` if one would replace an input or another output.
        """
        taken = list(self._inputs)
        for uri in (each.uri for each in self.destinations):
            if uri == STDOUT or "://" in uri or "%(" in uri:
                continue
            if (path := Path(uri).resolve()) in taken:
                raise UsageError(f"{uri} is in use: each output needs a file of its own")
            taken.append(path)
        return taken[len(self._inputs) :]

    def check_writable(self) -> None:
        for each in self.destinations:
            if isinstance(each, RowFile) and each.uri != STDOUT and "%(" not in each.uri:
                check_writable(each.uri)

    async def open(self, reader: JobReader, run: int) -> None:
        self.reader, self._run = reader, run
        self.has_others_rows = run > 1 or self.is_shared
        if self.is_shared or not all(each.whole_job for each in self.destinations):
            self._writer = f"{_process(worker_name())}.{secrets.token_hex(4)}"
        for destination in self.destinations:
            name = await self._name(destination.uri)
            bookmark = Bookmark(self._frontier, name, round_of(reader).number, self._writer)
            await bookmark.open()
            await destination.open(bookmark, self)
            self._opened.push_async_callback(self._close, destination)

    async def sign(self, outcomes: Sequence[Outcome]) -> None:
        """Mark visits as this process's, before they are stored."""
        for outcome in outcomes if self._writer else ():
            if visit := outcome.visit:
                visit.writer, visit.serial = self._writer, next(self._serials)

    def is_own(self, record: Record) -> bool:
        """Say whether this process has stored the record's visit."""
        assert record.visit is not None
        visit = record.visit
        return visit.writer == self._writer if self.is_shared else visit.run == self._run

    def without_colleagues(self, records: Iterator[Record]) -> Iterator[Record]:
        """Yield the records but for those that another worker stored, which is still alive."""
        others = {each.name for each in self.reader.workers() if not each.has_ended_here}
        alive = tuple(map(_process, others - {worker_name()}))
        return (each for each in records if each.visit and not each.visit.writer.startswith(alive))

    async def deliver(self, records: Sequence[Record]) -> None:
        self._is_behind = True
        for destination in self.destinations:
            await destination.write(records)
        self._is_behind = False

    async def complete(self, records: Iterator[Record]) -> None:
        """Offer the outputs all the job's records. Those of a folder are counted on the way."""
        is_to_count = self.has_others_rows and not self.is_shared
        if is_to_count or any(each.is_lacking for each in self.destinations):
            while some := list(islice(records, _RECORDS_AT_A_TIME)):
                for destination in self.destinations:
                    if destination.is_lacking:
                        await destination.complete(some)
                await asyncio.sleep(0)  # A lease's renewal may be waiting.
        self._complete = not self._is_behind

    async def close(self) -> None:
        await self._opened.aclose()

    async def _close(self, destination: Destination) -> None:
        await destination.close(complete=self._complete)

    async def _name(self, uri: str) -> str:
        """Return what tells an output from the job's others, and from those of other workers."""
        name = uri if "://" in uri else str(Path(uri).resolve())
        for place in count() if self.is_shared else ():
            with suppress(UsageError):  # A live worker makes its files' names from the same URI.
                await self._frontier.claim_output(Path(f"/{digest(name).hex()}/{place}"))
                return f"{socket.gethostname()} {place} {name}"
        return name


@dataclass
class RowFile:
    """Rows as JSON, JSON Lines, CSV or XML, by the writers that all engines share.

    The `feed_slot_closed` signal gives it in place of Scrapy's slot, whose names it has.
    """

    uri: str
    format: str
    whole_job: bool
    columns: Sequence[str]
    has_only_columns: bool = False
    """Whether a row's other fields are left out."""
    itemcount: int = 0
    batch_id: int = 1
    is_lacking: bool = False

    async def open(self, bookmark: Bookmark, delivery: Delivery) -> None:
        """A file that may hold earlier runs' rows stays as it is until the new one is complete.

        One that is appended to first gets the rows that a kill kept from it.
        """
        began_at = time.strftime("%Y-%m-%dT%H-%M-%S+00-00", time.gmtime(bookmark.progress.began_at))
        self.uri = self.uri.replace("%(time)s", began_at)
        self._bookmark, self._delivery = bookmark, delivery
        path, self._partial, owed = Path(self.uri).resolve(), None, []
        self.is_lacking = self.whole_job and delivery.has_others_rows
        is_file = not is_stream(self.uri)
        if is_file and not self.whole_job:
            await bookmark.enter(self.uri, FORMATS[self.format].foot.encode())
            if bookmark.progress.owed:
                owed = list(filter(bookmark.owes, stored_records(delivery.reader)))
            bookmark.owe_from(0, keep_earlier=bool(owed))
        elif is_file and self.is_lacking and path.exists() and path.stat().st_size:
            self._partial = path.with_name(f"{path.name}.partial")
        await bookmark.save()
        self._output = open_output(
            self._partial or self.uri,
            format=self.format,
            append=not self.whole_job,
            columns=self.columns,
        )
        await self._append(sorted(owed, key=_serial), next_serial=0)
        bookmark.settle_doubt()

    async def write(self, records: Sequence[Record]) -> None:
        await self._append(records, next_serial=max(map(_serial, records), default=0) + 1)

    async def complete(self, records: Sequence[Record]) -> None:
        self._write([each for each in records if not self._delivery.is_own(each)])

    async def _append(self, records: Sequence[Record], *, next_serial: int) -> None:
        if any(record.visit for record in records):
            await self._bookmark.before_write()
            self._write(records)
            self._bookmark.owe_from(next_serial)
            await self._bookmark.after_write(is_for_good=True)

    def _write(self, records: Sequence[Record]) -> None:
        for record in records:
            for line in json_rows(record):
                self.itemcount += 1
                if self.has_only_columns:
                    row = json.loads(line)
                    self._output.write({name: row.get(name) for name in self.columns})
                else:
                    self._output.write_json(line)
        self._output.flush()

    async def close(self, *, complete: bool) -> None:
        try:
            self._output.close()
            if self._partial and complete:
                shutil.copymode(self.uri, self._partial)
                self._partial.replace(Path(self.uri).resolve())
            if complete:
                self._bookmark.progress.owed = {}
                await self._bookmark.close()
        finally:
            if self._partial:
                self._partial.unlink(missing_ok=True)


def _process(worker: str) -> str:
    return digest(worker).hex()[:6]


def _serial(record: Record) -> int:
    return record.visit.serial if record.visit else 0
