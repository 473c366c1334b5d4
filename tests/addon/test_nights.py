"""A user's spider night after night, on bad nights, and offline."""

import json
from collections import Counter
from contextlib import closing
from typing import ClassVar

import pytest
from pytest_twisted import ensureDeferred
from scrapy import FormRequest, Request, Spider
from scrapy.exceptions import IgnoreRequest

from crawlerproj.cli.crawl_options import job_settings
from crawlerproj.frontier.jobs import read_job
from tests.addon.running import run_spider
from tests.support import Response, redirect, status

AGAIN = {"RECRAWL_AFTER": 0}


class Market:
    """A listing in pages of three, whose prices reach the items by `cb_kwargs`."""

    def __init__(self, serve):
        self.prices = dict.fromkeys(range(9), 1)
        self.instead = lambda request: None
        self.site = serve({"/robots.txt": 404, "*": self.answer})

    def answer(self, request):
        if (other := self.instead(request)) is not None:
            return other
        kind, _, name = request.path[1:].partition("/")
        if request.headers.get("if-none-match"):
            return 304
        if kind == "old":
            return redirect(f"/product/{name}")
        if kind != "list":
            sent = request.body.decode()
            return Response(f"<h1>Thing {name}{sent}</h1><h2>Big</h2>", headers={"ETag": '"1"'})
        n, prices = int(name), list(self.prices.items())
        links = [f'<a id={k} href="/product/{k}">{v}</a>' for k, v in prices[3 * n : 3 * n + 3]]
        return "".join(links) + f'<a rel=next href="/list/{n + 1}">Next</a>' * bool(
            prices[3 * n + 3 :]
        )


class Nightly(Spider):
    name = "nightly"
    selector, links, unfiltered = "h1", "a[id]", False

    async def start(self):
        yield {"id": "first"}
        yield Request(f"{self.site}/list/0")

    def parse(self, response):
        self.crawler.stats.inc_value("lists")
        for link in response.css(self.links):
            told = {"id": link.attrib["id"], "price": link.css("::text").get()}
            yield response.follow(link, self.product, cb_kwargs=told, dont_filter=self.unfiltered)
        yield from response.follow_all(css="a[rel]")

    def product(self, response, **told):
        yield {**told, "name": response.css(f"{self.selector}::text").get()}


def variant(**attributes):
    return type("Variant", (Nightly,), attributes)


def prices(ran):
    items = [item for item in map(json.loads, ran.items) if item["id"] != "first"]
    assert len(ran.items) == len(items) + 1 == len({item["id"] for item in items}) + 1
    return {int(item["id"]): int(item["price"]) for item in items}


def changes(job):
    with closing(read_job(str(job))) as reader:
        visits = [each.visit for each in reader.records() if each.visit]
    return Counter(v.change for v in visits if v.rows or (v.before and v.before.rows))


@pytest.fixture
def market(serve):
    return Market(serve)


@pytest.mark.parametrize("unfiltered", [False, True])
@ensureDeferred
async def test_each_round_starts_afresh_and_the_job_does_not_grow(
    market, tmp_path, new_job, unfiltered
):
    spider, chosen = variant(unfiltered=unfiltered), job_settings(new_job) | AGAIN
    sizes = []
    for night in range(4):
        market.site.log.clear()
        if night == 2:
            stopped = await run_spider(
                spider, market.site, tmp_path, **chosen, CLOSESPIDER_PAGECOUNT=3
            )
            assert len(stopped.items) >= 10
        ran = await run_spider(spider, market.site, tmp_path, **chosen)
        assert prices(ran) == market.prices
        assert set(Counter(market.site.log.targets(robots=False)).values()) == {1}
        assert (ran.stats["item_scraped_count"], ran.stats["lists"]) == (10, 3)
        if night == 1 and not unfiltered:  # Those have new keys when they change pages.
            assert changes(new_job) == {"unchanged": 8, "changed": 1, "new": 1, "gone": 1}
        with closing(read_job(new_job)) as reader:
            sizes.append(sum(reader.counts().values()))
        del market.prices[night]
        market.prices |= {8: night + 2, 20 + night: 1}
    assert unfiltered or sizes == [13, 14, 14, 14]


@ensureDeferred
async def test_what_lies_behind_a_failed_page_is_kept(market, tmp_path):
    first = await run_spider(Nightly, market.site, tmp_path)
    market.instead = lambda request: 500 if request.path == "/list/1" else None
    assert (await run_spider(Nightly, market.site, tmp_path, **AGAIN)).items == first.items
    market.instead = lambda request: 404 if request.path == "/list/1" else None
    assert list(prices(await run_spider(Nightly, market.site, tmp_path, **AGAIN))) == [0, 1, 2]


@pytest.mark.parametrize("answer", [500, 403, redirect("/login"), "<h1>Back soon</h1>"])
@ensureDeferred
async def test_a_bad_night_costs_no_item(market, tmp_path, answer):
    first = await run_spider(Nightly, market.site, tmp_path)
    market.instead = lambda request: answer
    bad = await run_spider(Nightly, market.site, tmp_path, **AGAIN)
    assert (bad.stats["finish_reason"], bad.items) == ("outage", first.items)
    market.instead, market.prices[0] = lambda request: None, 7
    assert prices(await run_spider(Nightly, market.site, tmp_path, **AGAIN)) == market.prices


@pytest.mark.parametrize("ban", [503, 429, 403, 500])
@ensureDeferred
async def test_a_ban_is_no_finish(market, tmp_path, ban):
    market.prices = dict.fromkeys(range(30), 1)
    market.instead = lambda request: ban if len(market.site.log) > 12 else None
    banned = await run_spider(
        Nightly, market.site, tmp_path, OUTAGE_PATIENCE=0.1, ADAPTIVE_THROTTLE=0
    )
    assert (
        banned.stats["finish_reason"] == "outage" and str(ban) in banned.stats["crawlerproj/error"]
    )
    market.instead = lambda request: None
    assert prices(await run_spider(Nightly, market.site, tmp_path)) == market.prices


@pytest.mark.parametrize("failing", ["/robots.txt", "/list/0"])
@ensureDeferred
async def test_a_site_that_is_down_from_the_start_is_tried_again(market, tmp_path, failing):
    market.site.routes[failing] = 500
    down = await run_spider(Nightly, market.site, tmp_path, OUTAGE_PATIENCE=0.1)
    assert down.stats["finish_reason"] == "outage"
    del market.site.routes[failing]
    assert prices(await run_spider(Nightly, market.site, tmp_path)) == market.prices


@ensureDeferred
async def test_a_complete_round_says_why_nothing_is_fetched(market, tmp_path, capsys):
    await run_spider(Nightly, market.site, tmp_path)
    for chosen in ({}, {"RECRAWL_AFTER": "1h"}):
        market.site.log.clear()
        assert "Nothing was fetched" not in capsys.readouterr().err
        await run_spider(Nightly, market.site, tmp_path, LOG_LEVEL="CRITICAL", **chosen)
        assert not market.site.log and "Nothing was fetched" in capsys.readouterr().err
    await run_spider(Nightly, market.site, tmp_path, RECRAWL_AFTER="0.01s")
    assert len(market.site.log.targets(robots=False)) == 12


@ensureDeferred
async def test_other_arguments_drop_the_requests_of_an_unfinished_round(market, tmp_path, new_job):
    chosen = job_settings(new_job)
    await run_spider(Nightly, market.site, tmp_path, **chosen, CLOSESPIDER_PAGECOUNT=1)
    market.prices = {1: 5}
    ran = await run_spider(Nightly, market.site, tmp_path, arguments={"x": 1}, **chosen, **AGAIN)
    assert prices(ran) == {1: 5}


class Varied(Nightly):
    extra: ClassVar = []

    async def start(self):
        async for each in super().start():
            yield each
        for n, body in enumerate("ab"):
            told = {"id": str(50 + n), "price": "1"}
            yield FormRequest(
                f"{self.site}/form", self.product, formdata={body: ""}, cb_kwargs=told
            )
        yield Request(f"{self.site}/old/60", self.with_side, cb_kwargs={"id": "60", "price": "1"})
        for path in self.extra:
            yield Request(self.site + path, errback=self.failed)

    async def with_side(self, response, **told):
        side = await self.crawler.engine.download_async(Request(f"{self.site}/side/1"))
        yield {**told, "name": side.css("h1::text").get()}

    def failed(self, failure):
        yield {"id": "70", "price": "1", "name": str(failure.check(IgnoreRequest))}


@ensureDeferred
async def test_a_selector_is_mended_offline(market, tmp_path):
    async def run(offline=True, **attributes):
        spider = type("Mended", (Varied,), attributes)
        chosen = {"OFFLINE": True, "DOWNLOAD_DELAY": 30} if offline else {"WARC_ENABLED": True}
        return await run_spider(spider, market.site, tmp_path, **chosen)

    first = await run(offline=False)
    market.site.log.clear()
    for _ in range(3):
        assert len((await run(links="a.wrong")).items) == 4
    assert (await run()).items == first.items
    assert "Thing a=" in "".join(first.items) and "Thing b=" in "".join(first.items)
    mended = await run(selector="h2", extra=["/never"])
    assert sum('"Big"' in item for item in mended.items) == 11
    assert mended.stats["offline/missing"] == 1 and "IgnoreRequest" in "".join(mended.items)
    assert not market.site.log


@ensureDeferred
async def test_offline_needs_an_archive(market, tmp_path):
    first = await run_spider(Nightly, market.site, tmp_path)
    refused = await run_spider(Nightly, market.site, tmp_path, OFFLINE=True)
    assert "WARC_ENABLED" in refused.stats["crawlerproj/error"] and refused.items == first.items


class Tagged(Request):
    def __init__(self, url, tag="", **others):
        super().__init__(url, **others)
        self.tag = tag


class Gathering(Spider):
    """Each list's item is yielded by the last of the callbacks that add to it."""

    name = "gathering"

    async def start(self):
        for n in range(3):
            yield Request(f"{self.site}/list/{n}")

    def parse(self, response):
        item = {"list": response.url[-1], "parts": []}
        for link in response.css("a[id]::attr(href)").getall():
            url = response.urljoin(link)
            if self.by == "cb_kwargs":
                yield Request(url, self.part, cb_kwargs={"item": item})
            elif self.by == "nesting":
                yield Request(url, self.part, meta={"within": (link, {"item": item})})
            elif self.by == "attribute":
                yield Tagged(url, item, callback=self.part)
            else:
                yield Request(url, lambda page: self.part(page, item))

    def part(self, response, item=None):
        item = item or getattr(response.request, "tag", None) or response.meta["within"][1]["item"]
        item["parts"] = sorted([*item["parts"], response.css("h1::text").get()])
        if len(item["parts"]) == 3:
            yield item

    def closed(self, reason):
        if hasattr(self, "state"):
            self.state["closed"] = self.state.get("closed", 0) + 1
            self.crawler.stats.set_value("closed", self.state["closed"])


@pytest.mark.parametrize("by", ["cb_kwargs", "nesting", "attribute", "closure"])
@ensureDeferred
async def test_requests_share_an_object_also_across_a_stop(market, tmp_path, by):
    given = {"arguments": {"by": by}}
    stock = await run_spider(Gathering, market.site, tmp_path / "stock", stock=True, **given)
    assert len(stock.items) == 3
    assert (await run_spider(Gathering, market.site, tmp_path / "a", **given)).items == stock.items
    await run_spider(Gathering, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=5, **given)
    resumed = await run_spider(Gathering, market.site, tmp_path, **given)
    assert (resumed.items, resumed.stats["closed"]) == (stock.items, 2)


class Member(Nightly):
    async def start(self):
        yield {"id": "first"}
        yield Request(f"{self.site}/door", self.form)

    def form(self, response):
        fields = {"password": "p", "once": response.css("input::attr(value)").get()}
        yield FormRequest(f"{self.site}/enter", self.inside, formdata=fields, meta={"x": 1})

    def inside(self, response):
        self.key = response.css("h1::text").get()
        yield Request(f"{self.site}/list/0", dont_filter=True)

    def product(self, response, **told):
        yield {**told, "key": self.key}


@pytest.mark.parametrize("pages", [1, 2, 5])
@pytest.mark.parametrize("expires", [True, False])
@ensureDeferred
async def test_a_resumed_run_logs_in_again(market, tmp_path, pages, expires):
    sessions, tokens, guests = set(), [], []

    def door(request):
        is_member = request.headers.get("cookie") in sessions
        if request.path == "/door":
            tokens.append(f"t{len(market.site.log)}")
            return redirect("/home/1") if is_member else f"<input value={tokens[-1]}>"
        if request.path == "/enter" and tokens and request.body.decode().endswith(tokens.pop()):
            sessions.add(cookie := f"id={len(market.site.log)}")
            return redirect("/home/1", headers={"Set-Cookie": cookie})
        guests.extend([request.path] * (not is_member))
        return None

    market.instead = door
    await run_spider(Member, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=pages)
    if expires:
        sessions.clear(), tokens.clear()
    assert prices(await run_spider(Member, market.site, tmp_path)) == market.prices
    assert not guests and len(market.site.log.to("/list/0")) == 1
    market.site.log.clear()
    await run_spider(Member, market.site, tmp_path)
    assert not market.site.log
    assert prices(await run_spider(Member, market.site, tmp_path, **AGAIN)) == market.prices


@ensureDeferred
async def test_a_run_stops_if_it_cannot_log_in_or_a_callback_is_gone(market, tmp_path):
    market.site.routes["/door"] = "<input value=t>"
    await run_spider(Member, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=3)
    market.site.routes["/enter"] = status(403)
    market.site.log.clear()
    refused = await run_spider(Member, market.site, tmp_path)
    assert "cannot log in again" in refused.stats["crawlerproj/error"]
    assert market.site.log.targets(robots=False) == ["/door", "/enter"]
    del market.site.routes["/enter"]

    class Renamed(Spider):
        name, start, form, inside = Member.name, Member.start, Member.form, Member.inside

    renamed = await run_spider(Renamed, market.site, tmp_path)
    assert "'product' not found" in renamed.stats["crawlerproj/error"]
    assert prices(await run_spider(Member, market.site, tmp_path)) == market.prices


class Currencies(Spider):
    name = "currencies"

    async def start(self):
        for currency in ("EUR", "USD"):
            yield Request(f"{self.site}/price", headers={"Currency": currency}, dont_filter=True)

    def parse(self, response):
        yield {"price": response.text}


@ensureDeferred
async def test_offline_each_sending_of_a_request_gets_its_own_answer(market, tmp_path):
    market.instead = lambda request: request.headers.get("currency")
    first = await run_spider(Currencies, market.site, tmp_path, WARC_ENABLED=True)
    assert len(set(first.items)) == 2
    assert (await run_spider(Currencies, market.site, tmp_path, OFFLINE=True)).items == first.items


@ensureDeferred
async def test_what_lies_behind_a_request_that_the_archive_lacks_is_kept(market, tmp_path):
    async def start(self):
        yield Request(f"{self.site}/list/0", method="POST", body=self.stamp)

    first = await run_spider(variant(start=start, stamp="1"), market.site, tmp_path, WARC_ENABLED=1)
    later = await run_spider(variant(start=start, stamp="2"), market.site, tmp_path, OFFLINE=True)
    assert len(first.items) == 9 and later.items == first.items


class Stocked(Spider):
    name = "stocked"

    async def start(self):
        yield Request(f"{self.site}/list/0")

    def parse(self, response):
        yield response.follow("/stock", self.stock, errback=self.without_stock)

    def stock(self, response):
        return None

    def without_stock(self, failure):
        yield {"stock": None}


@ensureDeferred
async def test_an_errbacks_item_is_stored_where_the_last_round_had_none(market, tmp_path):
    assert not (await run_spider(Stocked, market.site, tmp_path)).items
    market.instead = lambda request: 500 if request.path == "/stock" else None
    assert (await run_spider(Stocked, market.site, tmp_path, **AGAIN)).items == ['{"stock": null}']


@ensureDeferred
async def test_a_ban_in_the_midst_of_a_media_pipeline_costs_no_file(market, tmp_path):
    def product(self, response, **told):
        yield {**told, "file_urls": [f"{self.site}/file/{told['id']}"]}

    async def run():
        chosen = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}}
        chosen |= {"OUTAGE_PATIENCE": 0.1, "ADAPTIVE_THROTTLE": 0}
        return await run_spider(variant(product=product), market.site, tmp_path, **chosen)

    market.prices = {0: 1, 1: 1, 2: 1}
    market.instead = lambda request: 503 if "/file/" in "".join(market.site.log.targets()) else None
    assert (await run()).stats["finish_reason"] == "outage"
    market.instead = lambda request: None
    assert sum('"checksum"' in item for item in (await run()).items) == 3


@ensureDeferred
async def test_a_login_whose_body_differs_is_sent_once_in_each_run(market, tmp_path):
    async def start(self):
        fields = {"password": self.password}
        yield FormRequest(f"{self.site}/enter", self.inside, formdata=fields)

    for password, limit in (("old", 3), ("new", 0)):
        spider = variant(start=start, inside=Member.inside, password=password)
        ran = await run_spider(spider, market.site, tmp_path, CLOSESPIDER_PAGECOUNT=limit)
    assert [each.body for each in market.site.log.to("/enter")] == [
        b"password=old",
        b"password=new",
    ]
    assert len(ran.items) == 9 and len(market.site.log.to("/list/0")) == 1
