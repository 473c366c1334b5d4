"""A job's first moments."""

import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from itertools import count

import pytest

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.jobs import read_job
from tests.frontier.backends import RedisJob, SqliteJob, fetched, link, names
from tests.support import page
from tests.support.cli import job_command, scrapy

IDENTITY = {"spider": "site"}
KILLED_AT_THE_FIRST_TABLE = """
import os, runpy, sqlite3
connect = sqlite3.connect
def connect_and_watch(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: "CREATE TABLE notes" in sql and os.kill(os.getpid(), 9))
    return db
sqlite3.connect = connect_and_watch
runpy.run_module("crawlerproj", run_name="__main__")
"""


@pytest.mark.parametrize(("before", "mode"), [(None, 0o700), ([], 0o700), (["notes.txt"], 0o755)])
def test_a_new_job_folder_is_its_owners_alone(tmp_path, before, mode):
    folder = tmp_path / "job"
    if before is not None:
        folder.mkdir()
        folder.chmod(0o755)
        for name in before:
            (folder / name).touch()
    SqliteJob(tmp_path).start().close()
    assert stat.S_IMODE(folder.stat().st_mode) == mode
    folder.chmod(0o750)
    SqliteJob(tmp_path).start().close()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o750


def assert_usable(job):
    worker = job.start(IDENTITY)
    worker.add([link("a/1")])
    leases = worker.take("a")
    assert names(leases) == ["a/1"]
    assert worker.finish(fetched(*leases), []) == [True]


def test_a_folder_can_be_used_after_a_kill_at_each_statement(tmp_path, monkeypatch):
    left_by_kills, connect = [], sqlite3.connect

    def copy_the_files(_statement):
        place = tmp_path / f"kill{len(left_by_kills)}"
        left_by_kills.append(shutil.copytree(tmp_path / "job", place / "job").parent)

    def connect_and_watch(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA cache_size = 1")  # So that uncommitted pages reach the disk.
        db.set_trace_callback(copy_the_files)
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_and_watch)
        SqliteJob(tmp_path).start(IDENTITY).close()
    readings = set()
    for place in left_by_kills:
        try:
            with closing(read_job(str(place / "job"))) as reader:
                readings.add(len(reader.counts()))
        except UsageError as error:
            readings.add(str(error).removeprefix(f"{place}/").partition(":")[0])
        with closing(SqliteJob(place)) as job:
            assert_usable(job)
    assert readings == {"job has no job yet", 0}


def test_a_job_on_redis_can_be_used_after_a_kill_after_each_call(redis_server):
    for last_call in count(1):
        with closing(RedisJob(redis_server)) as job:
            doomed, calls = job.unopened(), count(1)
            connection = doomed.frontier._connection

            async def run_and_die(commands, run=connection.run, calls=calls, last_call=last_call):
                replies = await run(commands)
                if next(calls) >= last_call:
                    raise CrawlerError("killed")
                return replies

            connection.run = run_and_die
            try:
                doomed.open(IDENTITY)
                doomed.add([link("a/1")])
            except CrawlerError:
                job.expire(doomed)
                assert_usable(job)
            else:
                break
    assert last_call > 3


def test_an_audit_that_was_killed_before_its_job_had_tables_can_be_run_again(serve, tmp_path):
    site = serve({"/": page()})
    audit = ["audit", site.url(), "--job", "job", "--delay", "0"]
    killed = scrapy(*audit, program=[sys.executable, "-c", KILLED_AT_THE_FIRST_TABLE], cwd=tmp_path)
    assert (killed.returncode, site.log) == (-9, [])
    assert "has no job yet" in job_command("resume", "job", cwd=tmp_path).stderr
    assert job_command(*audit, cwd=tmp_path).returncode == 0
    assert site.log.hits()["/"] == 1


def test_a_job_among_other_files_is_private_until_it_is_shared(serve, tmp_path):
    def open_to_others():
        return {each.name for each in folder.iterdir() if each.stat().st_mode & 0o077}

    def answer(_request):
        while_running.update(open_to_others())
        return page()

    folder, while_running = tmp_path / "job", set()
    folder.mkdir()
    (folder / "notes.txt").touch()
    for path in (folder, folder / "notes.txt"):
        path.chmod(0o755)
    crawl = ("crawl", serve(answer).url(), "--job", "job", "--delay", "0")
    assert job_command(*crawl, cwd=tmp_path).returncode == 0
    assert while_running == open_to_others() == {"notes.txt"}
    subprocess.run(["chmod", "-R", "g+rX", folder], check=True)
    assert job_command("resume", "job", cwd=tmp_path).returncode == 0
    assert open_to_others() >= {"notes.txt", "job.sqlite", "lock", "orders.jsonl", "warc"}


def test_a_deleted_jobs_archive_is_refused_and_left_as_it_is(tmp_path):
    (archive := tmp_path / "job" / "warc").mkdir(parents=True)
    (archive / "old.warc.gz").touch()
    with pytest.raises(CrawlerError, match=r"was deleted .*: move or remove .*warc, or use"):
        SqliteJob(tmp_path).start()
    assert list(archive.parent.iterdir()) == [archive]
