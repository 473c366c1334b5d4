"""One process to a job folder. The system frees the lock when its holder dies."""

import fcntl
import json
import os
import socket
import time
from pathlib import Path

from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier.model import Worker

FILE_NAME = "lock"
_TRIES = 5
_PAUSE = 0.02


class FolderLock:
    def __init__(self, folder: Path) -> None:
        self._file = (folder / FILE_NAME).open("a+", encoding="utf-8")
        try:
            self._take(folder)
            self._file.truncate(0)
            json.dump([f"{socket.gethostname()}:{os.getpid()}", time.time()], self._file)
            self._file.flush()
        except BaseException:
            self._file.close()
            raise

    def _take(self, folder: Path) -> None:
        # `holder` takes the lock for an instant to look, so one refusal proves nothing.
        for _ in range(_TRIES):
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(_PAUSE)
            else:
                return
        worker = holder(folder)
        name = f" ({worker.name})" if worker else ""
        raise CrawlerError(f"the job in {folder} is in use by another process{name}")

    def remove_file(self) -> None:
        Path(self._file.name).unlink()

    def release(self) -> None:
        self._file.close()


def holder(folder: Path) -> Worker | None:
    """The live process that holds the folder, if any."""
    try:
        with (folder / FILE_NAME).open(encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return Worker(*json.load(file))
    except (OSError, ValueError):
        pass
    return None
