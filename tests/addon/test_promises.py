"""What an ordinary spider gains, and what it is told."""

import json
import logging
import pickle
from contextlib import closing
from importlib import import_module
from typing import ClassVar

import pytest
from pytest_twisted import ensureDeferred
from scrapy import Request, Spider, signals
from scrapy.extensions.feedexport import FeedExporter
from scrapy.utils.test import get_crawler

from crawlerproj.archive import open_archive
from crawlerproj.frontier.jobs import read_job
from tests.addon.project.shop.spiders import Catalogue, Shopper
from tests.addon.running import run_spider
from tests.archive.samples import warc_records
from tests.support import sequence, status


def warnings_in(caplog):
    return [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]


def counts(folder):
    with closing(read_job(str(folder / "job"))) as reader:
        return reader.counts()


@ensureDeferred
async def test_scrapys_own_handler_keeps_to_crawl_delay_and_retry_after(shop, tmp_path):
    class Hasty(Shopper):
        name, paths = "hasty", ("/busy", "/moved", "/private/a")
        custom_settings: ClassVar = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}}

        def parse(self, response):
            yield {"file_urls": [f"{response.url}.txt"]}

    shop.routes["/robots.txt"] = "User-agent: *\nDisallow: /private\nCrawl-delay: 0.1"
    shop.routes["/busy"] = sequence(status(429, {"Retry-After": "1"}), "Done")
    await run_spider(Hasty, shop, tmp_path)
    targets, gaps = shop.log.targets(), shop.log.gaps()
    assert len(targets) == 8 and "/busy.txt" in targets and "/private/a" not in targets
    assert min(gaps) > 0.095
    assert gaps[targets.index("/busy")] > 0.99


@ensureDeferred
async def test_a_slot_of_none_is_the_host_as_in_scrapy(shop, tmp_path, caplog):
    class Slotless(Shopper):
        name = "slotless"

        async def start(self):
            yield Request(shop.url("/list/1"), meta={"download_slot": None})

        def parse(self, response):
            yield {"slot": response.meta["download_slot"]}

    ran = await run_spider(Slotless, shop, tmp_path)
    assert ran.items == [json.dumps({"slot": shop.hosts[0]})]
    assert "overruled" not in caplog.text


def test_a_projects_test_can_build_a_crawler_for_a_nameless_spider(tmp_path):
    outputs = {"JOBDIR": str(tmp_path), "FEEDS": {str(tmp_path / "items.json"): {}}}
    crawler = get_crawler(Spider, {"ADDONS": {"crawlerproj.Addon": 100}, **outputs})
    assert crawler.settings["SCHEDULER"].startswith("crawlerproj.")


@ensureDeferred
async def test_the_projects_settings_win(shop, tmp_path):
    class Own(Shopper):
        name, paths = "own", ("/private/a", "/broken")
        custom_settings: ClassVar = {"ROBOTSTXT_OBEY": False, "USER_AGENT": "own", "RETRY_TIMES": 1}

    await run_spider(Own, shop, tmp_path)
    assert shop.log.hits() == {"/private/a": 1, "/broken": 2}
    assert {request.headers["user-agent"] for request in shop.log} == {"own"}


@ensureDeferred
async def test_higher_priorities_go_first(shop, tmp_path):
    class Ranking(Shopper):
        name = "ranking"

        def parse(self, response):
            for n in (1, 3, -1, 2) if "list" in response.url else ():
                yield response.follow(f"/rank/{n}", priority=n)

    await run_spider(Ranking, shop, tmp_path, CONCURRENT_REQUESTS=1)
    assert shop.log.targets()[2:] == ["/rank/3", "/rank/2", "/rank/1", "/rank/-1"]


@pytest.mark.parametrize("obeys_robots", [True, False])
@ensureDeferred
async def test_a_dead_host_reaches_the_errback_as_on_stock_scrapy(shop, tmp_path, obeys_robots):
    shop.stop()
    ran = await run_spider(
        type("Dead", (Shopper,), {"name": "dead"}), shop, tmp_path, ROBOTSTXT_OBEY=obeys_robots
    )
    assert [json.loads(item)["failure"] for item in ran.items] == ["DownloadConnectionRefusedError"]


@ensureDeferred
async def test_lambdas_get_one_warning_and_survive_a_stop(shop, tmp_path, caplog):
    stopped = await run_spider("lambdas", shop, tmp_path, CLOSESPIDER_PAGECOUNT=2)
    [warning] = warnings_in(caplog)
    assert "cannot be stored" in warning and len(stopped.items) == 2
    resumed = await run_spider("lambdas", shop, tmp_path)
    assert len(resumed.items) == len(set(resumed.items)) == 20


@ensureDeferred
async def test_an_appended_feed_gets_the_items_of_start_once(shop, tmp_path):
    feeds = {str(tmp_path / "items.jsonl"): {"format": "jsonl"}}
    first = await run_spider("starting_with_items", shop, tmp_path, FEEDS=feeds)
    assert (
        await run_spider("starting_with_items", shop, tmp_path, FEEDS=feeds)
    ).items == first.items


@ensureDeferred
async def test_a_resumed_feed_has_the_items_as_objects(shop, tmp_path):
    await run_spider("carrying", shop, tmp_path)
    feeds = {
        str(tmp_path / "a.pickle"): {"format": "pickle", "overwrite": True, "fields": ["seen"]},
        str(tmp_path / "a.csv"): {
            "format": "csv",
            "overwrite": True,
            "item_classes": ["tests.addon.project.shop.items.Review"],
        },
    }
    feeds[str(tmp_path / "a.pickle")]["item_classes"] = ["tests.addon.project.shop.items.Product"]
    await run_spider("carrying", shop, tmp_path, FEEDS=feeds)
    assert pickle.loads((tmp_path / "a.pickle").read_bytes())["seen"].year == 2020
    lines = sorted((tmp_path / "a.csv").read_text().splitlines())
    assert lines == ["Product 0,5", "Product 1,6", "Product 2,7", "product,stars"]


@ensureDeferred
async def test_an_item_that_json_cannot_hold_still_reaches_other_feeds(shop, tmp_path):
    class Odd(Shopper):
        name = "odd"

        def parse(self, response):
            yield {"a": range(2), "b": 1}
            yield {"a": float("nan"), "b": 2}
            yield {"a": b"bytes", "b": 3}
            yield {"a": {(1, 2): 3}, "b": 4}
            yield {"a": response.css("h1")[0], "b": 5}
            yield {"a": "\ud800", "b": 6}

    feed = tmp_path / "a.csv"
    await run_spider(Odd, shop, tmp_path, FEEDS={str(feed): {"format": "csv", "fields": ["b"]}})
    assert feed.read_text().split() == ["b", *"123456"]


@ensureDeferred
async def test_a_projects_own_feed_exporter_is_left_alone(shop, tmp_path, caplog):
    extensions = {FeedExporter: None, type("Own", (FeedExporter,), {}): 0}
    feeds = {str(tmp_path / "items.jsonl"): {"format": "jsonl"}}
    ran = await run_spider("catalogue", shop, tmp_path, EXTENSIONS=extensions, FEEDS=feeds)
    assert len(ran.items) == 15
    assert ["FeedExporter" in warning for warning in warnings_in(caplog)] == [True]


@ensureDeferred
async def test_a_request_that_a_component_takes_from_the_scheduler_is_a_skip(shop, tmp_path):
    class Discarding(Shopper):
        name, paths = "discarding", ("/product/1", "/product/2")

        @classmethod
        def from_crawler(cls, crawler, **arguments):
            spider = super().from_crawler(crawler, **arguments)
            crawler.signals.connect(spider.discard, signals.request_left_downloader)
            return spider

        def discard(self, request):
            if "product" in request.url:
                assert isinstance(self.crawler.engine.scheduler.next_request(), Request)

    ran = await run_spider(Discarding, shop, tmp_path, CONCURRENT_REQUESTS=1)
    assert len(ran.items) == 1
    assert counts(tmp_path) == {
        "succeeded": 1,
        "skipped:taken from the scheduler by a component": 1,
    }


@ensureDeferred
async def test_a_renamed_callback_fails_the_run_and_loses_nothing(shop, tmp_path):
    class Renamed(Shopper):
        name = "catalogue"

    import_module("scrapy.cmdline")  # That does not make this program a command, which would raise.
    await run_spider(Catalogue, shop, tmp_path, CLOSESPIDER_PAGECOUNT=1)
    failed = await run_spider(Renamed, shop, tmp_path)
    assert "no longer fits the spider" in failed.stats["crawlerproj/error"]
    assert len((await run_spider(Catalogue, shop, tmp_path)).items) == 15


@ensureDeferred
async def test_the_archive_is_kept_on_request(shop, tmp_path):
    await run_spider("closing", shop, tmp_path / "plain")
    assert not list(tmp_path.rglob("*.warc.gz*"))
    await run_spider("closing", shop, tmp_path, WARC_ENABLED=True)
    with open_archive(str(tmp_path / "job")) as archive:
        assert [page.body()[:15] for page in archive] == [
            b"<h1>List %d</h1>" % n for n in (1, 2, 3)
        ]


@ensureDeferred
async def test_a_pipeline_that_cannot_open_leaves_the_job_free(shop, tmp_path):
    class Unready:
        def open_spider(self):
            raise ConnectionError("no database")

    with pytest.raises(ConnectionError):
        await run_spider("closing", shop, tmp_path, ITEM_PIPELINES={Unready: 1})
    assert len((await run_spider("closing", shop, tmp_path)).items) == 3


@pytest.mark.parametrize("room_in_a_draft", [0, 10**6])
@ensureDeferred
async def test_what_a_pipeline_downloads_is_archived_with_its_page(
    shop, tmp_path, monkeypatch, room_in_a_draft
):
    monkeypatch.setattr("crawlerproj.engine.send._SIDE_BYTES_IN_A_DRAFT", room_in_a_draft)
    ran = await run_spider("downloading", shop, tmp_path, WARC_ENABLED=True)
    assert ran.stats["file_count"] > 1
    records = warc_records(tmp_path / "job" / "warc", "response", "revisit")
    archived = [record.rec_headers["WARC-Target-URI"] for record in records]
    sent = [shop.url(target) for target in shop.log.targets() if target != "/robots.txt"]
    assert sorted(archived) == sorted(sent)


@ensureDeferred
async def test_the_archive_says_that_a_posts_body_is_left_out(shop, tmp_path):
    await run_spider("posting", shop, tmp_path, WARC_ENABLED=True)
    requests = warc_records(tmp_path / "job" / "warc", "request")
    cut = {(each.http_headers.protocol, "WARC-Truncated" in each.rec_headers) for each in requests}
    assert ("POST", True) in cut
    assert not cut & {("POST", False), ("GET", True)}
