"""Making a write survive a power cut."""

import fcntl
import os
from contextlib import suppress


def sync_to_disk(descriptor: int) -> None:
    """Wait until an open file or folder is on the disk itself.

    On macOS, `fsync` leaves the data in the drive's cache.
    """
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Not every file system has it. SQLite then does the same.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)
