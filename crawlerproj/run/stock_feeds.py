"""Scrapy's own feed exporter, fed with stored rows in place of its signals."""

import copy
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.urls import redact


class StockFeeds:
    def __init__(self, crawler: Crawler, feeds: dict[str, dict[str, Any]]) -> None:
        assert crawler.spider is not None
        self._crawler = crawler
        self._spider = crawler.spider
        self._exporters = [
            (self._open(uri, options), bool(options.get("overwrite")))
            for uri, options in feeds.items()
        ]

    def write(self, row: dict[str, Any], *, earlier: bool) -> None:
        for exporter, whole_job in self._exporters:
            if whole_job or not earlier:
                exporter.item_scraped(row, self._spider)

    async def close(self) -> None:
        for exporter, _ in self._exporters:
            await exporter.close_spider(self._spider)
        if any(
            name.startswith("feedexport/failed_count") for name in self._crawler.stats.get_stats()
        ):
            raise CrawlerError("a feed could not be stored; its rows are in the job")

    def _open(self, uri: str, options: dict[str, Any]) -> FeedExporter:
        # The exporter takes its feeds from a crawler's settings, and from nowhere else.
        view = copy.copy(self._crawler)
        view.settings = self._crawler.settings.copy()
        view.settings.frozen = False
        del view.settings["FEEDS"]
        view.settings["FEEDS"] = {uri: options}
        try:
            exporter = FeedExporter(view)
        except NotConfigured:
            raise UsageError(f"Scrapy cannot write the feed {redact(uri)}") from None
        exporter.open_spider(self._spider)
        for slot in exporter.slots:
            slot.start_exporting()  # So that an unwritable one fails before the first request.
        return exporter
