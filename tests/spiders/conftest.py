"""Crawls in the test's own process, on pytest-twisted's reactor."""

import socket
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.defer import deferred_from_coro

from crawlerproj.engine.wiring import run_of
from crawlerproj.frontier.jobs import read_job
from crawlerproj.frontier.model import State
from tests.support.cli import read_jsonl

QUICK = {
    "DOWNLOAD_DELAY": 0,
    "RETRY_BASE_DELAY": 0.01,
    "ASYNCIO_EVENT_LOOP": None,
    "CLOSESPIDER_TIMEOUT": 60,  # So that a hang fails its test.
}


def target(url):
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


@dataclass
class Ran:
    rows: list[dict]
    skips: dict[str, str]
    waiting: list[str]
    summary: str
    error: str | None

    @property
    def targets(self):
        return sorted(target(row["url"]) for row in self.rows)

    def row(self, wanted):
        [row] = [row for row in self.rows if target(row["url"]) == wanted]
        return row


@pytest.fixture
def crawl(tmp_path, capsys):
    """`await crawl("site", start_url=..., RETRY_TIMES=1)`. A test's calls share one job."""

    async def run(spider, **options):
        out, job = tmp_path / "rows.jsonl", tmp_path / "job"
        settings = Settings()
        settings.setmodule("crawlerproj.settings", "project")
        feed = {str(out): {"format": "jsonl", "overwrite": True}}
        chosen = {name: value for name, value in options.items() if name.isupper()}
        settings.setdict({**QUICK, "JOBDIR": str(job), "FEEDS": feed, **chosen}, "cmdline")
        arguments = {name: value for name, value in options.items() if not name.isupper()}
        runner = AsyncCrawlerRunner(settings)
        crawler = runner.create_crawler(spider)

        async def to_the_end():
            await runner.crawl(crawler, **arguments)

        await deferred_from_coro(to_the_end())
        ended = run_of(crawler).stopper
        assert ended.reason != "closespider_timeout", "the crawl hung"
        with closing(read_job(str(job))) as reader:
            skipped = reader.records(State.REFUSED, State.SKIPPED)
            return Ran(
                read_jsonl(out) if out.exists() else [],
                {record.link.url: record.skip_reason for record in skipped},
                [record.link.url for record in reader.records(State.WAITING)],
                capsys.readouterr().out,
                ended.error and str(ended.error),
            )

    return run


@pytest.fixture
def names(monkeypatch):
    """Resolve every name under .test to 127.0.0.1, without asking a name server."""
    real = socket.getaddrinfo

    def stub(host, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        return real("127.0.0.1" if name and name.endswith(".test") else host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", stub)
