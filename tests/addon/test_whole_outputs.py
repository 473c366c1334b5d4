"""Feeds and pipelines end up with each item once, wherever runs were stopped or killed."""

import csv
import gzip
import json
import random
import signal
import sqlite3
from contextlib import closing
from typing import ClassVar

import pytest
from pytest_twisted import ensureDeferred
from scrapy import Request, signals
from scrapy.exceptions import DropItem
from scrapy.pipelines.files import FilesPipeline

from crawlerproj.signals import records_stored
from tests.addon.project.shop.spiders import Catalogue
from tests.addon.running import in_project, run_spider
from tests.support import wait_until
from tests.support.cli import read_jsonl, scrapy, settings, start_scrapy
from tests.support.ftp import ftp  # noqa: F401
from tests.support.s3 import s3  # noqa: F401

GZIP = ["scrapy.extensions.postprocessing.GzipPlugin"]
OFFERS = sorted([f"Offer {n}" for n in range(120)] + ["Offer of the day"])


def names(items):
    return sorted(item["name"] for item in items)


def in_order(items):
    return sorted(items, key=lambda item: item["name"])


def member(shop, **chosen):
    return ["crawl", "member", "-a", f"site={shop.url('')}", *settings(LOG_LEVEL="ERROR", **chosen)]


def finish(arguments, folder):
    done = scrapy(*arguments, cwd=folder, env=in_project())
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr


def kill_after(requests, shop, arguments, folder):
    goal = len(shop.log) + requests
    with start_scrapy(*arguments, cwd=folder, env=in_project(), stderr=None) as process:
        try:
            wait_until(lambda: len(shop.log) >= goal, timeout=90)
        finally:
            process.kill()


class Night:
    """The sample project with four feeds, in a folder of its own."""

    def __init__(self, shop, folder, s3, ftp, **chosen):  # noqa: F811
        self.folder, self.s3, self.bucket = folder, s3, s3.new_location()
        self.on_ftp = ftp.folder / folder.name
        feeds = {
            "offers.jsonl.gz": {"format": "jsonl", "postprocessing": GZIP},
            "batch-%(batch_id)d-%(batch_time)s.json": {"format": "json", "batch_item_count": 25},
            f"{self.bucket}/%(time)s.json": {"format": "json"},
            f"{ftp.url}/{folder.name}/offers.csv": {"format": "csv"},
        }
        self.arguments = member(shop, FEEDS=feeds, **s3.settings, **chosen)
        folder.mkdir()
        (folder / "offers.jsonl.gz").write_bytes(gzip.compress(b'{"name": "From before"}\n'))

    def outputs(self):
        folder = self.folder
        unzipped = gzip.decompress((folder / "offers.jsonl.gz").read_bytes())
        batches = [json.loads(path.read_text()) for path in sorted(folder.glob("batch-*.json"))]
        [on_s3] = self.s3.download(self.bucket, folder / "s3")
        with closing(sqlite3.connect(folder / "offers.db")) as db:
            saved = {name for (name,) in db.execute("SELECT name FROM offers")}
        return {
            "gzip": in_order(map(json.loads, unzipped.splitlines())),
            "batch sizes": [len(batch) for batch in batches],
            "batches": in_order(item for batch in batches for item in batch),
            "s3": in_order(json.loads(on_s3.read_text())),
            "ftp": in_order(csv.DictReader((self.on_ftp / "offers.csv").read_text().splitlines())),
            "database": saved,
            "writer": in_order(read_jsonl(folder / "written.jsonl")),
        }


def test_the_sample_project_ends_as_on_stock_scrapy_after_kills(shop, tmp_path, s3, ftp):  # noqa: F811
    stock = Night(shop, tmp_path / "stock", s3, ftp, ADDONS={"crawlerproj.Addon": None})
    finish(stock.arguments, stock.folder)
    expected = stock.outputs()
    assert names(expected["writer"]) == names(expected["s3"]) == OFFERS

    ours = Night(shop, tmp_path / "ours", s3, ftp, JOBDIR="job", DOWNLOAD_DELAY=0.01)
    chance = random.Random(25)
    for _ in range(2):
        kill_after(chance.randint(35, 55), shop, ours.arguments, ours.folder)
    before = len(shop.log)
    finish(ours.arguments, ours.folder)
    assert len(shop.log) - before < 120, "the killed runs stored nothing"
    assert ours.outputs() == expected

    finish(ours.arguments, ours.folder)
    assert ours.outputs() == expected


@pytest.mark.parametrize("added", ["", '{"name": "Added"}\n'])
def test_a_kill_in_the_midst_of_a_write_destroys_nothing(shop, tmp_path, added):
    feed = tmp_path / "offers.jsonl"
    feed.write_text('{"name": "From before"}\n')
    arguments = member(shop, JOBDIR="job", FEEDS={feed.name: {"format": "dying"}})
    killed = scrapy(*arguments, cwd=tmp_path, env=in_project() | {"DIE_AT_LINE": "70"})
    assert killed.returncode == -signal.SIGKILL
    feed.write_text(feed.read_text() + added)
    finish(arguments, tmp_path)
    assert names(read_jsonl(feed)) == ["From before", *OFFERS]
    set_aside = [path.read_text() for path in tmp_path.glob("*.cut")]
    assert [text.endswith(added) for text in set_aside] == [True] * bool(added)


@ensureDeferred
async def test_a_stopped_round_gives_one_document(shop, tmp_path):
    lines, table, array = (tmp_path / f"a.{suffix}" for suffix in ("jsonl", "csv", "json"))
    feeds = {str(path): {"format": path.suffix[1:]} for path in (lines, table, array)}
    await run_spider("catalogue", shop, tmp_path, FEEDS=feeds, CLOSESPIDER_PAGECOUNT=8)
    assert 0 < len(json.loads(array.read_text())) < 15
    lines.write_text(lines.read_text() + '{"name": "Added"}\n')
    await run_spider("catalogue", shop, tmp_path, FEEDS=feeds)
    products = names(json.loads(array.read_text()))
    assert len(set(products)) == len(products) == 15
    assert names(csv.DictReader(table.read_text().splitlines())) == products
    assert names(read_jsonl(lines)) == ["Added", *products]

    array.unlink()
    await run_spider("catalogue", shop, tmp_path, FEEDS=feeds)
    assert not array.exists(), "a finished job has nothing to append"


@ensureDeferred
async def test_an_ftp_feed_that_appends_gets_each_item_once(shop, tmp_path, ftp):  # noqa: F811
    feed = ftp.folder / "appended.jsonl"
    feed.write_text('{"name": "From before"}\n')
    feeds = {f"{ftp.url}/{feed.name}": {"format": "jsonl", "overwrite": False}}
    for limit in (8, 0, 0):
        await run_spider("catalogue", shop, tmp_path, FEEDS=feeds, CLOSESPIDER_PAGECOUNT=limit)
    assert len(read_jsonl(feed)) == len(set(names(read_jsonl(feed)))) == 16


@ensureDeferred
async def test_a_replay_sends_no_signal_counts_nothing_and_fetches_no_file(shop, tmp_path):
    got, signalled = [], []

    class Last:
        @classmethod
        def from_crawler(cls, crawler):
            pipeline = cls()
            pipeline.stats = crawler.stats
            crawler.signals.connect(pipeline.scraped, signals.item_scraped)
            return pipeline

        def process_item(self, item):
            self.stats.inc_value("seen")
            got.append(json.dumps(item))
            return item

        def scraped(self, item):
            signalled.append(item)

    chosen = {"ITEM_PIPELINES": {FilesPipeline: 1, Last: 2}, "FILES_EXPIRES": 0}
    first = await run_spider("downloading", shop, tmp_path, **chosen)
    count, requests = len(got), len(shop.log)
    again = await run_spider("downloading", shop, tmp_path, **chosen)
    assert sorted(got[count:]) == sorted(got[:count]) and "checksum" in got[-1]
    assert (len(signalled), len(shop.log), again.items) == (count, requests, first.items)
    assert again.stats.get("seen", count) == count


class WithCrawler:
    @classmethod
    def from_crawler(cls, crawler):
        pipeline = cls()
        pipeline.crawler = crawler
        return pipeline


@ensureDeferred
async def test_a_replayed_pipeline_may_download_and_gets_starts_items_once(shop, tmp_path):
    got = []

    class Asking(WithCrawler):
        async def process_item(self, item):
            await self.crawler.engine.download_async(Request(shop.url("/rate/1")))
            got.append(json.dumps(item, sort_keys=True))
            return item

    for _ in range(2):
        got.clear()
        ran = await run_spider("starting_with_items", shop, tmp_path, ITEM_PIPELINES={Asking: 1})
        assert sorted(got) == ran.items


@ensureDeferred
async def test_nothing_is_stored_that_a_checkpoint_has_not_covered(shop, tmp_path):
    class Buffering:
        is_down, waiting, saved = True, None, []

        def open_spider(self):
            self.waiting = []

        def process_item(self, item):
            self.waiting.append(item["name"])
            return item

        def checkpoint(self):
            if self.is_down and self.waiting:
                raise ConnectionError("no database")
            self.saved += self.waiting
            self.waiting.clear()

        def close_spider(self):
            self.waiting = None

    class Saving(Catalogue):
        custom_settings: ClassVar = {"ITEM_PIPELINES": {Buffering: 1}}

    failed = await run_spider(Saving, shop, tmp_path)
    assert "Buffering.checkpoint() raised ConnectionError" in failed.stats["crawlerproj/error"]
    assert failed.items == []
    Buffering.is_down = False
    for limit in (8, 0, 0):
        ran = await run_spider(Saving, shop, tmp_path, CLOSESPIDER_PAGECOUNT=limit)
    assert sorted(Buffering.saved) == names(map(json.loads, ran.items)) and len(ran.items) == 15


@ensureDeferred
async def test_a_dropped_twin_does_not_shut_out_an_item_that_is_fetched_again(shop, tmp_path):
    got = []

    class Unique(WithCrawler):
        async def process_item(self, item):
            got.append(item["page"])
            is_twin = len(got) > 1
            await self.crawler.engine.download_async(Request(shop.url("/rate/1")))
            if is_twin:
                raise DropItem("seen before")
            return item

    class Twins(Catalogue):
        custom_settings: ClassVar = {"ITEM_PIPELINES": {Unique: 1}}

        def parse(self, response):
            yield {"page": "first"}
            yield response.follow("/product/1", self.second)
            assert self.settings.getbool("RETRY_FAILED"), "this page must be fetched again"

        def second(self, response):
            yield {"page": "second"}

    await run_spider(Twins, shop, tmp_path)
    got.clear()
    ran = await run_spider(Twins, shop, tmp_path, RETRY_FAILED=1)
    assert (ran.items, got) == (['{"page": "first"}'], ["first", "second"])


@ensureDeferred
async def test_rows_that_another_writer_put_between_ours_stay(shop, tmp_path):
    feed = tmp_path / "shared.jsonl"

    class Interrupted(Catalogue):
        @classmethod
        def from_crawler(cls, crawler, **arguments):
            spider = super().from_crawler(crawler, **arguments)
            crawler.signals.connect(spider.add_a_row, records_stored)
            return spider

        def add_a_row(self):
            added.append("Added")
            with feed.open("a") as file:
                file.write('{"name": "Added"}\n')

    added, chosen = [], {"FEEDS": {str(feed): {"format": "jsonl"}}, "DOWNLOAD_DELAY": 0.04}
    await run_spider(Interrupted, shop, tmp_path, **chosen, CLOSESPIDER_PAGECOUNT=14)
    await run_spider(Interrupted, shop, tmp_path, **chosen)
    found = names(read_jsonl(feed))
    assert found == [*added, *sorted(set(found) - {"Added"})] and len(found) == len(added) + 15


def test_a_round_that_follows_an_abandoned_one_leaves_a_whole_file(shop, tmp_path):
    arguments = [*member(shop, JOBDIR="job", DOWNLOAD_DELAY=0.01), "-o", "offers.json"]
    kill_after(70, shop, arguments, tmp_path)
    finish([*arguments, "-a", "colour=red", *settings(RECRAWL_AFTER=0)], tmp_path)
    assert names(json.loads((tmp_path / "offers.json").read_text())) == OFFERS
    assert (tmp_path / "offers.json.cut").read_text().startswith("[")


@ensureDeferred
async def test_a_second_round_replaces_or_appends_each_item_once(shop, tmp_path):
    whole, appended = tmp_path / "whole.json", tmp_path / "appended.jsonl"
    feeds = {str(whole): {"format": "json", "overwrite": True}, str(appended): {"format": "jsonl"}}
    await run_spider("catalogue", shop, tmp_path, FEEDS=feeds)
    products = names(read_jsonl(appended))
    for limit in (8, 0):
        again = {"RECRAWL_AFTER": 0, "CLOSESPIDER_PAGECOUNT": limit}
        await run_spider("catalogue", shop, tmp_path, FEEDS=feeds, **again)
        assert names(json.loads(whole.read_text())) == products
    assert names(read_jsonl(appended)) == sorted(products * 2)


def test_on_redis_a_worker_replays_the_items_of_the_dead_only(shop, tmp_path, redis_server):
    """The first worker stays alive, but stopped, while the second joins and leaves."""
    where = {"FRONTIER_URL": redis_server.url(), "FRONTIER_LEASE": 60, "DOWNLOAD_DELAY": 0.02}
    arguments = member(shop, **where)

    def replayed():
        finish([*arguments, *settings(CLOSESPIDER_TIMEOUT=0.5), "-O", "all.json"], other)
        stored = json.loads((other / "all.json").read_text())
        return names(read_jsonl(other / "written.jsonl")), names(stored)

    (other := tmp_path / "other").mkdir()
    with start_scrapy(*arguments, cwd=tmp_path, env=in_project(), stderr=None) as first:
        try:
            wait_until(lambda: len(shop.log) >= 50, timeout=90)
            first.send_signal(signal.SIGSTOP)
            written, stored = replayed()
            assert stored and not written
        finally:
            first.kill()
    written, stored_later = replayed()
    assert set(stored) <= set(written) <= set(stored_later)
