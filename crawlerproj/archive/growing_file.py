"""A WARC file while it is written, and its repair after a crash.

While NAME grows, its writer holds a lock on it, and a marker `.NAME.writing` lies beside it. The
marker holds a length up to which the file is known to be whole. So a marker whose file is not
locked was left by a dead writer, and only the end of that one file needs to be read again.
"""

import fcntl
import logging
import os
import zlib
from pathlib import Path
from typing import BinaryIO

from crawlerproj.archive.records import GZIP_WBITS
from crawlerproj.core.disk import sync_to_disk

logger = logging.getLogger(__name__)

_MARKER_SUFFIX = ".writing"
_CHECKPOINT_BYTES = 16 << 20
_READ_BYTES = 16 << 10


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._marker = path.with_name(f".{path.name}{_MARKER_SUFFIX}")
        self._safe_bytes = 0
        self._checkpoint = 0
        self._stream = path.open("xb", buffering=0)
        try:
            # The lock comes first, so that no other writer can take the marker for a dead one's.
            fcntl.flock(self._stream, fcntl.LOCK_EX)
            self._marker.touch()
            _sync_folder(path.parent)
        except OSError:
            self.finish()
            raise

    def append(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._stream.write(rest) :]
        sync_to_disk(self._stream.fileno())
        self._safe_bytes += len(data)
        if self._safe_bytes - self._checkpoint >= _CHECKPOINT_BYTES:
            # Not synced: an older or empty marker only makes a repair read more.
            self._marker.write_text(str(self._safe_bytes))
            self._checkpoint = self._safe_bytes

    def finish(self) -> None:
        """Drop what a failed `append` left behind, and give the file up."""
        with self._stream:
            _seal(self._stream, self._path, self._marker, self._safe_bytes)


def repair_abandoned_files(folder: Path) -> None:
    for marker in folder.glob(f".*.warc.gz{_MARKER_SUFFIX}"):
        path = marker.with_name(marker.stem.removeprefix("."))
        try:
            with path.open("r+b") as stream:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _repair(stream, path, marker)
        except BlockingIOError:
            continue  # Its writer is alive.
        except FileNotFoundError:
            marker.unlink(missing_ok=True)  # Someone else has just finished it.


def _repair(stream: BinaryIO, path: Path, marker: Path) -> None:
    size = os.fstat(stream.fileno()).st_size
    noted = marker.read_bytes()
    checkpoint = int(noted) if noted.isdigit() and int(noted) <= size else 0
    whole = end_of_whole_records(stream, checkpoint)
    if whole < size:
        logger.info("Cut %d bytes of an unfinished write from the end of %s", size - whole, path)
    _seal(stream, path, marker, whole)


def end_of_whole_records(stream: BinaryIO, start: int) -> int:
    """`start` is the end of a record that is known to be whole."""
    end = stream.seek(start)
    member = zlib.decompressobj(GZIP_WBITS)
    data = b""
    while data := data or stream.read(_READ_BYTES):
        try:
            member.decompress(data)
        except zlib.error:
            break
        data = member.unused_data
        if member.eof:
            end = stream.tell() - len(data)
            member = zlib.decompressobj(GZIP_WBITS)
    return end


def _seal(stream: BinaryIO, path: Path, marker: Path, length: int) -> None:
    if length == 0:
        path.unlink(missing_ok=True)
    elif os.fstat(stream.fileno()).st_size > length:
        stream.truncate(length)
        sync_to_disk(stream.fileno())
    marker.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_to_disk(descriptor)
    finally:
        os.close(descriptor)
