import errno
import fcntl
import os
from contextlib import closing

import pytest

from crawlerproj.core.disk import sync_to_disk
from crawlerproj.frontier.sqlite.database import open_for_writing


@pytest.mark.parametrize(("supported", "expected"), [(True, [51]), (False, [51, "fsync"])])
def test_macos_flushes_the_drive_where_the_file_system_can(monkeypatch, supported, expected):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    sync_to_disk(7)
    assert calls == expected


def test_a_jobs_database_asks_for_the_same(tmp_path):
    with closing(open_for_writing(tmp_path)) as db:
        for pragma in ("fullfsync", "checkpoint_fullfsync"):
            assert db.execute(f"PRAGMA {pragma}").fetchone() == (1,)
