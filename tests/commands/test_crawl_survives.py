"""A crawl is killed, interrupted or starved, and the same command finishes it."""

import csv
import json
import random
import resource
import shlex
import signal
from collections import Counter
from itertools import pairwise

import pytest

from tests.support import hang, page, sequence, wait_until
from tests.support.cli import read_jsonl, scrapy, settings, start_scrapy


def tree(size, text=""):
    def answer(request):
        if request.path == "/robots.txt":
            return None
        number = int(request.path[1:] or 0)
        children = [f"/{n}" for n in range(number * 5 + 1, number * 5 + 6) if n < size]
        return page(*children, text=f"{number} {text}")

    return answer


def command(site, **more):
    options = settings(JOBDIR="job", DOWNLOAD_DELAY=0, **more)
    return ["crawl", "site", "-a", f"start_url={site.url()}", "-O", "rows.jsonl", *options]


def test_five_kills_lose_and_repeat_nothing(serve, tmp_path):
    site = serve(tree(2000))
    outputs = {"RESULTS_JSON": "rows.json", "RESULTS_CSV": "rows.csv"}
    arguments = command(site, CONCURRENT_REQUESTS_PER_DOMAIN=32, **outputs)
    starts = [0]
    for moment in sorted(random.Random(2).sample(range(20, 1800), 5)):
        with start_scrapy(*arguments, cwd=tmp_path) as process:
            wait_until(lambda: len(site.log) > max(moment, starts[-1]), 120)  # noqa: B023
            process.kill()
        assert process.returncode == -signal.SIGKILL
        starts.append(len(site.log))
    done = scrapy(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Total URLs:   2000\nSucceeded:    2000\n" in done.stdout

    every_page = Counter([site.url(), *(site.url(f"/{n}") for n in range(1, 2000))])
    with (tmp_path / "rows.csv").open(newline="") as table:
        for rows in (
            read_jsonl(tmp_path / "rows.jsonl"),
            json.loads((tmp_path / "rows.json").read_text()),
            csv.DictReader(table),
        ):
            assert Counter(row["url"] for row in rows) == every_page
    asked = [request.target for request in site.log]
    for start, end in pairwise(starts):
        assert len(set(asked[start:end]) & set(asked[end:])) <= 250


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_the_printed_command_resumes(serve, tmp_path, number):
    site = serve({"/": page("/stuck", "/a"), "/stuck": sequence(hang(), page()), "/a": page()})
    arguments = ["crawl", "site", "-a", f"start_url={site.url()}", "-O", "rows.json"]
    with start_scrapy(*arguments, *settings(DOWNLOAD_DELAY=0), cwd=tmp_path) as process:
        wait_until(lambda: len(site.log) == 4, 60)
        process.send_signal(number)
        out, err = process.communicate(timeout=25)
    assert process.returncode == 128 + number
    assert out.startswith("Scrape stopped after")
    assert len(json.loads((tmp_path / "rows.json").read_text())) == 2
    first, last = err.splitlines()[0], err.splitlines()[-1]
    resume = last.removeprefix("To carry on: ")
    assert first.endswith(resume) and resume.startswith("scrapy resume crawls/site-")
    assert "Traceback" not in err

    assert scrapy(*shlex.split(resume)[1:], cwd=tmp_path).returncode == 0
    assert len(json.loads((tmp_path / "rows.json").read_text())) == 3
    assert site.log.hits()["/a"] == 1


def test_a_second_process_is_refused_and_touches_nothing(serve, tmp_path):
    site = serve({"/": page("/stuck"), "/stuck": hang()})
    rows = tmp_path / "rows.jsonl"
    with start_scrapy(*command(site), cwd=tmp_path) as first:
        try:
            wait_until(lambda: rows.exists() and rows.read_text(), 60)
            second = scrapy(*command(site), cwd=tmp_path)
        finally:
            first.kill()
    assert second.returncode == 1
    assert second.stderr.startswith("error: the job in job is in use by another process")
    assert len(read_jsonl(rows)) == 1


@pytest.mark.parametrize(
    ("limit", "size", "cause"),
    [(resource.RLIMIT_FSIZE, 200_000, "job"), (resource.RLIMIT_NOFILE, 30, "Too many open files")],
    ids=["full disk", "no descriptors"],
)
def test_a_fault_of_the_machine_is_one_line_and_can_be_resumed(serve, tmp_path, limit, size, cause):
    site = serve(tree(300, text=random.Random(0).randbytes(1000).hex()))
    failed = scrapy(
        *command(site), cwd=tmp_path, preexec_fn=lambda: resource.setrlimit(limit, (size, size))
    )
    assert failed.returncode == 1
    [line] = [line for line in failed.stderr.splitlines() if "scrapy resume" not in line]
    assert line.startswith("error: ") and cause in line
    assert scrapy(*command(site), cwd=tmp_path).returncode == 0
    assert len(read_jsonl(tmp_path / "rows.jsonl")) == 300


def test_a_signal_while_a_list_is_being_queued_gives_a_true_count(serve, tmp_path):
    site = serve(hang())
    (tmp_path / "list").write_text("\n".join(site.url(f"/{n}") for n in range(60_000)))
    with start_scrapy("crawl", "urls", "-a", "file=list", "--job", "job", cwd=tmp_path) as process:
        wait_until(lambda: site.log, 60)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGINT
    assert "Traceback" not in err and "Still queued: 60000\n" in out
