"""Calls that share a round trip to the server, or do not wait for one."""

import asyncio

import pytest

from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier.model import Outcome
from tests.frontier.backends import capture, link, visit


def test_many_reads_at_once_share_a_connection_and_outlive_a_cancelled_one(own_redis, job_on):
    server = own_redis()
    worker = job_on(server).start()
    values = {f"name {n}": f"value {n}" for n in range(300)}
    worker.set_values(values)

    async def read_all():
        reads = [asyncio.create_task(worker.frontier.get_values([name])) for name in values]
        await reads[0]
        reads[1].cancel()
        return await asyncio.gather(*reads[2:])

    assert worker.begin(read_all()).result(60) == [dict([pair]) for pair in values.items()][2:]
    with server.client() as client:
        assert client.info("stats")["total_connections_received"] < 20


def test_an_original_that_the_server_refused_fails_the_next_call(own_redis, job_on):
    server = own_redis()
    worker = job_on(server).start()
    worker.add([link("a/1")])
    (lease,) = worker.take("a")
    with server.client() as client:
        client.execute_command("ACL", "SETUSER", "default", "-hsetnx")
    assert worker.finish([Outcome(lease, visit(capture=capture("x")))], []) == [True]
    with pytest.raises(CrawlerError, match="hsetnx"):
        worker.originals([capture("x").content_hash])
