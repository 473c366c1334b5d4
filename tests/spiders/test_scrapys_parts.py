"""The item pipeline, the offsite middleware and the statistics are Scrapy's parts, for real."""

import csv
import json
from typing import ClassVar

import pytest
from pytest_twisted import ensureDeferred
from scrapy.extensions.corestats import CoreStats

from crawlerproj.core.errors import UsageError
from crawlerproj.pipelines import ResultsPipeline
from crawlerproj.spiders import SiteSpider
from tests.support import page


class Watched(SiteSpider):
    last = None

    def closed(self, reason):
        Watched.last = self.crawler


class Shouting:
    def process_item(self, item):
        item.title = item.title.upper()
        return item


@ensureDeferred
async def test_the_results_pipeline_comes_after_a_subclasss_own(crawl, serve, tmp_path):
    class Own(Watched):
        custom_settings: ClassVar = {"ITEM_PIPELINES": {Shouting: 1000}}

    site = serve({"/": page("/a", title="Home"), "/a": page(title="Next")})
    files = {"RESULTS_JSON": str(tmp_path / "r.json"), "RESULTS_CSV": str(tmp_path / "r.csv")}
    for limit in (1, 0):
        await crawl(Own, start_url=site.url(), CLOSESPIDER_PAGECOUNT=limit, **files)
    assert Watched.last.get_item_pipeline(ResultsPipeline)
    from_csv = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    for rows in (json.loads((tmp_path / "r.json").read_text()), from_csv):
        assert sorted(row["title"] for row in rows) == ["HOME", "NEXT"]


@ensureDeferred
async def test_its_files_cannot_be_had_without_it(crawl, serve, tmp_path):
    off = {"ITEM_PIPELINES": {ResultsPipeline: None}, "RESULTS_CSV": str(tmp_path / "r.csv")}
    with pytest.raises(UsageError, match="which is disabled"):
        await crawl("site", start_url=serve({}).url(), **off)


@ensureDeferred
async def test_a_pipeline_that_returns_nothing_costs_no_row(crawl, serve):
    class Forgetful:
        def process_item(self, item):
            pass

    site = serve({"/": page()})
    ran = await crawl("site", start_url=site.url(), ITEM_PIPELINES={Forgetful: 1})
    assert "process_item() returned None" in ran.error
    assert ran.waiting == [site.url()]


@ensureDeferred
async def test_offsite_links_are_counted_and_other_skips_are_not(crawl, serve):
    site = serve({}, hosts=3)
    away = [site.url(path, host) for host in site.hosts[1:] for path in ("/x", "/y")]
    site.routes["*"] = page("/a", "/denied", *away)
    await crawl(Watched, start_url=site.url(), deny="denied")
    stats = Watched.last.stats.get_stats()
    assert (stats["offsite/filtered"], stats["offsite/domains"]) == (4, 2)
    assert [site.log.on(host) for host in site.hosts[1:]] == [[], []]


@ensureDeferred
async def test_what_a_wider_scope_queued_is_filtered_at_its_turn(crawl, serve, names):
    site = serve({})
    blog = site.url("/post", "blog.shop.test")
    site.routes["*"] = page(blog)
    start = {"start_url": site.url("/", "shop.test"), "ALLOW_PRIVATE_HOSTS": 1}
    assert (await crawl(Watched, **start, subdomains=1, CLOSESPIDER_PAGECOUNT=1)).waiting == [blog]
    assert (await crawl(Watched, **start)).skips == {blog: "on another host"}
    assert Watched.last.stats.get_value("offsite/filtered") == 1
    assert site.log.to("/post") == []


@ensureDeferred
async def test_a_subclass_of_core_stats_counts_each_thing_once(crawl, serve):
    class Mine(CoreStats):
        pass

    site = serve({"/": page("/a"), "/a": page()})
    await crawl(Watched, start_url=site.url(), EXTENSIONS={CoreStats: None, Mine: 0})
    stats = Watched.last.stats.get_stats()
    assert (stats["item_scraped_count"], stats["response_received_count"]) == (2, len(site.log))
