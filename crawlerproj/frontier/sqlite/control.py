"""Changing a job folder from outside."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from crawlerproj.frontier.orders import Order
from crawlerproj.frontier.sqlite import database, order_log
from crawlerproj.frontier.sqlite.lock import FolderLock
from crawlerproj.frontier.sqlite.values import write_values


def job_folders(place: Path) -> dict[str, str]:
    """The jobs in a folder, by name; or the folder itself, if it is one."""
    if (place / database.FILE_NAME).is_file():
        return {place.resolve().name: str(place)}
    found = sorted(place.glob(f"*/{database.FILE_NAME}"))
    return {path.parent.name: str(path.parent) for path in found}


class SqliteControl:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def give(self, orders: Sequence[Order]) -> None:
        with database.explained(self._folder):
            database.require_job(self._folder)
            order_log.append_orders(self._folder, orders)

    def set_values(self, values: Mapping[str, str | None]) -> None:
        with database.explained(self._folder):
            database.require_job(self._folder)
            with closing(database.open_for_writing(self._folder)) as db, db:
                write_values(db, values)

    def delete(self) -> None:
        """Files that the job did not make stay, and so does the folder that holds them."""
        with database.explained(self._folder):
            database.require_job(self._folder)
            lock = FolderLock(self._folder)
            try:
                (self._folder / order_log.FILE_NAME).unlink(missing_ok=True)
                for suffix in ("", "-wal", "-shm"):
                    (self._folder / f"{database.FILE_NAME}{suffix}").unlink(missing_ok=True)
                lock.remove_file()
            finally:
                lock.release()
        database.remove_folder(self._folder)

    def close(self) -> None:
        """No file stays open between calls."""
