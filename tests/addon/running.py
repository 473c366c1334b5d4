"""Running the project's spiders: in the test's own process, or as its users do."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.spider import iter_spider_classes

from tests.addon.project.shop import settings as project_settings
from tests.addon.project.shop import spiders
from tests.support.cli import read_jsonl

PROJECT = Path(__file__).with_name("project")
SPIDERS = {spider.name: spider for spider in iter_spider_classes(spiders)}


@dataclass
class Ran:
    items: list[str]
    stats: dict


def items_in(path):
    """In a form that compares equal whatever their order."""
    items = read_jsonl(path)
    for file in (file for item in items for file in item.get("files", ())):
        del file["status"]  # It tells whether an earlier run downloaded the file.
    return sorted(json.dumps(item, sort_keys=True) for item in items)


async def run_spider(spider, site, folder, *, stock=False, arguments=None, **chosen):
    """Runs with one `folder` share their job."""
    out = folder / "items.jsonl"
    settings = Settings()
    settings.setmodule(project_settings, "project")
    settings.setdict(
        {
            "SPIDER_MODULES": [],
            "JOBDIR": None if stock and spider != "counting" else str(folder / "job"),
            "FILES_STORE": str(folder / "files"),
            "FEEDS": {str(out): {"format": "jsonl", "overwrite": True}},
            "CLOSESPIDER_TIMEOUT": 20,
            **chosen,
        },
        "cmdline",
    )
    if stock:
        settings["ADDONS"].clear()
    runner = AsyncCrawlerRunner(settings)
    crawler = runner.create_crawler(SPIDERS.get(spider, spider))

    async def to_the_end():
        await runner.crawl(crawler, site=site.url(""), **arguments or {})

    await deferred_from_coro(to_the_end())
    assert crawler.stats.get_value("finish_reason") != "closespider_timeout", "the crawl hung"
    return Ran(items_in(out) if out.exists() else [], crawler.stats.get_stats())


def in_project():
    """The environment in which Scrapy finds the project from any folder."""
    return {
        "SCRAPY_SETTINGS_MODULE": "shop.settings",
        "PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(PROJECT)]),
    }


def all_at_once(site, folder, names):
    """The command that runs these spiders in one process, each with a folder of its name."""
    return [sys.executable, str(PROJECT / "run_many.py"), site.url(""), str(folder), *names]
