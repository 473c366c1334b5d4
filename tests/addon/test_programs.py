"""Crawls that a program starts. Each case needs a process that has no reactor yet."""

import os
import subprocess
import sys

import pytest

from tests.addon.running import in_project

CRAWL = """
import asyncio, threading
import pytest
from crawlerproj import crawl
from crawlerproj.core.errors import CrawlerError, UsageError

def urls(rows):
    return sorted(row.url for row in rows)

whole = urls(crawl(f"{site}/list/1", delay=0))
assert len(whole) == 20

async def as_in_a_notebook():
    return urls(crawl(f"{site}/list/1", delay=0, depth=1))

assert len(asyncio.run(as_in_a_notebook())) == 5

for _ in crawl(f"{site}/list/1", delay=0.05, job="job"):
    break
assert "crawl" not in [thread.name for thread in threading.enumerate()]
assert urls(crawl(f"{site}/list/1", delay=0, job="job")) == whole

for bad in [{"delay": -1}, {"allow": "("}, {"speed": 1}, {"job": "job", "start_url": site}]:
    with pytest.raises(UsageError):
        list(crawl(**{"start_url": f"{site}/list/1", **bad}))
with pytest.raises(CrawlerError, match="404"):
    list(crawl(f"{site}/missing", delay=0))
"""

SCRAPYS_CLASSES = """
import asyncio
from scrapy.crawler import AsyncCrawlerProcess, AsyncCrawlerRunner
from scrapy.utils.project import get_project_settings
from crawlerproj.spiders import SiteSpider

settings = get_project_settings()
settings.setdict({"TWISTED_REACTOR_ENABLED": reactor, "LOG_ENABLED": False})
crawlers = []

def start_both(runner):
    crawlers.extend(map(runner.create_crawler, ["catalogue", SiteSpider]))
    runner.crawl(crawlers[-2], site=site)
    runner.crawl(crawlers[-1], start_url=f"{site}/list/1")

async def with_a_runner():
    start_both(runner := AsyncCrawlerRunner(settings))
    await runner.join()

if not reactor:  # The other tests use a runner on a reactor.
    asyncio.run(with_a_runner())
start_both(process := AsyncCrawlerProcess(settings))
process.start()
counts = [crawler.stats.get_value("item_scraped_count") for crawler in crawlers]
assert counts == [15, 20] * (1 if reactor else 2), counts
assert type(crawlers[-1].engine.handler_for(site)).__module__ == "crawlerproj.engine.handler"
"""


def run(program, folder, **names):
    preamble = "".join(f"{name} = {value!r}\n" for name, value in names.items())
    done = subprocess.run(
        [sys.executable, "-c", preamble + program],
        cwd=folder,
        env=os.environ | in_project(),
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_crawl_works_again_and_again_and_prints_nothing(shop, tmp_path):
    assert run(CRAWL, tmp_path, site=shop.url("")) == ""


@pytest.mark.parametrize("reactor", [True, False])
def test_scrapys_process_and_runner(shop, tmp_path, reactor):
    run(SCRAPYS_CLASSES, tmp_path, site=shop.url(""), reactor=reactor)
