import time

import pytest

from crawlerproj.frontier.jobs import read_job
from crawlerproj.frontier.model import HostState, Worker
from crawlerproj.status.job import job_status, status_lines
from crawlerproj.status.url import url_status, url_status_lines
from tests.support.made_job import SITE, MadeJob, Url

LATER = 4_000_000_000
JOB = MadeJob(
    [
        Url("/", "<title>Home \x1b[31m</title>"),
        Url("/old", to="/gone"),
        Url("/gone", status=404, chain=("/old",), referrer="/old"),
        Url("/down", status=500),
        Url("/slow", status=None, error="Timeout after 30s"),
        Url("/private", refusal="matches deny", referrer="/old-page"),
        Url("/next", waiting=True),
        *(Url(f"http://busy.test/{n}", waiting=True) for n in range(3)),
        Url("http://aside.test/", waiting=True),
    ],
    hosts=[
        HostState("busy.test", 1, crawl_delay=5, held_until=LATER, hold_reason="Retry-After"),
        HostState("aside.test", 1, set_aside="unreachable"),
        HostState("site.test", 1, held_until=time.time() - 1, hold_reason="Retry-After"),
    ],
    notes={"command": "scrapy crawl site -a api_key=kept-by-an-old-release"},
)


@pytest.fixture
def reader(new_job):
    opened = read_job(JOB.write(new_job))
    yield opened
    opened.close()


def test_the_status_of_a_stopped_job(reader):
    assert list(status_lines(job_status(reader, "job")))[1:] == [
        "Spider:       site http://site.test/",
        "State:        stopped",
        "Command:      scrapy crawl site -a 'api_key=***'",
        "Resume with:  scrapy resume job",
        "",
        "Total URLs:   11",
        "Succeeded:    2",
        "Failed:       3",
        "Skipped:      1",
        "Waiting:      5",
        "",
        "Errors",
        "        2  HTTP",
        "        1  Timeout",
        "",
        "Skips",
        "        1  matches deny",
        "",
        "Busiest hosts, by URLs waiting",
        "        3  busy.test  Crawl-delay 5s",
        "        1  aside.test",
        "        1  site.test",
        "",
        "Held hosts",
        "        3  busy.test  Retry-After (until 2096-10-02 07:06:40 UTC)",
        "        1  aside.test  unreachable (until the next run)",
    ]


def test_a_password_in_the_jobs_name_is_hidden(reader):
    assert "secret" not in str(job_status(reader, "redis://:secret@queue/0"))


def test_a_job_with_a_worker_is_running(reader, monkeypatch):
    monkeypatch.setattr(type(reader), "workers", lambda self: [Worker("box:7", LATER)])
    lines = list(status_lines(job_status(reader, "job")))
    assert lines[2:4] == ["State:        running", ""]
    assert lines[-2:] == ["Workers", "  box:7  since 2096-10-02 07:06:40 UTC"]
    assert url_status(reader, f"{SITE}/next")["reason"] == "it is among 1 queued for its host"


def test_long_lists_of_hosts_are_cut(tmp_path):
    job = MadeJob([Url(f"http://h{n:02}.test/", waiting=True) for n in range(25)]).write(tmp_path)
    status = job_status(read_job(job), job)
    assert (status["waiting_hosts"], len(status["busiest_hosts"])) == (25, 10)
    assert list(status_lines(status))[-2:] == ["        1  h09.test", "           and 15 more"]


@pytest.mark.parametrize(
    ("url", "state", "reason", "referrer"),
    [
        (f"{SITE}/#top", "fetched", None, None),
        (f"{SITE}/down?utm_source=x", "fetched", "HTTP 500: Internal Server Error", f"{SITE}/"),
        (f"{SITE}/slow", "failed", "Timeout after 30s", f"{SITE}/"),
        (f"{SITE}/gone", "fetched", "HTTP 404: Not Found", f"{SITE}/"),
        (f"{SITE}/private", "skipped", "matches deny", f"{SITE}/old-page"),
        (f"{SITE}/next", "waiting", "the job is not running", f"{SITE}/"),
        (
            "http://aside.test/",
            "waiting",
            "its host is held: unreachable (until the next run)",
            f"{SITE}/",
        ),
        (f"{SITE}/never", "unknown", "nothing in this job has led to it", None),
        ("no url", "unknown", "nothing in this job has led to it", None),
    ],
)
def test_what_became_of_a_url(reader, url, state, reason, referrer):
    status = url_status(reader, url)
    assert (status["state"], status["reason"], status.get("referrer")) == (state, reason, referrer)
    assert list(url_status_lines(status))[1] == f"State:        {state}"


def test_a_redirect_is_told_from_both_ends(reader):
    assert list(url_status_lines(url_status(reader, f"{SITE}/old"))) == [
        f"URL:          {SITE}/old",
        "State:        fetched",
        "Status:       301",
        "When:         2027-01-15 08:00:00 UTC, in 10ms",
        f"Leads to:     {SITE}/gone (HTTP 404: Not Found)",
        f"Found on:     {SITE}/",
        "Depth:        1",
    ]
    assert url_status(reader, f"{SITE}/gone")["redirected_from"] == [f"{SITE}/old"]


def test_a_title_cannot_steer_the_terminal(reader):
    assert "Title:        Home \ufffd[31m" in url_status_lines(url_status(reader, SITE))
