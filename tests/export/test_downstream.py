"""--changed, --since and --follow."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.export import records
from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.jobs import new_frontier
from crawlerproj.frontier.model import Outcome
from tests.archive.samples import SITE
from tests.export.exporting import exported
from tests.support import run_async, wait_until
from tests.support.cli import read_jsonl
from tests.support.made_job import MadeJob, Url


def test_changed_gives_what_the_latest_run_found(job):
    earlier = job.visit("/earlier")
    earlier.run, earlier.change = 0, "new"
    for change in ("new", "changed", "unchanged"):
        job.visit(f"/{change}").change = change
    job.visit("/gone", status=404).change = "gone"
    job.visit("/no-item", status=410, items=[]).change = "gone"
    assert [(row["url"], row["change"]) for row in exported(job, changed=True)] == [
        (f"{SITE}/no-item", "gone"),
        (f"{SITE}/new", "new"),
        (f"{SITE}/changed", "changed"),
        (f"{SITE}/gone", "gone"),
    ]


def test_changed_refuses_a_run_that_noted_no_changes(job):
    job.visit("/")
    with pytest.raises(UsageError, match="did not note what changed"):
        exported(job, changed=True)


@pytest.mark.parametrize(
    ("since", "paths"),
    [
        ("2026-03-04", ["/nine", "/ten"]),
        ("2026-03-04T09:00:00.000+00:00", ["/ten"]),
        ("2026-03-04T11:30+02:00", ["/ten"]),
        ("2026-03-04 09:30:00 UTC", ["/ten"]),
        ("2026-03-04T10:00Z", []),
    ],
)
def test_since_gives_later_rows(job, since, paths):
    job.visit("/nine").fetched_at = "2026-03-04T09:00:00.000+00:00"
    job.visit("/ten").fetched_at = "2026-03-04T10:00:00.000+00:00"
    assert [row["title"] for row in exported(job, since=since)] == paths


def test_follow_gives_each_row_while_the_job_runs_and_ends_with_it(new_job, tmp_path):
    urls = [Url(f"/{number}") for number in range(30)]
    by_key = {url.link.key: url for url in urls}
    target = tmp_path / "rows.jsonl"

    def has_rows(count):
        return lambda: target.exists() and target.read_text().count("\n") == count

    async def crawl():
        frontier = new_frontier(new_job, 30)
        await frontier.open({"spider": "site"})
        await frontier.add([url.link for url in urls])
        await frontier.poll()
        leases = (await frontier.lease({"site.test": 30}))["site.test"]
        outcomes = [Outcome(lease, by_key[lease.link.key].visit(None)) for lease in leases]
        await frontier.finish(outcomes[20:], [])  # Not in the order in which they were queued.
        await asyncio.to_thread(wait_until, has_rows(10))
        await frontier.finish(outcomes[:20], [])
        await frontier.close()

    with ThreadPoolExecutor() as thread:
        following = thread.submit(export, new_job, str(target), Selection(follow=True))
        run_async(crawl())
        assert following.result(30).written == 30
    assert sorted(row["url"] for row in read_jsonl(target)) == sorted(u.link.url for u in urls)


def test_follow_gives_up_on_a_job_that_is_stopped_or_not_there(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(records, "PATIENCE", 0.1)
    job = MadeJob([Url("/", "<p>one"), Url("/later", waiting=True)])
    name, target = job.write(tmp_path / "job", tmp_path / "warc"), tmp_path / "rows.json"
    export(name, str(target), Selection(follow=True, text=True))
    assert [row["text"] for row in json.loads(target.read_text())] == ["one"]
    assert caplog.messages == ["the crawl has stopped before its end. URLs waiting: 1"]
    with pytest.raises(UsageError, match="is no job folder"):
        export(str(tmp_path / "typo"), str(target), Selection(follow=True))
