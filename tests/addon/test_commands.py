"""Scrapy's commands, in a project that has the add-on."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.jobs import read_job
from tests.addon.running import in_project, items_in, run_spider
from tests.support import wait_until
from tests.support.cli import read_jsonl, scrapy, settings, start_scrapy

WITHOUT_PICKLE = """
import sys
from scrapy.cmdline import execute

sys.addaudithook(lambda event, _: event == "pickle.find_class" and print("UNPICKLED"))
for command in ("status job", "export job -O out.jsonl", "report job -O out.html"):
    try:
        execute(["scrapy", *command.split()])
    except SystemExit as exit:
        assert not exit.code
"""


def test_a_crawl_says_only_how_to_resume_it(shop, tmp_path):
    arguments = ["crawl", "catalogue", "-a", f"site={shop.url('')}", "-O", "items.jsonl"]
    done = scrapy(*arguments, cwd=tmp_path, env=in_project())
    [job] = (tmp_path / "crawls").iterdir()
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.splitlines() == [
        f"If this run is stopped, resume it with: scrapy resume crawls/{job.name}"
    ]
    assert len(read_jsonl(tmp_path / "items.jsonl")) == 15


@ensureDeferred
async def test_the_commands_that_read_a_job_never_unpickle(shop, tmp_path):
    await run_spider("carrying", shop, tmp_path, CLOSESPIDER_PAGECOUNT=5, WARC_ENABLED=True)
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_PICKLE],
        cwd=tmp_path,
        env=os.environ | in_project(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "carrying" in done.stdout and "UNPICKLED" not in done.stdout
    assert items_in(tmp_path / "out.jsonl") == items_in(tmp_path / "items.jsonl")


@ensureDeferred
async def test_a_jobdir_of_stock_scrapy_is_refused(shop, tmp_path):
    await run_spider("counting", shop, tmp_path, stock=True, CLOSESPIDER_PAGECOUNT=1)
    done = scrapy("crawl", "counting", "-s", "JOBDIR=job", cwd=tmp_path, env=in_project())
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "is a JOBDIR of plain Scrapy" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("catalogue -s DOWNLOAD_DELAY=soon", "DOWNLOAD_DELAY must be a number"),
        ("site -s SPIDER_MODULES=crawlerproj.spiders", "site needs -a start_url=URL"),
    ],
)
def test_a_run_that_cannot_start_says_why_in_one_line(tmp_path, arguments, cause):
    done = scrapy("crawl", *arguments.split(), cwd=tmp_path, env=in_project())
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line


def test_the_shell_fetches_and_leaves_no_job(shop, tmp_path):
    done = scrapy(
        "shell", shop.url("/moved"), "-c", "response.text", cwd=tmp_path, env=in_project()
    )
    assert (done.stdout, done.stderr) == ("<h1>Product 1</h1>\n", "")
    assert not list(tmp_path.iterdir())


def test_workers_on_redis_share_a_crawl_and_outlive_one_another(shop, redis_server, tmp_path):
    """The login is made by whichever worker holds the host, and the other has to go on with it."""
    job = redis_server.url()
    chosen = settings(FRONTIER_URL=job, FRONTIER_LEASE=1, DOWNLOAD_DELAY=0.1)
    command = ["crawl", "logging_in", "-a", f"site={shop.url('')}", *chosen]
    with ExitStack() as workers:

        def start():
            worker = workers.enter_context(start_scrapy(*command, cwd=tmp_path, env=in_project()))
            workers.callback(worker.kill)
            return worker

        first = start()
        wait_until(lambda: shop.log)
        second = start()
        wait_until(lambda: "/account/3?ann" in shop.log.targets())
        first.kill()
        assert second.wait(60) == 0, second.stderr.read()
    export(job, str(tmp_path / "all.jsonl"), Selection())
    headings = sorted(item["heading"] for item in read_jsonl(tmp_path / "all.jsonl"))
    assert headings == [f"Page {n} of {user}" for n in range(1, 7) for user in ("ann", "bob")]
    # By the job, not the server's log: on a busy machine a lease can lapse, and a fetch be redone.
    with closing(read_job(job)) as reader:
        assert sum(record.link.url.endswith("/login") for record in reader.records()) == 4
