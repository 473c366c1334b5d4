"""A file that takes its target's place only when it is whole."""

import filecmp
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from crawlerproj.core.disk import sync_to_disk
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.scratch import scratch


@dataclass(frozen=True, slots=True)
class Destination:
    stream: BinaryIO
    name: str
    """What to call it in messages."""
    path: Path | None = None
    """Where the draft lies; None for a pipe or a device."""


@contextmanager
def replacing(name: str, *, sync: bool = True, unless_same: bool = False) -> Iterator[Destination]:
    """Open a path, or standard output if the name is a dash."""
    try:
        with quiet_broken_pipe():
            if name == "-":
                yield Destination(sys.stdout.buffer, "standard output")
                sys.stdout.buffer.flush()
            elif Path(name).exists() and not Path(name).is_file():
                with Path(name).open("wb") as stream:
                    yield Destination(stream, name)
            else:
                yield from _draft(name, sync, unless_same)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlerError(f"cannot write {name}: {error.strerror or error}") from error


@contextmanager
def quiet_broken_pipe() -> Iterator[None]:
    """`| head` is no failure, so the `BrokenPipeError` that the command expects is let through."""
    try:
        yield
    except CrawlerError as error:
        if isinstance(error.__cause__, BrokenPipeError):
            raise error.__cause__ from None
        raise


def _draft(name: str, sync: bool, unless_same: bool) -> Iterator[Destination]:
    target = Path(name).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch(target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")) as draft:
        stream = draft.open("xb")
        try:
            yield Destination(stream, name, draft)
            stream.close()
        finally:
            with suppress(OSError):  # It would hide the error that ended the work.
                stream.close()
        if unless_same and target.exists() and filecmp.cmp(draft, target, shallow=False):
            return
        if sync:
            with draft.open("rb") as written:
                sync_to_disk(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
