"""Handing stored records to a run's outputs, so that none is ever written twice."""

import json
import shutil
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import check_writable, open_output
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Record

STDOUT = "-"


class Destination(Protocol):
    """An output of a run."""

    uri: str
    """A local file's path, `STDOUT`, or any other URI."""
    whole_job: bool
    """Whether it holds the rows of earlier runs too, rather than being appended to."""

    def open(self, *, has_earlier_rows: bool) -> None: ...

    def write(self, records: Sequence[Record]) -> None:
        """Write their items, and leave the file well-formed."""

    async def close(self, *, complete: bool) -> None:
        """`complete` says whether it has been given the rows of the earlier runs."""


class Delivery:
    """The item pipeline and the feed exporter add their `destinations` before the job opens."""

    def __init__(self, inputs: Iterable[str]) -> None:
        self.destinations: list[Destination] = []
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
            if isinstance(each, RowFile) and each.uri != STDOUT:
                check_writable(each.uri)

    def open(self, *, has_earlier_rows: bool) -> None:
        for destination in self.destinations:
            destination.open(has_earlier_rows=has_earlier_rows)
            self._opened.push_async_callback(self._close, destination)

    def deliver(self, records: Sequence[Record]) -> None:
        for destination in self.destinations:
            destination.write(records)

    def deliver_earlier(self, batches: Iterable[Sequence[Record]]) -> None:
        """Complete the outputs that hold the whole job."""
        for records in batches:
            for destination in self.destinations:
                if destination.whole_job:
                    destination.write(records)
        self._complete = True

    async def close(self) -> None:
        await self._opened.aclose()

    async def _close(self, destination: Destination) -> None:
        await destination.close(complete=self._complete)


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

    def open(self, *, has_earlier_rows: bool) -> None:
        """A file that may hold earlier runs' rows stays as it is until the new one is complete."""
        path, self._partial = Path(self.uri).resolve(), None
        if has_earlier_rows and self.whole_job and self.uri != STDOUT and path.is_file():
            self._partial = path.with_name(f"{path.name}.partial")
        self._output = open_output(
            self._partial or self.uri,
            format=self.format,
            append=not self.whole_job,
            columns=self.columns,
        )

    def write(self, records: Sequence[Record]) -> None:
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
        finally:
            if self._partial:
                self._partial.unlink(missing_ok=True)
