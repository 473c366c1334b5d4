"""The `crawl` and `demo` commands: outputs, mistakes and exit codes."""

import csv
import gzip
import json
import os
import pty
import re
import sqlite3
import threading
from contextlib import closing, suppress
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest

from tests.support import free_ports, hang, page, slow, wait_until
from tests.support.cli import read_jsonl, scrapy, settings, start_scrapy

NOWHERE = "start_url=http://127.0.0.1:9/"


def crawl(site, *more, **options):
    return ["crawl", "site", "-a", f"start_url={site.url()}", *more, *settings(**options)]


def test_the_demo_crawls_its_own_site(tmp_path):
    done = scrapy("demo", "-O", "pages.jsonl", cwd=tmp_path)
    rows = read_jsonl(tmp_path / "pages.jsonl")
    assert done.returncode == 0
    assert len(rows) >= 200
    assert f"Total URLs:   {len(rows)}\n" in done.stdout


def test_lower_case_o_appends_this_runs_rows_and_keeps_files_well_formed(serve, tmp_path):
    site = serve({"/": page("/a", "/b", title="=1+1\x1b[2J"), "*": page()})
    outputs = [word for end in ("json", "jsonl", "csv", "xml") for word in ("-o", f"rows.{end}")]
    for limit in (1, 0):
        arguments = crawl(
            site, *outputs, JOBDIR="job", DOWNLOAD_DELAY=0, CLOSESPIDER_PAGECOUNT=limit
        )
        assert scrapy(*arguments, cwd=tmp_path).returncode == 0
    rows = read_jsonl(tmp_path / "rows.jsonl")
    urls = [row["url"] for row in rows]
    assert sorted(urls) == [site.url(), site.url("/a"), site.url("/b")]
    assert json.loads((tmp_path / "rows.json").read_text()) == rows
    assert [url.text for url in ElementTree.parse(tmp_path / "rows.xml").iter("url")] == urls
    with (tmp_path / "rows.csv").open(newline="", encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    assert [row["url"] for row in table] == urls
    assert (table[0]["title"], table[0]["links_found"]) == ("'=1+1\ufffd[2J", "2")


def test_rows_on_standard_output_push_the_summary_aside(serve, tmp_path):
    site = serve({"/": page()})
    done = scrapy(*crawl(site, "-O", "-:json", DOWNLOAD_DELAY=0), cwd=tmp_path)
    assert [row["url"] for row in json.loads(done.stdout)] == [site.url()]
    assert "Scrape complete" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nope"], "name one spider: site, urls, web"),
        (["site"], "needs -a start_url=URL"),
        (["site", "-a", "start_url"], "use -a NAME=VALUE"),
        (["site", "-a", "start_url=ftp://a.test/"], "no http or https URL"),
        (["site", "-a", NOWHERE, "-a", "alow=x"], "not alow"),
        (["site", "-a", NOWHERE, "-a", "deny=("], "no regular expression"),
        (["site", "-a", NOWHERE, "-s", "DOWNLOAD_DELAY=soon"], "DOWNLOAD_DELAY must be a number"),
        (["site", "-a", NOWHERE, "-s", "DOWNLOAD_SLOTS=5"], "DOWNLOAD_SLOTS"),
        (["site", "-a", NOWHERE, "-s", "CLOSESPIDER_TIMEOUT=x"], "CLOSESPIDER_TIMEOUT"),
        (["site", "-a", NOWHERE, "-s", "CLOSESPIDER_TIMEOUT=-1"], "a number of at least 0"),
        (["site", "-a", NOWHERE, "-s", "CLOSESPIDER_TIMEOUT=nan"], "a number of at least 0"),
        (["site", "-a", NOWHERE, "-s", "CLOSESPIDER_TIMEOUT_NO_ITEM=-1"], "at least 0"),
        (["site", "-a", NOWHERE, "-s", "CLOSESPIDER_ITEMCOUNT=1e3"], "a whole number"),
        (["site", "-a", NOWHERE, "-O", "rows.doc"], "the format of rows.doc"),
        (["site", "-a", NOWHERE, "-L", "LOUD"], "log level"),
        (["site", "-a", "start_url=http://me:***@127.0.0.1:9/"], "password in place of ***"),
        (["urls", "-a", "file=missing.txt"], "missing.txt"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(tmp_path, arguments, cause):
    done = scrapy("crawl", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_unwritable_output_fails_before_the_first_request(serve, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "taken.json").mkdir()
    done = scrapy(*crawl(site, RESULTS_JSON="taken.json"), cwd=tmp_path)
    assert (done.returncode, site.log) == (1, [])
    assert "error: cannot write taken.json: Is a directory\n" in done.stderr


def test_a_damaged_or_newer_job_is_refused(serve, tmp_path):
    site = serve({"/": page()})
    arguments = crawl(site, "-O", "rows.jsonl", JOBDIR="job", DOWNLOAD_DELAY=0)
    assert scrapy(*arguments, cwd=tmp_path).returncode == 0
    database = tmp_path / "job" / "job.sqlite"
    with closing(sqlite3.connect(database)) as db:
        db.execute("UPDATE visits SET visit = 'rubbish'")
        db.commit()
        assert "is damaged" in scrapy(*arguments, cwd=tmp_path).stderr
        assert len(read_jsonl(tmp_path / "rows.jsonl")) == 1
        db.execute("PRAGMA user_version = 4")
    newer = scrapy(*arguments, cwd=tmp_path)
    database.write_bytes(b"rubbish " * 1000)
    damaged = scrapy(*arguments, cwd=tmp_path)
    assert (newer.returncode, damaged.returncode) == (1, 1)
    assert re.fullmatch(
        r"error: the job in job has format 4, .*upgrade crawlerproj\n", newer.stderr
    )
    assert re.fullmatch(r"error: the job in job is damaged: .*\n", damaged.stderr)


def test_secrets_stay_out_of_logs_outputs_and_the_job(serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page()})
    start = site.url().replace("//", "//me:hunter1@")
    options = settings(
        JOBDIR="job",
        DOWNLOAD_DELAY=0,
        START_HOST_HEADERS={"X-Key": "hunter2"},
        HTTPAUTH_PASS="hunter3",
    )
    arguments = ["crawl", "site", "-a", f"start_url={start}", "-L", "DEBUG", "-O", "rows.json"]
    done = scrapy(*arguments, *options, cwd=tmp_path)
    [sent] = site.log.to("/a")
    assert sent.headers["x-key"] == "hunter2"
    assert "Crawled (200)" in done.stderr
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    stored += [gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.gz")]
    everything = b"".join(stored).decode("latin-1") + done.stdout + done.stderr
    assert "hunter" not in everything
    assert sent.headers["authorization"] not in everything


def test_metrics_are_served_on_the_port_asked_for(serve, tmp_path):
    site = serve({"/": page("/missing", "/stuck"), "/stuck": hang()})
    [port] = free_ports(1)

    def metrics():
        with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
            return response.read().decode()

    with start_scrapy(*crawl(site, DOWNLOAD_DELAY=0, METRICS_PORT=port), cwd=tmp_path) as process:
        try:
            wait_until(lambda: len(site.log) == 4, 60)
            wait_until(lambda: 'crawlerproj_responses_total{status="404"} 1.0' in metrics())
            wait_until(lambda: "crawlerproj_queued_urls 1.0" in metrics())
            assert 'crawlerproj_rows_total{outcome="succeeded"} 1.0' in metrics()
        finally:
            process.kill()


def test_a_terminal_shows_progress_and_the_delay_that_holds_it(serve, tmp_path):
    site = serve({"/": page("/a", "/b"), "*": slow(0.01, page())})
    ours, theirs = pty.openpty()
    shown = []

    def read():
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown.append(piece)

    reader = threading.Thread(target=read)
    reader.start()
    with start_scrapy(*crawl(site), cwd=tmp_path, stderr=theirs, env={"TERM": "xterm"}) as process:
        os.close(theirs)
        process.communicate(timeout=60)
    reader.join()
    os.close(ours)
    text = b"".join(shown).decode()
    assert re.search(r"\d done, \d queued, 0 failed, [\d.]+ pages/s, \d+s left", text)
    assert "held by the 1s delay (DOWNLOAD_DELAY)" in text
