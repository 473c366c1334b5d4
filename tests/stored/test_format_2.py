"""Jobs of format 2, as `make_jobs` had the release store them, used as their owner would."""

import json
import secrets
import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from crawlerproj.archive import open_archive
from crawlerproj.frontier.model import MISSING_PATH
from crawlerproj.frontier.redis import RedisReader
from crawlerproj.frontier.sqlite.migration import migrate
from tests.stored import redis_dump
from tests.stored.old_sites import SITE
from tests.stored.recipes import FOLDER, RECIPES, WITHOUT_RECRAWL, on_job, sites
from tests.support.cli import job_command, read_jsonl

pytestmark = pytest.mark.parametrize("back_end", ["folder", "redis"])


class StoredJob:
    def __init__(self, folder, name, proxy):
        self.folder, self.name, self.log = folder, name, proxy.log
        self._environment = {"http_proxy": proxy.url("")}

    def run(self, *words, exit_code=0):
        done = job_command(*words, cwd=self.folder, env=self._environment)
        assert done.returncode == exit_code, done.stderr
        return done.stdout

    def resume(self, exit_code=0):
        self.run("resume", self.name, exit_code=exit_code)

    def export(self, *options):
        lines = self.run("export", self.name, "-O", "-", *options)
        return list(map(json.loads, lines.splitlines()))

    def status(self):
        return json.loads(self.run("status", self.name, "--json"))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-2")
    with tarfile.open(Path(__file__).with_name("jobs-format-2.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def stored(request, originals, back_end, serve, tmp_path):
    def restore(recipe, ending):
        folder = shutil.copytree(originals / f"{recipe}-{back_end}-{ending}", tmp_path / ending)
        name = str(folder / "job")
        if back_end == "redis":
            server, crawl = request.getfixturevalue("redis_server"), secrets.token_hex(4)
            dumped = (folder / "redis.json").read_text().replace(FOLDER, str(folder))
            with server.client() as client:
                redis_dump.load(client, dumped, crawl)
            name = server.url(crawl)
        return StoredJob(folder, name, serve(sites(revised=len(RECIPES[recipe]) > 1)))

    return restore


def read_json(path):
    return json.loads(path.read_text())


def assert_same_rows(rows, expected, ignoring=()):
    """Fields that later releases have added do not count."""
    fields = sorted({field for row in expected for field in row} - set(ignoring))

    def texts(rows):
        return sorted(json.dumps([row.get(field) for field in fields]) for row in rows)

    assert texts(rows) == texts(expected)


def assert_same_status(job, folder):
    status = job.status()
    for part, expected in read_json(folder / "status.json").items():
        if part in ("counts", "steering"):
            assert status[part].items() >= expected.items()
        else:
            assert status[part] == expected


def pages(urls):
    return Counter(url for url in urls if not url.endswith(("/robots.txt", MISSING_PATH)))


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_finished_job_opens_whole_and_has_nothing_to_fetch(stored, recipe):
    job = stored(recipe, "finished")
    assert_same_rows(job.export("--full", "--text"), read_jsonl(job.folder / "full.jsonl"))
    if recipe in WITHOUT_RECRAWL:
        job.run(*on_job(WITHOUT_RECRAWL[recipe], job.name))
    else:
        job.resume()
    # Under changed rules, the URL that robots.txt forbids would be looked at again.
    assert job.log.targets() == []
    assert_same_status(job, job.folder)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_killed_job_opens_whole_and_resumes_where_it_was(stored, originals, back_end, recipe):
    job, whole = stored(recipe, "killed"), originals / f"{recipe}-{back_end}-finished"
    assert_same_rows(job.export("--full", "--text"), read_jsonl(job.folder / "full.jsonl"))
    assert_same_status(job, job.folder)
    job.resume(exit_code=1 if recipe == "audit" else 0)  # The site has broken links.
    needed, done = (pages(read_json(each / "answered.json")) for each in (whole, job.folder))
    asked = job.log.targets()
    if recipe in WITHOUT_RECRAWL:  # A check of the whole site asks for pages without validators.
        asked = [r.target for r in job.log if "if-none-match" in r.headers or "story" in r.target]
        checks = pages(job.log.targets()) - pages(asked)
        assert set(checks) - set(asked) <= {f"{SITE}/", f"{SITE}/home", f"{SITE}/guide"}
        assert checks.total() <= 4
    assert pages(asked) == needed - done
    times = ("fetched_at", "duration_ms")
    assert_same_rows(job.export(), read_jsonl(whole / "rows.jsonl"), ignoring=times)
    if skips := read_jsonl(whole / "skipped.jsonl"):
        assert_same_rows(job.export("--skipped"), skips)


def test_a_recrawl_keeps_its_changes_and_its_validators(stored):
    job = stored("recrawl", "finished")
    assert_same_rows(job.export("--changed"), read_jsonl(job.folder / "changed.jsonl"))
    job.resume()
    assert "if-none-match" in job.log.to(f"{SITE}/news")[0].headers
    assert job.export("--changed") == []


def test_an_audit_keeps_its_history(stored):
    job = stored("audit", "finished")
    said = job.run("resume", job.name, exit_code=1)
    assert "Since the previous audit: 0 new, 0 mended" in said


def test_the_archive_has_the_latest_version_of_a_page(stored):
    job = stored("recrawl", "killed")
    with open_archive(job.name) as archive:
        assert "Fresh news" in archive.get(f"{SITE}/news").html()
        assert "Café" in archive.get(f"{SITE}/copy").html()


def test_a_migration_that_was_killed_before_its_round_was_noted_is_finished(stored, back_end):
    job = stored("recrawl", "finished")
    if back_end == "redis":
        with closing(RedisReader(job.name)) as reader:
            reader._run([("HSET", reader._layout.job.meta, "format", 3, "migrating", 1)])
    else:
        with closing(sqlite3.connect(job.folder / "job" / "job.sqlite")) as db:
            migrate(db)
    assert_same_rows(job.export("--changed"), read_jsonl(job.folder / "changed.jsonl"))
    job.resume()
    assert job.status()["round"]["state"] == "complete"
    times = ("fetched_at", "duration_ms")
    assert_same_rows(job.export(), read_jsonl(job.folder / "rows.jsonl"), ignoring=times)


def test_a_users_spider_begins_a_fresh_round(stored):
    job = stored("addon", "finished")
    job.run("resume", job.name, "--again")
    assert pages(job.log.targets()) == pages(read_json(job.folder / "answered.json"))
    assert_same_rows(job.export(), read_jsonl(job.folder / "rows.jsonl"))
    assert job.export("--changed") == []
