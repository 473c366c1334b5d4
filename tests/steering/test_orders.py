"""Steering, listing and deleting, on every back end."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.jobs import control_job, is_shared, jobs_in, read_job
from crawlerproj.frontier.orders import Order, OrderKind
from crawlerproj.frontier.redis.address import parse_address
from crawlerproj.status.job import job_status, status_lines
from crawlerproj.status.listing import listing_lines
from crawlerproj.steering import parsing
from crawlerproj.steering.deleting import delete_job
from crawlerproj.steering.state import CHECKPOINT, Steering
from crawlerproj.steering.steer import steer
from tests.frontier.backends import BACK_ENDS, RedisJob, SqliteJob, fetched, link, new_job
from tests.support import wait_until
from tests.support.cli import scrapy, start_scrapy
from tests.support.redis import kvrocks_server, redis_cluster, redis_server  # noqa: F401


@pytest.fixture(params=BACK_ENDS)
def job(request):
    with new_job(request, request.param) as job:
        yield job


@pytest.fixture
def folder_job(tmp_path):
    with closing(SqliteJob(tmp_path)) as job:
        yield job


def tell(job, *rules, add=(), stop=False):
    said = []
    steer(job.url, rules, add, stop=stop, say=said.append, warn=said.append)
    return said


def status_of(job):
    with closing(read_job(job.url)) as reader:
        return job_status(reader, job.url)


def place_and_name(job):
    if is_shared(job.url):
        return job.url.partition("?")[0], parse_address(job.url).crawl
    return str(Path(job.url).parent), "job"


def test_a_worker_reads_each_order_once_and_in_order(job):
    worker = job.start()
    assert worker.orders(0) == []
    given = [Order(OrderKind.DELAY, f"h{n}", n / 2) for n in range(250)]
    given.append(Order(OrderKind.ADD, urls=("http://a/é\udc80\n",)))
    with closing(control_job(job.url)) as control:
        control.give(given[:1])
        control.give(given[1:])
    read = []
    while batch := worker.orders(read[-1].number if read else 0):
        assert len(batch) <= 100
        read += batch
    assert [replace(order, number=0) for order in read] == given


def test_orders_to_a_stopped_job_are_kept_and_show_in_its_status(job):
    worker = job.start()
    worker.add([link("a/1")])
    worker.finish(fetched(*worker.take("a")), [])
    worker.close()
    pauses = [*map(parsing.pause_order, "ab"), parsing.unpause_order("a")]
    rules = [parsing.deny_order("/x"), parsing.delay_order("c=9"), *pauses]
    said = tell(job, *rules, add=["http://a/2"], stop=True)
    assert said[-1] == "The job is not running, so there is nothing to stop"
    tell(job, parsing.deny_order("/x"), parsing.delay_order("c=2.5"))
    assert status_of(job)["state"] == "stopped"
    assert list(status_lines(status_of(job)))[-5:] == [
        "Steering",
        "  Added URLs that no worker has taken up yet: 1",
        "  Denied: /x",
        "  Paused: b",
        "  Delay: c 2.5s",
    ]

    worker, steering = job.start(), Steering()
    assert steering.apply(worker.orders(0)) == ["http://a/2"]
    assert steering.denies("http://a/x/1")
    assert not steering.denies("http://a/2")
    assert not steering.stops(worker.run.number)
    worker.set_values({CHECKPOINT: steering.checkpoint()})
    assert Steering.from_checkpoint(steering.checkpoint()) == steering
    assert status_of(job)["steering"] == {
        "denied": ["/x"],
        "paused": ["b"],
        "delays": {"c": 2.5},
        "urls_to_add": 0,
        "stopping": False,
    }


def test_a_stop_is_for_the_run_that_is_going_on(job):
    worker, steering = job.start(), Steering()
    tell(job, stop=True)
    steering.apply(worker.orders(0))
    assert steering.stops(worker.run.number)
    assert status_of(job)["steering"]["stopping"]
    worker.close()
    assert not steering.stops(job.start().run.number)
    assert not status_of(job)["steering"]["stopping"]


def test_a_job_is_listed_and_deleted_once_it_has_stopped(job, tmp_path):
    (tmp_path / "a.warc.gz").write_bytes(bytes(200_000))
    worker = job.start({"spider": "site", "start": "http://a/", "content_store": str(tmp_path)})
    worker.add([link(f"a/{n}") for n in range(3)])
    worker.finish(fetched(*worker.take("a", 1)), [], values={"state": "1"})
    tell(job, parsing.pause_order("a"))
    place, name = place_and_name(job)
    rows = [line.split() for line in listing_lines(place)]
    assert [name, "running", "1", "2", "site", "http://a/"] in rows
    with pytest.raises(CrawlerError, match="is in use"):
        delete_job(place, name)
    assert worker.read("counts") == {"succeeded": 1, "waiting": 2}

    worker.close()
    others = jobs_in(place).keys() - {name}
    assert delete_job(place, name) == [
        f"Deleted {name}",
        f"Its archive stays in {tmp_path} (1 WARC file, 0.2 MB)",
    ]
    assert jobs_in(place).keys() == others
    with pytest.raises(UsageError, match="no job"):
        delete_job(place, name)
    with closing(control_job(job.url)) as control, pytest.raises(UsageError, match="no job"):
        control.give([parsing.pause_order("a")])
    worker = job.start()
    assert (worker.run.number, worker.orders(0), worker.get_values(["state"])) == (1, [], {})


def test_a_damaged_job_is_listed_and_deleted_but_a_users_files_stay(folder_job, tmp_path):
    folder_job.start().close()
    (tmp_path / "job/job.sqlite").write_text("rubbish " * 1000)
    (tmp_path / "job/notes.txt").touch()
    assert "unreadable" in list(listing_lines(str(tmp_path)))[1]
    assert delete_job(str(tmp_path), "job")[1].endswith("stays, as it is not empty")
    assert [path.name for path in (tmp_path / "job").iterdir()] == ["notes.txt"]


def test_no_worker_joins_a_half_deleted_job(redis_server):  # noqa: F811
    with closing(RedisJob(redis_server)) as job:
        job.start().close()
        with redis_server.client() as client:
            client.hset(job.layout.job.meta, "deleting", 1)
        with pytest.raises(CrawlerError, match="half deleted"):
            job.start()
        delete_job(*place_and_name(job))
        assert job.start().run.number == 1


def test_half_an_order_is_not_read_and_spoils_no_later_one(folder_job):
    worker = folder_job.start()
    tell(folder_job, parsing.pause_order("a"))
    with Path(folder_job.url, "orders.jsonl").open("a") as log:
        log.write('["pause", "ha')
    (first,) = worker.orders(0)
    tell(folder_job, parsing.pause_order("b"))
    assert [order.target for order in worker.orders(first.number)] == ["b"]


def test_a_file_is_one_live_workers_output(redis_server, tmp_path):  # noqa: F811
    (tmp_path / "link").symlink_to(tmp_path)
    with closing(RedisJob(redis_server)) as job:
        first, second = job.start(), job.start()
        first.claim_output(tmp_path / "rows.jsonl")
        first.claim_output(tmp_path / "rows.jsonl")
        second.claim_output(tmp_path / "other.jsonl")
        with pytest.raises(UsageError, match=f":{os.getpid()} is writing"):
            second.claim_output(tmp_path / "link/rows.jsonl")
        first.close()
        second.claim_output(tmp_path / "rows.jsonl")


def test_a_killed_workers_file_is_free_before_its_lease_ends(redis_server, tmp_path):  # noqa: F811
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    with closing(RedisJob(redis_server)) as job:
        killed = job.unopened()
        killed.frontier._membership.worker_id = f"{socket.gethostname()}:{ended.pid} 1.0 0"
        killed.open({})
        killed.claim_output(tmp_path / "rows.jsonl")
        job.start().claim_output(tmp_path / "rows.jsonl")
        with pytest.raises(UsageError, match="is writing"):
            killed.claim_output(tmp_path / "rows.jsonl")


@pytest.mark.parametrize(
    ("typed", "host"),
    [
        (" Example.COM:8080", "example.com"),
        ("https://bücher.example/a?b=c", "xn--bcher-kva.example"),
        ("localhost", "localhost"),
        ("::1", "::1"),
        ("[::1]:80", "::1"),
    ],
)
def test_a_host_is_spelled_as_links_have_it(typed, host):
    assert parsing.pause_order(typed).target == host
    assert parsing.delay_order(f"{typed}=0.5") == Order(OrderKind.DELAY, host, 0.5)


@pytest.mark.parametrize(
    ("parse", "typed"),
    [
        *((parsing.deny_order, text) for text in ("(", "", "a|")),
        *((parsing.pause_order, text) for text in ("", "*.example.com", "a b", "a.com,b.com")),
        *((parsing.delay_order, text) for text in ("2", "a", "a=", "a=-1", "a=nan", "a=inf")),
    ],
)
def test_a_mistake_is_refused(parse, typed):
    with pytest.raises(UsageError):
        parse(typed)


@pytest.mark.parametrize("source", ["missing.txt", "ftp://a/", "http://me:secret@a/"])
def test_a_bad_source_is_refused_before_any_order_is_given(folder_job, source):
    worker = folder_job.start()
    with pytest.raises(UsageError) as raised:
        tell(folder_job, parsing.pause_order("a"), add=[source])
    assert "secret" not in str(raised.value)
    assert worker.orders(0) == []


def test_a_file_is_read_as_any_url_list(folder_job, tmp_path):
    worker, urls = folder_job.start(), [f"http://a.test/{n}" for n in range(1500)]
    table = "name;url\n" + "".join(f"x;{url}\n" for url in urls)
    (tmp_path / "list.csv").write_text(table, encoding="utf-16")
    tell(folder_job, add=[str(tmp_path / "list.csv")])
    assert Steering().apply(worker.orders(0)) == urls


def test_the_commands_stream_a_pipe_and_list_the_job(folder_job, tmp_path):
    worker = folder_job.start()
    with start_scrapy("steer", folder_job.url, "--add", "-", stdin=subprocess.PIPE) as piped:
        piped.stdin.write("\ufeffhttp://a.test/1\r\n# note\nhttp://a.te")
        piped.stdin.flush()
        wait_until(lambda: worker.orders(0))
        out, errors = piped.communicate("st/2\nhttp://me:secret@a.test/\nno url\nhttp://a.test/3")
    assert Steering().apply(worker.orders(0)) == [f"http://a.test/{n}" for n in (1, 2, 3)]
    assert (piped.returncode, errors.count("warning: left out")) == (1, 2)
    assert out.startswith("Added 3 URLs")
    assert "secret" not in errors
    assert scrapy("jobs", tmp_path).stdout.splitlines() == [
        "Name  State    Done  Waiting  Spider",
        "job   running     0        0  web",
    ]
