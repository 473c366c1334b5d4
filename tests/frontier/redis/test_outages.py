"""A Redis that is away, forgetful or full."""

import asyncio
import logging
import shutil
import socket
from concurrent.futures import CancelledError
from contextlib import suppress

import pytest
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import TimeoutError as RedisTimeoutError

from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier.model import JoinedRun
from crawlerproj.frontier.protocol import JobLostError
from crawlerproj.frontier.redis import RedisReader
from crawlerproj.frontier.redis.layout import partition_of
from tests.frontier.backends import fetched, link, names
from tests.support import free_ports, wait_until
from tests.support.redis import KvrocksServer, RedisServer


def warnings(caplog) -> list[str]:
    return [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]


def test_every_reply_may_be_lost_once(job):
    worker = job.unopened()
    connection = worker.frontier._connection
    attempt, answered = connection._try, []

    async def lose_the_first_reply(unanswered, replies):
        if not any(replies is earlier for earlier in answered):
            answered.append(replies)
            copy = dict(unanswered)
            while copy:
                await attempt(copy, list(replies))
            raise RedisConnectionError
        await attempt(unanswered, replies)

    connection._try = lose_the_first_reply
    assert worker.open({}) == JoinedRun(1, first_worker=True)
    worker.add([link("a/1"), link("a/2"), link("a/3")])
    assert worker.granted() == {"a"}
    leases = worker.take("a", 2)
    assert names(leases) == ["a/1", "a/2"]
    assert worker.finish(fetched(*leases), []) == [True, True]
    assert names(worker.take("a")) == ["a/3"]
    assert worker.read("counts") == {"succeeded": 2, "waiting": 1}


def test_calls_wait_for_a_restart_with_one_warning(own_redis, job_on, caplog):
    server = own_redis()
    job = job_on(server)
    worker, late = job.start(), job.unopened()
    worker.add([link("a/1")])
    (lease,) = worker.take("a")
    server.kill()
    adding = worker.begin(worker.frontier.add([link("a/2")]))
    finishing = worker.begin(worker.frontier.finish(fetched(lease), []))
    joining = late.begin(late.frontier.open({}))
    wait_until(lambda: len(warnings(caplog)) == 2)
    server.start()
    assert (adding.result(60), finishing.result(60)) == ([True], [True])
    assert joining.result(60) == JoinedRun(1, first_worker=False)
    assert names(worker.take("a")) == ["a/2"]
    assert [text.partition(" (")[0] for text in warnings(caplog)] == [
        f"Redis at {job.url} is away"
    ] * 2


def test_the_first_timeout_is_worth_a_warning(job, caplog):
    worker = job.unopened()
    connection = worker.frontier._connection
    attempt = connection._try

    async def time_out_once(unanswered, replies):
        connection._try = attempt
        raise RedisTimeoutError("Timeout connecting to server")

    connection._try = time_out_once
    worker.open({})
    assert "is away (Timeout connecting to server)" in warnings(caplog)[0]


def test_a_worker_can_leave_while_redis_is_away(own_redis, job_on):
    server = own_redis()
    worker = job_on(server).start()
    worker.add([link("a/1")])
    (lease,) = worker.take("a")
    server.kill()
    worker.begin(worker.frontier.poll()).cancel()
    worker.close()
    assert not worker.holds(lease)


def test_a_commit_that_redis_forgot_is_leased_again(own_redis, job_on, tmp_path):
    server = own_redis("--appendfsync", "always")
    worker = job_on(server).start()
    worker.add([link("a/1"), link("a/2")])
    forgotten, later = worker.take("a")
    shutil.copytree(server.folder, tmp_path / "older")
    assert worker.finish(fetched(forgotten), []) == [True]
    server.kill()
    shutil.copytree(tmp_path / "older", server.folder, dirs_exist_ok=True)
    server.start()
    assert worker.finish(fetched(later), []) == [False]
    assert worker.poll().lost == ["a"]
    assert names(worker.take("a")) == ["a/1", "a/2"]


def test_an_emptied_redis_is_an_error_not_the_end(own_redis, job_on, caplog):
    server = own_redis("--appendonly", "no", "--maxmemory-policy", "allkeys-lru")
    worker = job_on(server).start()
    first, second = warnings(caplog)
    assert "appendonly is off" in first
    assert "should be noeviction" in second
    worker.add([link("a/1")])
    server.kill()
    server.start()
    with pytest.raises(CrawlerError, match="is gone"):
        worker.poll()


def test_a_lost_partition_is_an_error_not_the_end(job):
    worker = job.start()
    worker.add([link("a/1")])
    worker.poll()
    with job.server.client() as client:
        client.delete(*job.layout.partitions[partition_of("a")])
    assert worker.lease({"a": 1}) == {"a": []}
    with pytest.raises(CrawlerError, match="has lost part of the job"):
        worker.poll()


def test_a_full_redis_ends_the_run_and_keeps_the_job(own_redis, job_on):
    server = own_redis()
    job = job_on(server)
    worker = job.start()
    worker.add([link("a/1")])
    with server.client() as client:
        client.config_set("maxmemory", 1)
        with pytest.raises(CrawlerError, match="is full"):
            worker.add([link("a/2")])
        worker.close()
        client.config_set("maxmemory", 0)
    assert names(job.start().take("a")) == ["a/1"]


def test_a_reader_does_not_wait_for_a_redis_that_was_never_there(own_redis):
    server = own_redis()
    server.kill()
    with pytest.raises(CrawlerError, match="is away"):
        RedisReader(server.url())


def test_a_cancellation_that_the_client_swallows_still_ends_the_call(job):
    worker = job.start()
    client = worker.frontier._connection._client

    async def poll_and_be_cancelled():
        task, make_pipeline = asyncio.current_task(), client.pipeline

        async def swallow(**_):
            task.cancel()
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0)
            return [None]

        def pipeline(**options):
            made = make_pipeline(**options)
            if asyncio.current_task() is task:
                made.execute = swallow
            return made

        client.pipeline = pipeline
        await worker.frontier.poll()

    with pytest.raises(CancelledError):
        worker.begin(poll_and_be_cancelled()).result(60)


@pytest.mark.parametrize("kind", [RedisServer, KvrocksServer])
def test_after_a_failover_the_name_leads_to_the_new_primary(own_redis, job_on, monkeypatch, kind):
    old, new = own_redis(kind=kind), own_redis(kind=kind)
    primary, look_up = old, socket.getaddrinfo

    def by_name(host, port, *rest, **named):
        return look_up(
            "127.0.0.1", primary.port if host == "primary.test" else port, *rest, **named
        )

    monkeypatch.setattr(socket, "getaddrinfo", by_name)
    with old.client() as to_old, new.client() as to_new:
        if kind is RedisServer:
            to_old.config_set("repl-diskless-sync-delay", 0)
        to_new.slaveof("127.0.0.1", old.port)
        worker = job_on(new, "redis://primary.test/0").start()
        worker.add([link("a/1")])
        to_old.set("copied", 1)
        wait_until(lambda: _has(to_new, "copied"))
        to_new.slaveof()
        to_old.slaveof("127.0.0.1", *free_ports(1))
    primary = new
    assert worker.add([link("a/2")]) == [True]
    assert names(worker.take("a")) == ["a/1", "a/2"]


def _has(client, key):
    with suppress(RedisConnectionError):  # While it loads its copy.
        return client.exists(key)


@pytest.mark.parametrize("evicted", ["meta", "records", "queue", "leased", "waiting", "counts"])
def test_an_evicted_key_is_named_as_the_cause_in_this_run_and_the_next(job, evicted):
    worker = job.start(lease_seconds=1)
    worker.add([link(f"a/{n}") for n in range(3)])
    worker.take("a", 1)
    with job.server.client() as client:
        client.delete(getattr(job.layout.partitions[partition_of("a")], evicted))
    with pytest.raises(JobLostError, match="evicted keys") as raised:
        wait_until(lambda: worker.take("a", 0))
    assert "resume" not in str(raised.value)
    job.crash(worker)
    with pytest.raises(JobLostError, match="evicted keys"):
        job.start().poll()


def test_a_lease_of_evicted_records_names_the_cause(job):
    worker = job.start()
    worker.add([link("a/1")])
    worker.poll()
    with job.server.client() as client:
        client.delete(job.layout.partitions[partition_of("a")].records)
    with pytest.raises(JobLostError, match="evicted keys"):
        worker.lease({"a": 1})
