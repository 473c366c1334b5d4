"""Ordinary spiders. Each gives the same items in whatever order its pages come."""

import asyncio
from datetime import date
from decimal import Decimal
from typing import ClassVar

import scrapy
from scrapy import FormRequest, Request, signals
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http import JsonRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider

from . import components
from .items import Product, Review


def heading(response):
    return response.css("h1::text").get()


class Shopper(scrapy.Spider):
    """`-a site=` is the shop's origin."""

    paths = ("/list/1",)

    async def start(self):
        for path in self.paths:
            yield Request(self.site + path, dont_filter=True, errback=self.failed)

    def parse(self, response):
        yield {"url": response.url, "heading": heading(response)}

    def failed(self, failure):
        yield {"url": failure.request.url, "failure": failure.type.__name__}


class Catalogue(Shopper):
    name = "catalogue"

    def parse(self, response):
        yield from response.follow_all(css="a.product", callback=self.product)
        yield from response.follow_all(css="a.next")

    def product(self, response):
        referer = response.request.headers["Referer"].decode()
        yield {"name": heading(response), "depth": response.meta["depth"], "referer": referer}


class Shallow(Catalogue):
    name = "shallow"
    custom_settings: ClassVar = {"DEPTH_LIMIT": 2, "DEPTH_PRIORITY": 1}


class Callbacks(Shopper):
    name = "callbacks"

    def parse(self, response):
        kinds = [self.one, self.several, self.none, self.coroutine, self.streaming, self.raising]
        return [response.follow(f"/product/{n}", kind) for n, kind in enumerate(kinds)]

    def one(self, response):
        return {"one": heading(response)}

    def several(self, response):
        return [{"same": 1}, None, {"same": 1}, {}, {"text": "a\nb\u2028c é"}]

    def none(self, response):
        pass

    async def coroutine(self, response):
        other = await self.crawler.engine.download_async(Request(f"{self.site}/product/50"))
        return [{"coroutine": heading(other)}]

    async def streaming(self, response):
        for n in range(3):
            await asyncio.sleep(0.01)
            yield {"streamed": n}

    def raising(self, response):
        yield {"before": "the error"}
        raise ValueError("a bug")


class Errbacks(Shopper):
    name = "errbacks"
    paths = ("/missing", "/broken", "/reset", "/loop/0")

    async def start(self):
        async for request in super().start():
            yield request
        yield Request("gopher://nowhere/", errback=self.failed)
        yield Request(f"{self.site}/missing?a", errback=self.coroutine)
        yield Request(f"{self.site}/reset?a", errback=self.streaming)
        yield Request(f"{self.site}/missing?b", meta={"handle_httpstatus_list": [404]})
        yield Request(f"{self.site}/missing?c")

    def coroutine(self, failure):
        return [{"status": failure.value.response.status}, Request(f"{self.site}/product/1")]

    async def streaming(self, failure):
        yield {"retries": failure.request.meta["retry_times"]}
        yield Request(f"{self.site}/private/a", errback=self.failed)


class Carrying(Shopper):
    name = "carrying"

    def parse(self, response):
        for n in range(3):
            product = Product(price=Decimal(f"{n}.50"), seen=date(2020, 1, n + 1))
            yield response.follow(
                f"/product/{n}", self.named, cb_kwargs={"product": product}, meta={"n": (n, b"x")}
            )

    def named(self, response, product):
        product["name"] = heading(response)
        yield product
        meta = {**response.meta, "review": Review(product["name"])}
        yield response.follow("?reviews", self.reviewed, meta=meta, priority=5, flags=["mine"])

    def reviewed(self, response):
        response.meta["review"].stars = response.meta["n"][0] + response.request.priority
        yield response.meta["review"]
        yield {"flags": response.request.flags, "n": repr(response.meta["n"])}


class Reusing(Shopper):
    """It fills one item again and again, as many spiders do."""

    name = "reusing"

    def parse(self, response):
        item = Product()
        for n in range(3):
            item["name"] = n
            yield item


class Repeating(Shopper):
    name = "repeating"
    paths = ("/list/1", "/list/1")

    def parse(self, response):
        for n in range(3):
            yield response.follow("/product/1", self.again, dont_filter=True, cb_kwargs={"n": n})
            yield response.follow("/product/2?b=1&a=2#part", self.again, cb_kwargs={"n": -1})
            yield response.follow("/product/2?a=2&b=1", self.again, cb_kwargs={"n": -1})

    def again(self, response, n):
        yield {"n": n, "heading": heading(response)}


class Posting(Shopper):
    name = "posting"

    async def start(self):
        url = f"{self.site}/echo"
        for n in "122":
            yield FormRequest(url, formdata={"n": n, "é": "ü"})
            yield JsonRequest(url, data={"n": n})
        yield Request(url, method="PUT", body=b"\x00\xff", headers={"X-Mine": "yes"})
        yield Request(f"{url}?q=é", encoding="latin-1", meta={"cookiejar": 1}, cookies={"a": "b"})

    def parse(self, response):
        yield response.json() | {"class": type(response.request).__name__}


class LoggingIn(Shopper):
    name = "logging_in"

    async def start(self):
        for user in ("ann", "bob"):
            yield Request(f"{self.site}/login", meta={"cookiejar": user}, dont_filter=True)

    def parse(self, response):
        user = response.meta["cookiejar"]
        fields = {"user": user, "token": response.css("input::attr(value)").get()}
        yield FormRequest(response.url, self.account, formdata=fields, meta={"cookiejar": user})

    def account(self, response):
        yield {"heading": heading(response)}
        meta = {"cookiejar": response.meta["cookiejar"]}
        yield from response.follow_all(css="a", callback=self.account, meta=meta)


class Ruled(CrawlSpider):
    name = "ruled"
    allowed_domains = ("127.0.0.1",)
    rules = (
        Rule(LinkExtractor(allow="/list/")),
        Rule(LinkExtractor(allow="/product/"), "product", cb_kwargs={"kind": "product"}),
    )

    async def start(self):
        yield Request(f"{self.site}/list/1")

    def product(self, response, kind):
        yield {kind: heading(response), "text": response.meta["link_text"]}


class Mapped(SitemapSpider):
    name = "mapped"
    sitemap_rules = (("/product/", "product"),)

    def __init__(self, site, **arguments):
        self.sitemap_urls = [f"{site}/robots.txt"]
        super().__init__(**arguments)

    def product(self, response):
        yield {"name": heading(response)}


class Wandering(Shopper):
    name = "wandering"
    allowed_domains = ("127.0.0.1",)
    paths = ("/moved", "/refresh", "/flaky", "/zipped", "/cookie-wall", "/a/a/a/a/a/a/a")

    def parse(self, response):
        via = sorted(set(response.meta.get("redirect_urls", ())))
        yield {"url": response.url, "heading": heading(response), "via": via}
        yield Request(self.site.replace("127.0.0.1", "127.0.0.2") + "/product/1")
        yield response.follow("/away")


class Downloading(Shopper):
    """Needs FILES_STORE."""

    name = "downloading"
    custom_settings: ClassVar = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}}

    def parse(self, response):
        for paths in (["/file/a.txt", "/missing"], ["/file/a.txt", "/file/b.txt"]):
            yield {"file_urls": [self.site + path for path in paths]}


class Closing(Shopper):
    name = "closing"

    def parse(self, response):
        yield {"heading": heading(response)}
        if heading(response) == "List 3":
            raise CloseSpider("seen enough")
        yield from response.follow_all(css="a.next")


class Customised(Shopper):
    name = "customised"
    paths = ("/ignored", "/answered", "/swapped", "/product/8", "/product/9", "/reset", "/list/1")
    custom_settings: ClassVar = {
        "DOWNLOADER_MIDDLEWARES": {components.Meddling: 540},
        "SPIDER_MIDDLEWARES": {components.Stamping: 500},
        "DOWNLOAD_HANDLERS": {"echo": components.EchoHandler},
    }

    def parse(self, response):
        if heading(response) == "List 1":
            yield Request("echo://somewhere/else")
            yield Request("data:text/html,<h1>Inline</h1>")
            raise ValueError("a bug")
        told = {name: response.meta.get(name) for name in ("token", "retry_times")}
        yield {"heading": heading(response), **told}


class StartingWithItems(Shopper):
    name = "starting_with_items"
    custom_settings: ClassVar = {"ITEM_PIPELINES": {components.Choosy: 1}}

    async def start(self):
        for n in (1, 1, 2, 3, 4, 5):
            yield {"n": n}
        yield Request(f"{self.site}/list/1")

    def parse(self, response):
        yield from ({"n": n} for n in range(8))


class Idling(Shopper):
    name = "idling"

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, rounds=[1, 1, 2], **arguments)
        crawler.signals.connect(spider.idle, signals.spider_idle)
        return spider

    def idle(self):
        if self.rounds:
            url = f"{self.site}/product/{self.rounds.pop()}"
            self.crawler.engine.crawl(Request(url, dont_filter=True))
            raise DontCloseSpider


class Counting(Shopper):
    """Needs a JOBDIR on stock Scrapy."""

    name = "counting"

    def parse(self, response):
        self.state["pages"] = self.state.get("pages", 0) + 1
        yield {"heading": heading(response), "pages": self.state["pages"]}
        yield from response.follow_all(css="a.next")


class Lambdas(Shopper):
    name = "lambdas"

    def parse(self, response):
        title = heading(response)
        yield {"list": title}
        for link in response.css("a.product"):
            yield response.follow(link, lambda page: {"list": title, "name": heading(page)})
        yield from response.follow_all(css="a.next")


class Member(Shopper):
    """A login, a listing, detail pages and three pipelines."""

    name, paths = "member", ("/login",)
    custom_settings: ClassVar = {
        "ITEM_PIPELINES": {components.Tidying: 1, components.Database: 2, components.JsonWriter: 3},
        "FEED_EXPORTERS": {"dying": components.DyingExporter},
    }

    def parse(self, response):
        form = {"token": response.css("input::attr(value)").get(), "user": "ann"}
        yield FormRequest(response.url, formdata=form, callback=self.logged_in)

    def logged_in(self, response):
        yield response.follow("/shelf/0", self.shelf)

    def shelf(self, response):
        yield from response.follow_all(css="a.offer", callback=self.offer)
        yield from response.follow_all(css="a.next", callback=self.shelf)

    def offer(self, response):
        yield {"name": heading(response), "price": response.css("b::text").get()}
        yield {"name": "Offer of the day", "price": "1.00"}
