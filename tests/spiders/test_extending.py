"""A user's own spider, pipelines and middlewares."""

import csv
import pickle

import pytest
from pytest_twisted import ensureDeferred
from scrapy import signals
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.exporters import JsonLinesItemExporter

from crawlerproj.core.result import FIELDS
from crawlerproj.items import ScrapeResult
from crawlerproj.spiders import SiteSpider
from tests.support import page


class Paragraphs(SiteSpider):
    def extract(self, response):
        return {"first_word": response.css("p::text").get().split()[0]}


class Shouting:
    seen = None

    def process_item(self, item):
        assert isinstance(item, ScrapeResult)
        self.seen.append(item.url)
        if item.title == "Drop":
            raise DropItem("not wanted")
        if item.title == "Crash":
            raise ValueError("no good")
        item.title = item.title.upper()
        return item


@pytest.fixture
def shouting(monkeypatch):
    monkeypatch.setattr(Shouting, "seen", [])
    return {"ITEM_PIPELINES": {Shouting: 100}}


@ensureDeferred
async def test_added_fields_follow_the_eight_in_every_output(crawl, serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page(text="héllo there")})
    ran = await crawl(Paragraphs, start_url=site.url(), RESULTS_CSV=str(tmp_path / "rows.csv"))
    assert ran.row("/")["error"].startswith("ParseError: extract() raised AttributeError")
    assert ran.error is None
    assert list(ran.row("/a")) == [*FIELDS, "first_word"]
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        assert [row["first_word"] for row in csv.DictReader(file)] == ["", "héllo"]


@ensureDeferred
async def test_a_dropped_item_is_a_skip_and_a_later_run_replays_it_as_it_came(
    crawl, serve, shouting
):
    site = serve({"/": page("/drop"), "/drop": page("/a", title="Drop"), "/a": page()})
    for _ in range(2):
        ran = await crawl("site", start_url=site.url(), **shouting)
        assert [row["title"] for row in ran.rows] == ["PAGE", "PAGE"]
        assert ran.skips == {site.url("/drop"): "dropped by a pipeline"}
    assert sorted(Shouting.seen) == sorted([site.url(), site.url("/drop"), site.url("/a")] * 2)
    assert len(site.log) == 4


@ensureDeferred
async def test_a_failing_pipeline_ends_the_run_and_loses_nothing(crawl, serve, shouting):
    site = serve({"/": page("/a"), "/a": page(title="Crash")})
    ran = await crawl("site", start_url=site.url(), **shouting)
    assert ran.error == f"a pipeline failed on {site.url('/a')}: ValueError: no good"
    assert (await crawl("site", start_url=site.url())).targets == ["/", "/a"]


@ensureDeferred
async def test_downloader_middlewares_can_set_headers_and_ignore_requests(crawl, serve):
    class Middleware:
        def process_request(self, request):
            request.headers["X-Mine"] = "yes"
            if request.url.endswith("/no"):
                raise IgnoreRequest

    site = serve({"/": page("/no")})
    ran = await crawl("site", start_url=site.url(), DOWNLOADER_MIDDLEWARES={Middleware: 300})
    assert [request.headers["x-mine"] for request in site.log] == ["yes", "yes"]
    assert ran.skips == {site.url("/no"): "ignored by a middleware"}


@ensureDeferred
async def test_an_item_that_a_spider_middleware_swallows_is_a_skip(crawl, serve):
    class Swallow:
        async def process_spider_output(self, response, result):
            async for item in result:
                if not response.url.endswith("/a"):
                    yield item

    site = serve({"/": page("/a"), "/a": page()})
    ran = await crawl("site", start_url=site.url(), SPIDER_MIDDLEWARES={Swallow: 100})
    assert ran.skips == {site.url("/a"): "dropped by a middleware"}


@ensureDeferred
async def test_scrapys_other_feeds_hold_the_whole_job_too(crawl, serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page()})
    path = tmp_path / "rows.pickle"
    feeds = {str(path): {"format": "pickle", "overwrite": True}}
    await crawl("site", start_url=site.url(), FEEDS=feeds, CLOSESPIDER_PAGECOUNT=1)
    await crawl("site", start_url=site.url(), FEEDS=feeds)
    with path.open("rb") as file:
        assert {pickle.load(file)["url"] for _ in range(2)} == {site.url(), site.url("/a")}


@ensureDeferred
async def test_a_middleware_can_read_retry_and_change_a_response(crawl, serve):
    class Middleware:
        def __init__(self, crawler):
            self.crawler = crawler

        @classmethod
        def from_crawler(cls, crawler):
            return cls(crawler)

        def process_request(self, request):
            request.cookies = {"mine": "yes"}
            if request.url.endswith("/a") and "marked" not in request.meta:
                return request.replace(meta={**request.meta, "marked": True})
            return None

        def process_response(self, request, response):
            spider, retry = self.crawler.spider, None
            if response.status == 200 and "Again" in response.text:
                retry = get_retry_request(request, spider=spider, max_retry_times=1)
            return retry or response.replace(body=response.body.replace(b"Again", b"Changed"))

    site = serve({"/": page("/a"), "/a": page(title="Again")})
    ran = await crawl("site", start_url=site.url(), DOWNLOADER_MIDDLEWARES={Middleware: 300})
    assert ran.row("/a")["title"] == "Changed"
    assert [request.headers["cookie"] for request in site.log.to("/a")] == ["mine=yes"] * 2


@ensureDeferred
async def test_a_requests_proxy_is_used_and_its_password_goes_no_further(crawl, serve, proxy):
    site, gateway = serve({"/": page()}), proxy()

    class Middleware:
        def process_request(self, request):
            request.meta["proxy"] = gateway.url("").replace("//", "//me:secret@")

    await crawl("site", start_url=site.url(), DOWNLOADER_MIDDLEWARES={Middleware: 300})
    assert ["proxy-authorization" in request.headers for request in gateway.log] == [True] * 2
    assert ["proxy-authorization" in request.headers for request in site.log] == [False] * 2


@ensureDeferred
async def test_a_subclass_yields_further_fields_items_and_requests(crawl, serve):
    class Further(SiteSpider):
        def extract(self, response):
            yield "path", response.url[-1]

        def parse(self, response):
            yield from super().parse(response)
            yield response.follow("/api", self.api, method="POST", body=response.url)

        def api(self, response):
            yield {"url": response.url, "answer": response.text[-1]}

    site = serve({"/": page("/a"), "/a": page(), "/api": lambda request: request.body})
    ran = await crawl(Further, start_url=site.url())
    assert (ran.row("/")["path"], ran.row("/a")["path"]) == ("/", "a")
    assert sorted(row["answer"] for row in ran.rows if "answer" in row) == ["/", "a"]


@ensureDeferred
async def test_an_extract_that_yields_items_is_refused_and_stores_nothing(crawl, serve):
    class Mistaken(SiteSpider):
        def extract(self, response):
            yield {"a": 1, "b": 2}

    ran = await crawl(Mistaken, start_url=serve({"/": page()}).url())
    assert "to yield items, use parse()" in ran.error
    assert (ran.rows, len(ran.waiting)) == ([], 1)


@ensureDeferred
async def test_scrapys_stats_signals_exporters_and_warnings(crawl, serve, tmp_path, caplog):
    heard, stats = set(), {}
    names = {"headers_received", "bytes_received", "feed_slot_closed", "feed_exporter_closed"}

    class Titles(JsonLinesItemExporter):
        def export_item(self, item):
            self.file.write(item.title.encode())

    class Listening(SiteSpider):
        rules = ("any",)

        @classmethod
        def from_crawler(cls, crawler, **arguments):
            spider = super().from_crawler(crawler, **arguments)
            spider.listeners = {name: lambda name=name: heard.add(name) for name in names}
            for name, listener in spider.listeners.items():
                crawler.signals.connect(listener, getattr(signals, name))
            return spider

        def closed(self, reason):
            stats.update(self.crawler.stats.get_stats(), reason=reason)

    await crawl(
        Listening,
        start_url=serve({"/": page("/a", title="Home")}).url(),
        CLOSESPIDER_PAGECOUNT=1,
        AUTOTHROTTLE_ENABLED=True,
        FEED_EXPORTERS={"csv": Titles},
        FEEDS={
            str(tmp_path / "titles"): {"format": "csv"},
            str(tmp_path / "none"): {"format": "jsonl", "item_classes": [dict]},
        },
    )
    assert heard == names
    assert (stats["reason"], stats["item_scraped_count"]) == ("closespider_pagecount", 1)
    assert stats["downloader/response_status_count/200"] == 1
    assert [(tmp_path / name).read_text() for name in ("titles", "none")] == ["Home", ""]
    assert caplog.text.count("AUTOTHROTTLE_ENABLED is overruled") == 1
    assert caplog.text.count("does not follow its `rules`") == 1


@ensureDeferred
async def test_the_http_cache_answers_a_second_job(crawl, serve, tmp_path):
    site = serve({"/": page("/a"), "/a": page(title="Kept")})
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    await crawl("site", start_url=site.url(), **cache)
    site.log.clear()
    ran = await crawl("site", start_url=site.url(), JOBDIR=str(tmp_path / "second"), **cache)
    assert (ran.row("/a")["title"], site.log) == ("Kept", [])
