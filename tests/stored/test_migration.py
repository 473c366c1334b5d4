"""Jobs of format 1, as `make_jobs` had the release store them."""

import json
import secrets
import shutil
import sqlite3
import tarfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.jobs import read_job, rows
from crawlerproj.frontier.model import State
from crawlerproj.frontier.sqlite import database
from crawlerproj.status.job import job_status
from tests.frontier.backends import RedisJob, SqliteJob, fetched, link
from tests.stored import redis_dump
from tests.stored.old_sites import ARGUMENTS, COOKIE, SITE, old_site
from tests.support.cli import read_jsonl, scrapy, settings
from tests.support.redis import redis_server  # noqa: F401

HOST = "127.0.0.9"
IDENTITY = {"spider": "site"}


class Stored:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.rows = read_jsonl(folder / "rows.jsonl")
        self.counts = json.loads((folder / "counts.json").read_text())
        if server:
            self.crawl = secrets.token_hex(4)
            with server.client() as client:
                redis_dump.load(client, (folder / "redis.json").read_text(), self.crawl)
            self.name = server.url(self.crawl)
            self.job = RedisJob(server, self.name)
        else:
            self.name, self.job = str(folder / "job"), SqliteJob(folder)

    def contents(self):
        if not self.server:
            return [(self.folder / f"job/job.sqlite{end}").read_bytes() for end in ("", "-wal")]
        with self.server.client() as client:
            return redis_dump.dump(client, self.crawl)


@pytest.fixture
def stored(request, tmp_path):
    made = []

    def unpack(name):
        target = tmp_path / str(len(made))
        with tarfile.open(Path(__file__).with_name("jobs-format-1.tar.gz")) as archive:
            own = [each for each in archive if each.name.startswith(name)]
            archive.extractall(target, own, filter="data")
        server = request.getfixturevalue("redis_server") if "redis" in name else None
        made.append(Stored(target / name, server))
        return made[-1]

    yield unpack
    for each in made:
        each.job.close()


def by_url(records):
    return sorted(records, key=lambda record: (record.link.url, record.link.key))


def as_set(rows):
    return sorted(map(json.dumps, rows))


def assert_migrated(job, records):
    """`job` is the killed crawl of the site, whose records were these."""
    worker = job.start(IDENTITY)
    assert by_url(worker.read("records")) == by_url(records)
    assert by_url(worker.follow()[0]) == by_url(record for record in records if record.visit)
    (cookies,) = worker.get_values([f"cookies::{HOST}"]).values()
    assert json.loads(cookies) == [[f"{SITE}/", COOKIE]]
    _, cursor = worker.follow()
    worker.rewrite([record for record in records if record.state is State.DONE])
    worker.add([link(f"{HOST}/last", priority=-1), link(f"{HOST}/first", 9, priority=1)])
    leases = worker.take(HOST)
    paths = [lease.link.url.removeprefix(SITE) for lease in leases]
    assert paths == ["/first", "/slow", "/members/2", "/last"]
    assert all(worker.finish(fetched(*leases), []))
    assert [record.link for record in worker.follow(cursor)[0]] == [each.link for each in leases]
    assert worker.poll().done
    worker.close()


def records_of(old):
    with closing(read_job(old.name)) as reader:
        return list(reader.records())


@pytest.mark.parametrize("ending", ["finished", "killed"])
@pytest.mark.parametrize("back_end", ["folder", "redis"])
@pytest.mark.parametrize("spider", ARGUMENTS)
def test_an_old_job_is_read_without_being_changed(stored, spider, back_end, ending):
    old = stored(f"{spider}-{back_end}-{ending}")
    before = old.contents()
    with closing(read_job(old.name)) as reader:
        assert job_status(reader, old.name)["counts"].items() >= old.counts.items()
        assert as_set(row for each in reader.records() for row in rows(each)) == as_set(old.rows)
        assert reader.values([f"cookies::{HOST}"]) == {}
    assert old.contents() == before


@pytest.mark.parametrize("back_end", ["folder", "redis"])
@pytest.mark.parametrize("spider", ARGUMENTS)
def test_a_killed_old_job_resumes_where_it_was(stored, serve, spider, back_end):
    old, proxy = stored(f"{spider}-{back_end}-killed"), serve(old_site(stalls=False))
    place = {"FRONTIER_URL": old.name, "WARC_ENABLED": 0} if old.server else {"JOBDIR": "job"}
    arguments = [*ARGUMENTS[spider], *settings(DOWNLOAD_DELAY=0, **place)]
    done = scrapy(*arguments, cwd=old.folder, env={"http_proxy": proxy.url("")})
    assert done.returncode == 0, done.stderr
    left = ["/robots.txt", "/slow", *(["/members/2"] if spider == "site" else [])]
    assert sorted(proxy.log.targets()) == sorted(SITE + path for path in left)
    now = [row for record in records_of(old) for row in rows(record)]
    uninterrupted = stored(f"{spider}-{back_end}-finished").rows
    assert as_set((row["url"], row["status"], row["title"]) for row in now) == as_set(
        (row["url"], row["status"], row["title"]) for row in uninterrupted
    )
    assert all(row in now for row in old.rows)


def test_a_folders_migration_survives_a_kill_at_each_statement(stored, monkeypatch, tmp_path):
    old = stored("site-folder-killed")
    records, left_by_kills, open_for_writing = records_of(old), [], database.open_for_writing

    def copy_the_files(_statement):
        left_by_kills.append(shutil.copytree(old.folder, tmp_path / f"kill{len(left_by_kills)}"))

    def open_and_watch(folder):
        db = open_for_writing(folder)
        db.execute("PRAGMA cache_size = 1")  # So that uncommitted pages reach the disk.
        db.set_trace_callback(copy_the_files)
        return db

    with monkeypatch.context() as patch:
        patch.setattr(database, "open_for_writing", open_and_watch)
        old.job.start(IDENTITY).close()
    formats = set()
    for folder in left_by_kills:
        with closing(database.open_for_reading(folder / "job")) as db:
            formats.add(database.format_of(db))
        with closing(SqliteJob(folder)) as job:
            assert_migrated(job, records)
    assert formats == {1, 3}


def test_a_migrated_folder_has_the_tables_of_a_new_one(stored, tmp_path):
    def schema(job, folder):
        job.start(IDENTITY).close()
        with closing(sqlite3.connect(folder / "job/job.sqlite")) as db:
            statements = db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")
            return sorted("".join(sql.split()) for (sql,) in statements)

    old = stored("site-folder-finished")
    assert schema(old.job, old.folder) == schema(SqliteJob(tmp_path), tmp_path)


def test_a_migration_on_redis_survives_a_kill_after_each_call(stored, monkeypatch):
    monkeypatch.setattr("crawlerproj.frontier.redis.migration._PAGE", 5)
    for last_call in count(1):
        old = stored("site-redis-killed")
        records, doomed, calls = records_of(old), old.job.unopened(), count(1)
        connection = doomed.frontier._connection

        async def run_and_die(commands, run=connection.run, calls=calls, last_call=last_call):
            replies = await run(commands)
            if next(calls) == last_call:
                raise CrawlerError("killed")
            return replies

        connection.run = run_and_die
        with pytest.raises(CrawlerError, match="killed"):
            doomed.open(IDENTITY)
        assert by_url(records_of(old)) == by_url(records)
        old.job.expire(doomed)
        assert_migrated(old.job, records)
        with old.server.client() as client:
            if client.hget(old.job.layout.job.meta, "run") == b"3":  # It had joined.
                break
    assert last_call > 6


def test_workers_that_start_together_share_a_migration(stored):
    old = stored("site-redis-killed")
    records, workers = records_of(old), [old.job.unopened() for _ in range(3)]
    joining = [worker.begin(worker.frontier.open(IDENTITY)) for worker in workers]
    assert sum(each.result(60).first_worker for each in joining) == 1
    old.job.close()
    assert_migrated(old.job, records)


def test_a_job_is_not_migrated_under_a_live_old_worker(stored):
    old = stored("site-redis-killed")
    with old.server.client() as client:
        client.zadd(old.job.layout.job.workers, {"old:1 1.0 0": 2**50})
    before = old.contents()
    with pytest.raises(CrawlerError, match="workers of an older crawlerproj"):
        old.job.start(IDENTITY)
    with closing(read_job(old.name)) as reader, pytest.raises(UsageError, match="Resume it once"):
        reader.stored_after(None)
    assert old.contents() == before


@pytest.mark.parametrize("back_end", ["folder", "redis"])
def test_another_jobs_command_migrates_nothing(stored, back_end):
    old = stored(f"site-{back_end}-finished")
    before = old.contents()
    with closing(read_job(old.name)), pytest.raises(UsageError, match="holds another job"):
        old.job.start({"spider": "web"})
    assert old.contents() == before
