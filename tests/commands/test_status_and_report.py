"""`status` and `report` from the command line, on jobs that real crawls made."""

import json

import pytest

from tests.support import page, redirect
from tests.support.cli import job_command, scrapy

QUICK = ("-s", "DOWNLOAD_DELAY=0", "-s", "RETRY_TIMES=0", "-s", "JOBDIR=job")
ROUTES = {
    "/": '<title>Home</title><a href="/old">The old way</a><a href="/staff">Staff</a>',
    "/old": redirect("/gone", 301),
    "/staff": 403,
    "/fine": page(),
}


@pytest.fixture
def run(tmp_path):
    return lambda *args: (scrapy if args[0] == "crawl" else job_command)(*args, cwd=tmp_path)


def test_a_crawl(serve, run, tmp_path):
    site = serve(ROUTES)
    arguments = ("-a", f"start_url={site.url()}", "-a", "sitemap=1")
    assert run("crawl", "site", *arguments, *QUICK).returncode == 0

    status = json.loads(run("status", "job", "--json").stdout)
    assert (status["state"], status["spider"], status["errors"]) == (
        "finished",
        "site",
        {"HTTP": 2},
    )
    told = run("status", "job", "--url", site.url("/gone")).stdout
    assert "Why:          HTTP 404: Not Found\n" in told
    assert f"Found on:     {site.url()}\nBy way of:    {site.url('/old')}\n" in told

    done = run("report", "job", "-O", "report.html", "--fail-on-broken")
    assert done.returncode == 1
    assert done.stderr.replace(site.url(), "/").splitlines() == [
        "/",
        "  error    /old  HTTP 404: Not Found (redirected to /gone)  “The old way”",
        "  warning  no description",
        "  unsure   /staff  HTTP 403: Forbidden  “Staff”",
        "",
        "4 URLs checked: 1 error, 1 warning, 1 unsure",
        "Wrote report.html",
    ]
    assert '"The old way"' in (tmp_path / "report.html").read_text()


def test_a_list(serve, run):
    site = serve(ROUTES)
    urls = " ".join(map(site.url, ("/old", "/fine", "/fine")))
    assert run("crawl", "urls", "-a", f"urls={urls}", *QUICK).returncode == 0

    told = json.loads(run("status", "job", "--json", "--url", site.url("/gone")).stdout)
    assert told["entries"] == told["redirected_from"] == [site.url("/old")]
    assert (told["state"], told["status"], told["referrer"]) == ("fetched", 404, None)

    done = run("report", "job", "-O", "-")
    assert done.returncode == 0
    assert done.stderr == "2 URLs checked: 1 error, 1 warning, 0 unsure\n"
    assert '"list entry"' in done.stdout


def test_blocked_urls_do_not_fail_the_report_but_an_unwritable_file_does(serve, run, tmp_path):
    site = serve({"/": page("/staff"), "/staff": 403})
    run("crawl", "site", "-a", f"start_url={site.url()}", *QUICK)
    assert run("report", "job", "-O", "report.html", "--fail-on-broken").returncode == 0
    (tmp_path / "a.html").mkdir()
    done = run("report", "job", "-O", "a.html")
    assert (done.returncode, done.stderr) == (1, "error: cannot write a.html: Is a directory\n")


def test_the_report_replaces_only_a_report(serve, run):
    site = serve({"/": page()})
    run("crawl", "site", "-a", f"start_url={site.url()}", *QUICK)
    assert run("report", "job", "-O", "job/job.sqlite").returncode == 2
    assert json.loads(run("status", "job", "--json").stdout)["state"] == "finished"


@pytest.mark.parametrize("args", [("report", "nowhere", "-O", "r.html"), ("report", "job")])
def test_a_mistake_gets_one_line(run, args, tmp_path):
    done = run(*args)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["status", "report"])
def test_help_has_an_example(command):
    assert f"Example: scrapy {command} crawls/docs" in " ".join(
        scrapy(command, "--help").stdout.split()
    )
