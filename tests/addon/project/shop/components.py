import asyncio
import json
import os
import signal
import sqlite3
from pathlib import Path

from scrapy import Request
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.exporters import JsonLinesItemExporter
from scrapy.http import HtmlResponse


class Meddling:
    """A downloader middleware that does each thing that one may do."""

    @classmethod
    def from_crawler(cls, crawler):
        middleware = cls()
        middleware.crawler = crawler
        return middleware

    async def process_request(self, request):
        if request.url.endswith("/ignored"):
            raise IgnoreRequest("not this one")
        if request.url.endswith("/answered"):
            return HtmlResponse(request.url, body=b"<h1>From a middleware</h1>")
        if request.url.endswith("/swapped"):
            return request.replace(url=request.url.replace("/swapped", "/product/7"))
        if request.url.endswith("/product/8") and "token" not in request.meta:
            token = await self.crawler.engine.download_async(Request(f"{request.url}0"))
            meta = {**request.meta, "token": token.css("h1::text").get()}
            return request.replace(meta=meta, dont_filter=True)
        return None

    def process_response(self, request, response):
        if "Product 9" in response.text:
            spider = self.crawler.spider
            return get_retry_request(request, spider=spider, max_retry_times=1) or response
        return response.replace(body=response.body.replace(b"Product", b"Article"))

    def process_exception(self, request, exception):
        if request.url.endswith("/reset"):
            return HtmlResponse(request.url, body=b"<h1>Rescued</h1>")
        return None


class Stamping:
    """A spider middleware."""

    async def process_spider_output(self, response, result):
        async for output in result:
            yield output | {"stamp": response.status} if isinstance(output, dict) else output

    def process_spider_exception(self, response, exception):
        return [{"caught": str(exception)}]


class Choosy:
    async def process_item(self, item):
        await asyncio.sleep(0.01 * (item["n"] % 3))
        if item["n"] == 2:
            raise DropItem("no twos")
        if item["n"] == 4:
            raise ValueError("no fours")
        return item | {"square": item["n"] ** 2}


class Tidying:
    """Drops duplicates from memory, counts, and changes an item in a way that works only once."""

    def __init__(self, stats):
        self.stats, self.seen = stats, set()

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.stats)

    def process_item(self, item):
        self.stats.inc_value("tidied")
        if item["name"] in self.seen:
            raise DropItem("seen before")
        self.seen.add(item["name"])
        item["cents"] = int(item.pop("price").replace(".", ""))
        return item


class WithFiles:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def from_crawler(cls, crawler):
        return cls(Path(crawler.settings["FILES_STORE"] or "files").parent)


class Database(WithFiles):
    """Commits only at a checkpoint or at the end, and adds a field."""

    def open_spider(self):
        self.db = sqlite3.connect(self.folder / "offers.db")
        self.db.execute("CREATE TABLE IF NOT EXISTS offers (name)")

    def process_item(self, item):
        self.db.execute("INSERT INTO offers VALUES (?)", [item["name"]])
        return item | {"saved": True}

    async def checkpoint(self):
        self.db.commit()

    def close_spider(self):
        self.db.commit()
        self.db.close()


class JsonWriter(WithFiles):
    """As in Scrapy's manual."""

    def open_spider(self):
        self.file = (self.folder / "written.jsonl").open("w")

    def process_item(self, item):
        self.file.write(json.dumps(item) + "\n")
        return item

    def close_spider(self):
        self.file.close()


class DyingExporter(JsonLinesItemExporter):
    """Kills its process halfway through the line whose number the environment gives."""

    lines = 0

    def export_item(self, item):
        self.lines += 1
        if str(self.lines) == os.environ.get("DIE_AT_LINE"):
            self.file.write(b'{"name": "Off')
            self.file.flush()
            os.kill(os.getpid(), signal.SIGKILL)
        super().export_item(item)


class EchoHandler:
    lazy = False

    async def download_request(self, request):
        return HtmlResponse(request.url, body=f"<h1>Echo of {request.url}</h1>".encode())

    async def close(self):
        pass
