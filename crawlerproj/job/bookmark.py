"""Where an output stands, kept in the job, so that a later run writes no row twice."""

import json
import logging
import os
import shutil
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import Frontier

logger = logging.getLogger(__name__)

STDOUT = "-"
_CHECKED_BYTES = 4096
_COPIED_BYTES = 1024 * 1024


@dataclass
class Progress:
    round: int = 0
    began_at: float = 0.0
    """When the round first opened the output. The times in its name come from this."""
    owed: dict[str, int] = field(default_factory=dict)
    """For each writer, the serial number from which a later run must write its visits again."""
    is_closed: bool = False


@dataclass
class Part:
    """The bytes of a file that hold the owed rows."""

    round: int = 0
    start: int = 0
    end: int = 0
    checksum: int = 0
    """Of the last bytes before `end`. It tells whether this is still the same file."""
    is_growing: bool = False
    """Whether a write has begun, so that what follows `end` may be ours too."""
    is_whole: bool = False
    """Whether the bytes end where a document does."""


class Bookmark:
    """Invariant: the job knows of a write before it begins, and of its end before the next does.

    So the next run can take our bytes out of a file, and leave those that anybody else added.
    """

    def __init__(self, frontier: Frontier, name: str, round: int, writer: str) -> None:
        self._frontier, self._name, self._round, self._writer = frontier, name, round, writer
        self._entered = ""
        self._path: Path | None = None
        self._part = Part()
        self._in_doubt: dict[Path, int] = {}

    async def open(self) -> None:
        self.progress = Progress(**await self._load(""))
        self.is_resumed = self.progress.round == self._round
        if not self.is_resumed:
            self.progress.round, self.progress.began_at = self._round, time.time()

    def owes(self, record: Record) -> bool:
        visit, owed = record.visit, self.progress.owed
        return visit is not None and visit.writer in owed and visit.serial >= owed[visit.writer]

    def owe_from(self, serial: int, *, keep_earlier: bool = False) -> None:
        """Owe this process's visits from that one on. The next `save` stores it."""
        self.progress.owed = (self.progress.owed if keep_earlier else {}) | {self._writer: serial}

    async def enter(self, name: str, foot: bytes = b"") -> None:
        """Go on in this file, without what an earlier run left of the owed rows.

        `foot` is what ends the file after each write, and is overwritten by the next.
        """
        if name != self._entered and not is_stream(name):
            self._entered, self._foot = name, foot
            self._path = path = Path(name).resolve()
            part = Part(**await self._load(path))
            if path.is_file() and _checksum(path, part.end) == part.checksum:
                self._take_out(path, part)
            self._part = Part(self._round)

    async def before_write(self, serial: int | None = None) -> None:
        """`serial` says which of this process's visits is the first that is not written yet."""
        if self._path and not self._part.is_growing:
            end = self._part.end
            self._measure(self._path)
            if self._part.end != end:  # Somebody else wrote what the file ends in.
                if serial is not None and self._part.start < end:
                    self.owe_from(serial)  # Our rows before theirs stay for good.
                self._part.start = self._part.end
            self._part.is_growing = True
            await self.save()

    async def after_write(self, *, is_whole: bool = False, is_for_good: bool = False) -> None:
        """Store the file's new end. Rows that are there `is_for_good` are never taken out."""
        if self._path and self._part.is_growing:
            self._measure(self._path)
            self._part.is_growing, self._part.is_whole = False, is_whole
            if is_for_good:
                self._part.start = self._part.end
            await self.save()

    async def save(self) -> None:
        notes = {self._key(""): self.progress, self._key(self._path): self._part}
        await self._frontier.set_values({k: json.dumps(vars(note)) for k, note in notes.items()})

    async def close(self) -> None:
        """Note that the output is whole."""
        self.progress.is_closed = True
        await self.save()
        self.settle_doubt()

    def settle_doubt(self) -> None:
        """Drop what was set aside if it has been written again, or else say where it is."""
        while self._in_doubt:
            path, offset = self._in_doubt.popitem()
            tail = _aside(path).read_bytes()
            if _read(path, offset, len(tail)) == tail:
                _aside(path).unlink()
            else:
                logger.warning("A kill cut a write short. What followed is in %s.", _aside(path))

    def _take_out(self, path: Path, part: Part) -> None:
        """An earlier round's part stays, unless it would spoil the file: it was never finished."""
        is_to_go = part.start < part.end and (part.round == self._round or not part.is_whole)
        if is_to_go and part.round != self._round:
            logger.warning("What an unfinished round wrote is now in %s.", _aside(path))
            with _aside(path).open("ab") as aside:
                for offset in range(part.start, part.end, _COPIED_BYTES):
                    aside.write(_read(path, offset, min(_COPIED_BYTES, part.end - offset)))
        if part.is_growing:
            self._set_aside(path, part.end)
        if is_to_go:
            _remove_bytes(path, part.start, part.end)

    def _set_aside(self, path: Path, end: int) -> None:
        """Move what follows `end` to a file beside it: not all of it need be ours."""
        with path.open("r+b") as file, _aside(path).open("ab") as aside:
            file.seek(end)
            aside.write(file.read().removesuffix(self._foot))
            aside.flush()
            file.truncate(file.seek(end))
            file.write(self._foot)
        self._in_doubt[path] = end

    def _measure(self, path: Path) -> None:
        self._part.end = path.stat().st_size - len(self._foot) if path.is_file() else 0
        self._part.checksum = _checksum(path, self._part.end)

    async def _load(self, path: Path | str) -> dict[str, Any]:
        key = self._key(path)
        return dict(json.loads((await self._frontier.get_values([key])).get(key, "{}")))

    def _key(self, path: Path | str | None) -> str:
        """Return the name of a value. It is a digest, as a URI may hold a password."""
        return f"output {digest(f'{self._name} {path}').hex()}"


def is_stream(uri: str) -> bool:
    """Say whether what is written there cannot be taken back, as with a pipe."""
    return uri == STDOUT or (Path(uri).exists() and not Path(uri).is_file())


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.cut")


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def _checksum(path: Path, end: int) -> int:
    size = min(end, _CHECKED_BYTES)
    return zlib.crc32(_read(path, end - size, size)) if size else 0


def _remove_bytes(path: Path, start: int, end: int) -> None:
    """Take bytes out of a file. If others follow them, work on a copy, lest a kill lose those."""
    if path.stat().st_size == end:
        os.truncate(path, start)
        return
    copy = Path(shutil.copy(path, path.with_name(f"{path.name}.partial")))
    with path.open("rb") as old, copy.open("r+b") as new:
        old.seek(end)
        new.truncate(new.seek(start))
        shutil.copyfileobj(old, new)
    copy.replace(path)
