"""Streaming rows to a file that is well-formed after every flush."""

import csv
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.output.formats import Csv, Format, Json, JsonLines, Row, Xml
from crawlerproj.core.result import FIELDS

logger = logging.getLogger(__name__)

FORMATS: dict[str, type[Format]] = {
    "json": Json,
    "jsonl": JsonLines,
    "jsonlines": JsonLines,
    "jl": JsonLines,
    "csv": Csv,
    "xml": Xml,
}
_TAIL_BYTES = 4096


def open_output(
    target: str | os.PathLike[str],
    *,
    format: str | None = None,
    append: bool = False,
    columns: Sequence[str] = FIELDS,
) -> "Output":
    """Open a path, or "-" for standard output. The suffix names the format unless `format` does.

    `columns` are a CSV's first columns. Fields that rows add follow them.
    """
    name = os.fspath(target)
    kind = FORMATS.get(format or Path(name).suffix.removeprefix(".").lower())
    if kind is None:
        raise UsageError(f"cannot tell the format of {name}: use .json, .jsonl, .csv or .xml")
    if name == "-":
        return Output(sys.stdout.buffer, kind(columns), name="standard output")
    path = Path(name)
    with _writing(name):
        path.parent.mkdir(parents=True, exist_ok=True)
        continued = append and path.is_file() and path.stat().st_size > 0
        file = path.open("r+b" if continued else "wb")
        try:
            return Output(file, kind(columns), name=name, path=path, continued=continued)
        except BaseException:
            with suppress(OSError):
                file.close()
            raise


def check_writable(name: str) -> None:
    """Raise what `open_output` would, but leave a file as it is."""
    path = Path(name)
    with _writing(name):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch()
        elif not path.is_fifo():  # Opening one would use up its reader.
            path.open("ab").close()


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(name, error) from error


def _unwritable(name: str, error: OSError) -> CrawlerError:
    return CrawlerError(f"cannot write {name}: {error.strerror or error}")


class Output:
    """Every method raises `CrawlerError` if the file cannot be written.

    Given a `path`, it owns the file. Any other stream is only appended to, and is left open.
    """

    def __init__(
        self,
        file: BinaryIO,
        format: Format,
        *,
        name: str,
        path: Path | None = None,
        continued: bool = False,
    ) -> None:
        self._file = file
        self._format = format
        self._name = name
        self._path = path
        self._rewindable = path is not None and path.is_file()
        self._has_rows = False
        self._head: str | None = None
        self._whole_until: int | None = None
        if continued:
            self._seek_to_last_row()
            self._whole_until = file.tell()
        elif self._rewindable or not isinstance(format, Csv):
            # On a stream, a CSV's header waits for the first row, which may add columns.
            self._write_head()
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, row: Row) -> None:
        self._write_row(self._format.row(row))

    def write_json(self, line: str) -> None:
        """Write a row that `to_json` has encoded."""
        self._write_row(self._format.row_from_json(line))

    def flush(self) -> None:
        try:
            if self._rewindable and self._format.foot:
                self._file.seek(-self._file.write(self._format.foot.encode()), os.SEEK_CUR)
            self._file.flush()
        except OSError as error:
            raise self._give_up(error) from error
        if self._rewindable:
            self._whole_until = self._file.tell()

    def close(self) -> None:
        if self._file.closed:
            return
        try:
            self._write_head()
            self._file.write(self._format.foot.encode())
            self._file.flush()
        except OSError as error:
            raise self._give_up(error) from error
        with _writing(self._name):
            if self._path is not None:
                self._file.close()
            if self._head == self._format.head():
                return
            if self._path and self._rewindable:
                _widen_csv(self._path, self._format.columns)
            else:
                header = self._format.head().strip()
                logger.warning("rows added columns after the header was sent. They are: %s", header)

    def _write_head(self) -> None:
        if self._head is None:
            self._head = self._format.head()
            self._file.write(self._head.encode())

    def _write_row(self, text: str) -> None:
        if self._file.closed:
            raise CrawlerError(f"cannot write {self._name}: an earlier write failed")
        try:
            self._write_head()
            self._file.write((self._format.separator + text if self._has_rows else text).encode())
        except OSError as error:
            raise self._give_up(error) from error
        self._has_rows = True

    def _give_up(self, error: OSError) -> CrawlerError:
        """Cut the file back to its last flush, so that it can be read and appended to."""
        if self._path is not None:
            with suppress(OSError):
                self._file.close()
            if self._whole_until is not None:
                with suppress(OSError), self._path.open("r+b") as file:
                    file.truncate(file.seek(self._whole_until))
                    file.write(self._format.foot.encode())
        return _unwritable(self._name, error)

    def _seek_to_last_row(self) -> None:
        if isinstance(self._format, Csv):
            header = self._file.readline().decode("utf-8-sig", "replace")
            self._format.columns = next(csv.reader([header]))
        self._head = self._format.head()
        start = self._file.seek(max(0, self._file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = self._file.read()
        foot = self._format.foot.strip().encode()
        if not foot:
            if not tail.endswith(b"\n"):
                self._file.write(b"\n")
            return
        if not tail.rstrip().endswith(foot):
            raise CrawlerError(f"cannot append to {self._name}: it does not end in {foot.decode()}")
        rows = tail.rstrip().removesuffix(foot).rstrip(b" \t\r\n" if foot == b"]" else b"")
        self._has_rows = not rows.endswith(b"[")
        self._file.seek(start + len(rows))
        self._file.write(self._format.foot.encode())  # Before the cut, which a kill may follow.
        self._file.truncate()
        self._file.seek(start + len(rows))


def _widen_csv(path: Path, columns: Sequence[str]) -> None:
    """Give the header and the early rows the columns that later rows brought."""
    csv.field_size_limit(2**31 - 1)
    with (
        path.open(newline="", encoding="utf-8") as narrow,
        tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as wide,
    ):
        rows = csv.reader(narrow)
        next(rows)
        wide.write(Csv.line(columns).encode())
        for row in rows:
            wide.write(Csv.line(row + [""] * (len(columns) - len(row))).encode())
    shutil.copymode(path, wide.name)
    Path(wide.name).replace(path.resolve())
