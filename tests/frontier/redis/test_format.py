import pytest

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.redis import RedisReader
from crawlerproj.frontier.redis.layout import FORMAT_VERSION, partition_of
from tests.frontier.backends import link


def test_hosts_stay_in_the_partitions_where_stored_jobs_have_them():
    assert [partition_of(host) for host in ("", "example.test", "127.0.0.1")] == [194, 61, 140]


def test_a_newer_format_is_refused(job):
    job.start().close()
    with job.server.client() as client:
        client.hset(job.layout.job.meta, "format", FORMAT_VERSION + 1)
    for attempt in (job.start, lambda: RedisReader(job.url)):
        with pytest.raises(CrawlerError, match="upgrade crawlerproj"):
            attempt()


def test_a_damaged_record_is_named_as_such(job):
    worker = job.start()
    worker.add([link("a/1")])
    with job.server.client() as client:
        client.hset(job.layout.partitions[partition_of("a")].records, link("a/1").key, "Wrong")
    with pytest.raises(CrawlerError, match="is damaged"):
        worker.read("records")


def test_a_reader_needs_an_existing_job(job):
    with pytest.raises(UsageError, match="there is no job at redis://"):
        RedisReader(job.url)
