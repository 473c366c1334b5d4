import json
import os
import signal
import subprocess

import pytest

from tests.archive.samples import SITE, Job, prose
from tests.support import hang, page, wait_until
from tests.support.cli import job_command, settings, start_scrapy


@pytest.fixture(scope="module")
def job(tmp_path_factory) -> str:
    job = Job(tmp_path_factory.mktemp("job"))
    job.visit("/a", prose(1), fields={"notes": "x" * 200_000})
    job.visit("/copy", prose(1), fields={"notes": "x" * 200_000})
    return job.save()


def test_rows_go_to_standard_output_and_the_count_to_standard_error(job):
    done = job_command("export", job, "-O", "-", "--unique", "--full")
    assert (done.returncode, done.stderr) == (0, "Wrote 1 row to -\n")
    assert json.loads(done.stdout)["final_url"] == f"{SITE}/a"


def test_pages_that_opted_out_are_counted(tmp_path):
    job = Job(tmp_path)
    job.visit("/open", "<h1>Open</h1>")
    job.visit("/closed", "<meta name=mybot content=noai>")
    options = ["--markdown", "--respect-opt-outs", *settings(USER_AGENT="MyBot/2")]
    done = job_command("export", job.save(), "-O", "-", *options)
    assert json.loads(done.stdout)["markdown"] == "# Open"
    warning, *counts = done.stderr.splitlines()
    assert warning.endswith("crawl with -a tdmrep=1")
    assert counts == ["Wrote 1 row to -", "Left out 1 page with opt-outs"]


def test_a_reader_that_has_seen_enough_is_no_error(job):
    with start_scrapy("export", job, "-O", "-", stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        ([], 2, "give an output: -O FILE"),
        (["-O", "a.xlsx"], 2, "cannot tell the format of a.xlsx"),
        (["-O", "a.json", "--skipped", "--text"], 2, "--skipped lists URLs that have no page"),
        (["-O", "a.json", "--since", "yesterday"], 2, "--since needs a time such as"),
        (["-O", "/dev/full:jsonl"], 1, "cannot write /dev/full: No space left on device"),
    ],
)
def test_a_mistake_gets_one_line(job, tmp_path, args, code, message):
    done = job_command("export", job, *args, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert line.startswith(f"error: {message}")
    assert done.returncode == code
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def endless_job(tmp_path) -> str:
    job = Job(tmp_path / "job", roll_bytes=1)
    for number in range(3):
        capture = job.visit(f"/{number}", prose(number) * 200).capture
    # Reading the last page blocks.
    (job.folder / "archive" / capture.file).unlink()
    os.mkfifo(job.folder / "archive" / capture.file)
    return job.save()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_export_leaves_the_earlier_file_alone(endless_job, tmp_path, stop):
    output = tmp_path / "out" / "rows.jsonl"
    output.parent.mkdir()
    output.write_text("earlier")
    with start_scrapy("export", endless_job, "-O", output, "--text") as export:
        try:
            wait_until(lambda: list(output.parent.glob(".*.part")))
            export.send_signal(stop)
            assert (export.communicate(timeout=60)[1], export.wait()) == ("", 128 + stop)
        finally:
            export.kill()  # Or one that missed the signal would hang the whole suite.
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]


SIGNAL_AT_A_BAD_MOMENT = """
import os, signal, sys, threading, time, weakref

def use_helpers_at_once(event, _):
    if event == "open" and (mapping := sys.modules.get("crawlerproj.core.helpers.mapping")):
        mapping.SECONDS_ALONE, mapping.BATCH_ITEMS = 0, 1

def stop(*_):
    os.kill(os.getpid(), signal.SIGTERM)

def as_a_helper_starts(event, _):
    if event == "subprocess.Popen":
        threading.Thread(target=stop).start()  # Any thread may be the one that gets a signal.
        time.sleep(1)

def in_a_finaliser(event, arguments):
    if event == "open" and ".warc" in str(arguments[0]) and not sent:
        sent.append(True)
        weakref.finalize(set(), stop)

def as_a_thread_starts(event, arguments):
    if event == "thread.start":
        stop()

start = threading.Thread.start
threading.Thread.start = lambda thread: sys.audit("thread.start") or start(thread)
sent = []
sys.addaudithook(use_helpers_at_once)
sys.addaudithook({moment})
"""


@pytest.mark.parametrize("moment", ["as_a_helper_starts", "in_a_finaliser", "as_a_thread_starts"])
def test_a_stop_is_obeyed_at_any_moment(endless_job, tmp_path, moment):
    (tmp_path / "sitecustomize.py").write_text(SIGNAL_AT_A_BAD_MOMENT.format(moment=moment))
    arguments = "export", endless_job, "-O", tmp_path / "rows.jsonl", "--text", "-s", "PROCESSES=2"
    with start_scrapy(*arguments, env={"PYTHONPATH": str(tmp_path)}) as export:
        try:
            assert (export.communicate(timeout=60)[1], export.wait()) == ("", 128 + signal.SIGTERM)
        finally:
            export.kill()
    assert not list(tmp_path.glob("*rows*"))


def test_a_stopped_report_leaves_no_temporary_file(endless_job, tmp_path):
    (out := tmp_path / "out").mkdir()
    with start_scrapy("report", endless_job, "-O", out / "r.html", env={"TMPDIR": str(out)}) as run:
        try:
            wait_until(lambda: list(out.glob("crawlerproj-report-*/*")))
            run.terminate()
            assert (run.communicate(timeout=60)[1], run.wait()) == ("", 128 + signal.SIGTERM)
        finally:
            run.kill()
    assert list(out.iterdir()) == []


def test_a_running_job_is_exported(serve, tmp_path):
    site = serve({"/": page("/never", text=prose(1)), "/never": hang()})
    options = settings(JOBDIR="job", DOWNLOAD_DELAY=0, DOWNLOAD_TIMEOUT=300)
    start = f"start_url={site.url('/')}"
    with start_scrapy("crawl", "site", "-a", start, *options, cwd=tmp_path) as crawl:
        try:
            wait_until(lambda: site.log.hits()["/never"])
            wait_until(lambda: job_command("export", tmp_path / "job", "-O", "-").stdout)
            done = job_command("export", tmp_path / "job", "-O", "-", "--full")
            assert crawl.poll() is None
        finally:
            crawl.kill()
    assert json.loads(done.stdout)["final_url"] == site.url("/")
