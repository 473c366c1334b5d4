"""Opening a job's database, and turning its failures into one clear line."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.frontier.model import State
from crawlerproj.frontier.protocol import ARCHIVE_FOLDER, NewerFormatError
from crawlerproj.frontier.sqlite import lock, order_log

FILE_NAME = "job.sqlite"
FORMAT_VERSION = 3
STATES = (State.WAITING, State.DONE, State.REFUSED, State.SKIPPED)
WAITING, DONE, REFUSED, SKIPPED = range(len(STATES))

_APPLICATION_ID = int.from_bytes(b"crwl")
_SCRAPY_JOBDIR_FILES = ("requests.queue", "requests.seen", "spider.state")
_MB, _PAGE_SIZE = 2**20, 4096
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            raise CrawlerError(f"the job in {folder} is damaged: {error}") from error
        cause = describe(error) if isinstance(error, OSError) else error
        raise CrawlerError(f"cannot use the job in {folder}: {cause}") from error


def make_folder(folder: Path) -> None:
    """Make a new job its owner's alone, as it will hold cookies and private pages."""
    if (folder / FILE_NAME).exists():
        return
    _refuse_orphaned_archive(folder)
    _make_private(folder)
    if folder.stat().st_mode & 0o077:  # The folder is not ours to close, so each part is closed.
        _make_private(folder / ARCHIVE_FOLDER)
        # SQLite gives its -wal and -shm the mode of the database.
        for name in (lock.FILE_NAME, order_log.FILE_NAME, FILE_NAME):
            (folder / name).touch(0o600)


def remove_folder(folder: Path) -> None:
    """Remove what is left of `make_folder`, if it is empty."""
    for each in (folder / ARCHIVE_FOLDER, folder):
        with suppress(OSError):
            each.rmdir()


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        with suppress(OSError):  # It may be a volume that someone else owns.
            folder.chmod(0o700)


def open_for_writing(folder: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(folder / FILE_NAME, check_same_thread=False)
    try:
        # For macOS, as in `sync_to_disk`.
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA checkpoint_fullfsync = ON")
        if _is_new(connection, folder):
            _create(connection)
        _check_format(connection, folder)
        # With a write-ahead log, NORMAL survives kill -9 whole. A power cut can undo the last
        # commits, whose pages are then fetched again.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -65536")
    except BaseException:
        connection.close()
        raise
    return connection


class LogLimit:
    """Keeps the write-ahead log to 64 MB, or to a sixteenth of the free disk if that is less.

    A long log is faster, as a page that changed many times is then written to the database once.
    """

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection = connection
        self._folder = folder
        self._megabytes = 0

    def fit_to_disk(self) -> None:
        megabytes = max(1, min(shutil.disk_usage(self._folder).free // 16 // _MB, 64))
        if megabytes != self._megabytes:
            self._megabytes = megabytes
            self._connection.execute(f"PRAGMA wal_autocheckpoint = {megabytes * _MB // _PAGE_SIZE}")
            self._connection.execute(f"PRAGMA journal_size_limit = {2 * megabytes * _MB}")


def require_job(folder: Path) -> None:
    if not (folder / FILE_NAME).is_file():
        raise UsageError(f"{folder} is no job folder: it has no {FILE_NAME}")


def open_for_reading(folder: Path) -> sqlite3.Connection:
    require_job(folder)
    path = folder / FILE_NAME
    uri = path.resolve().as_uri()
    connection = sqlite3.connect(f"{uri}?mode=ro", uri=True, check_same_thread=False)
    try:
        _check_format(connection, folder)
    except sqlite3.OperationalError:
        connection.close()
        if path.with_name(f"{FILE_NAME}-wal").exists():
            raise
        # On read-only media SQLite cannot make the log's index, and a closed job needs none.
        connection = sqlite3.connect(f"{uri}?immutable=1", uri=True, check_same_thread=False)
        _check_format(connection, folder)
    except BaseException:
        connection.close()
        raise
    return connection


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def refuse_scrapy_jobdir(folder: Path) -> None:
    """Starting a job there would silently begin that crawl again."""
    found = [name for name in _SCRAPY_JOBDIR_FILES if (folder / name).exists()]
    if found and not (folder / FILE_NAME).exists():
        raise UsageError(
            f"{folder} is a JOBDIR of plain Scrapy (it has {found[0]}), whose queue crawlerproj "
            "cannot carry on. Finish that crawl without crawlerproj, or use a new folder."
        )


def _is_new(connection: sqlite3.Connection, folder: Path) -> bool:
    """Say whether the database has no tables yet, as after a kill while it was being created."""
    if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        return False
    _refuse_orphaned_archive(folder)
    return True


def _refuse_orphaned_archive(folder: Path) -> None:
    if any(folder.glob(f"{ARCHIVE_FOLDER}/*.warc.gz*")):
        raise CrawlerError(
            f"{folder} holds the archive of a job that was deleted or has lost its {FILE_NAME}: "
            f"move or remove {folder / ARCHIVE_FOLDER}, or use another folder"
        )


def _create(connection: sqlite3.Connection) -> None:
    schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.executescript(
        f"BEGIN; {schema} PRAGMA application_id = {_APPLICATION_ID};"
        f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
    )


def _check_format(connection: sqlite3.Connection, folder: Path) -> None:
    if _is_new(connection, folder):
        raise UsageError(f"{folder} has no job yet: run the command that was to begin it")
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise CrawlerError(f"the job in {folder} is damaged: {FILE_NAME} is no job's database")
    version = format_of(connection)
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"in {folder}", version, FORMAT_VERSION)
