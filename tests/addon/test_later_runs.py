"""What a user's spider meets in a later run: a vanished site, new code, earlier statistics."""

import pytest
from pytest_twisted import ensureDeferred
from scrapy import Request, Spider

from tests.addon.running import run_spider
from tests.addon.test_nights import AGAIN, Market, Nightly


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
