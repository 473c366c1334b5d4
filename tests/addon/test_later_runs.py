"""What a user's spider meets in a later run: a vanished site, new code, earlier statistics."""

from datetime import UTC, datetime

import pytest
from pytest_twisted import ensureDeferred
from scrapy import Request, Spider

from tests.addon.running import run_spider
from tests.addon.test_nights import AGAIN, Market, Nightly, prices, variant


@pytest.fixture
def market(serve):
    return Market(serve)


@ensureDeferred
async def test_a_site_that_answers_404_for_everything_costs_no_item(market, tmp_path):
    first = await run_spider(Nightly, market.site, tmp_path)
    market.instead = lambda request: 404
    for _ in range(2):
        bad = await run_spider(Nightly, market.site, tmp_path, **AGAIN)
        assert (bad.stats["finish_reason"], bad.items) == ("outage", first.items)


@ensureDeferred
async def test_a_hosts_only_page_may_go(serve, tmp_path):
    class Scattered(Spider):
        name = "scattered"

        async def start(self):
            for host in site.hosts:
                yield Request(site.url("/", host))

        def parse(self, response):
            yield {"url": response.url}

    site = serve({"/": "Here"}, hosts=2)
    await run_spider(Scattered, site, tmp_path)
    site.routes["/"] = lambda request: "Here" if request.host == site.hosts[0] else 404
    ran = await run_spider(Scattered, site, tmp_path, **AGAIN)
    assert (ran.stats["finish_reason"], len(ran.items)) == ("finished", 1)


class Renamed(Spider):
    name, start = Nightly.name, Nightly.start

    def parse(self, response):
        for link in response.css("a[id]"):
            yield response.follow(link, self.offer, cb_kwargs={"id": link.attrib["id"]})
        yield from response.follow_all(css="a[rel]")

    def offer(self, response, **told):
        yield {**told, "price": 2}


@ensureDeferred
async def test_again_begins_a_new_round_if_a_waiting_requests_callback_is_gone(market, tmp_path):
    await run_spider(Nightly, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=1)
    refused = await run_spider(Renamed, market.site, tmp_path)
    assert "--again" in refused.stats["crawlerproj/error"]
    ran = await run_spider(Renamed, market.site, tmp_path, **AGAIN)
    assert prices(ran) == dict.fromkeys(market.prices, 2)


@ensureDeferred
async def test_a_spiders_own_statistics_cover_the_round(market, tmp_path):
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)

    def parse(self, response):
        stats, number = self.crawler.stats, int(response.url[-1])
        stats.min_value("first list", number)
        stats.max_value("most lists ahead", 2 - number)
        stats.set_value("last list", number)
        if not number:
            stats.set_value("cannot be stored", lambda: None)
            stats.set_value("updated", noon)
        return Nightly.parse(self, response)

    spider = variant(parse=parse)
    stopped = await run_spider(spider, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=1)
    stats = (await run_spider(spider, market.site, tmp_path)).stats
    names = ("first list", "most lists ahead", "last list", "updated", "lists")
    assert [stats.get(name) for name in names] == [0, 2, 2, noon, 3]
    assert stats["start_time"] > stopped.stats["finish_time"]
    assert "updated" not in (await run_spider(Nightly, market.site, tmp_path, **AGAIN)).stats
