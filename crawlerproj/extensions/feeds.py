"""`-O`, `-o` and `FEEDS`, written from the job in place of Scrapy's `item_scraped` signal."""

import copy
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage
from scrapy.settings import BaseSettings, default_settings
from w3lib.url import file_uri_to_path

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.output import FORMATS
from crawlerproj.core.result import FIELDS
from crawlerproj.core.urls import redact
from crawlerproj.engine.scrapy_internals import close_feeds
from crawlerproj.engine.stored_items import items_of
from crawlerproj.engine.wiring import run_of
from crawlerproj.frontier.model import Record
from crawlerproj.job.delivery import STDOUT, Destination, RowFile
from crawlerproj.signals import run_ended

_STDOUT_URIS = ("stdout:", "-", "/dev/stdout")
_OWN_OPTIONS = {"format", "overwrite", "fields"}
_SCRAPYS_SETTINGS = ("FEED_EXPORT_BATCH_ITEM_COUNT", "FEED_EXPORT_INDENT", "FEED_URI_PARAMS")


class FeedsFromTheJob(FeedExporter):
    """Adds each feed to the run's delivery. It is a `FeedExporter`, as Scrapy's commands want one.

    Rows in a plain file are written by the writers that all engines share. Any other feed, such as
    one of items, on S3 or in batches, is left to Scrapy's own exporter.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.crawler, self.slots = crawler, []
        run, settings = run_of(crawler), crawler.settings
        feeds = settings.getdict("FEEDS")
        if settings["FEED_URI"]:
            feeds[settings["FEED_URI"]] = {"format": settings["FEED_FORMAT"]}
        self._destinations = run.delivery.destinations
        self._destinations += [
            self._destination(str(uri), options, has_rows=run.spec.is_built_in)
            for uri, options in feeds.items()
        ]
        crawler.signals.connect(self._announce_closed, run_ended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _destination(self, uri: str, options: dict[str, Any], *, has_rows: bool) -> Destination:
        settings = self.crawler.settings
        if not isinstance(options, dict):
            raise UsageError(f"FEEDS must give an object of options for {redact(uri)}")
        format = options.get("format") or Path(uri).suffix.removeprefix(".")
        fields = options.get("fields") or settings.getdictorlist("FEED_EXPORT_FIELDS") or ()
        name = (self.crawler.spider or self.crawler.spidercls).name
        now = time.strftime("%Y-%m-%dT%H-%M-%S+00-00", time.gmtime())
        path = _target(uri).replace("%(name)s", name).replace("%(time)s", now)
        is_file = "://" not in path and "%(" not in path
        is_plain = set(options) <= _OWN_OPTIONS and not isinstance(fields, dict)
        if has_rows and is_file and is_plain and _is_left_as_it_is(format, settings):
            whole_job = bool(options.get("overwrite"))
            return RowFile(
                path, format, whole_job, [*fields] or FIELDS, has_only_columns=bool(fields)
            )
        return ScrapyFeed(self.crawler, uri, {**options, "format": format})

    async def _announce_closed(self) -> None:
        send = self.crawler.signals.send_catch_log_async
        for destination in self._destinations:
            if isinstance(destination, RowFile):
                self.crawler.stats.inc_value("feedexport/success_count/FileFeedStorage")
                await send(signals.feed_slot_closed, slot=destination)
        if self._destinations:
            await send(signals.feed_exporter_closed)


class ScrapyFeed:
    """One feed, written by Scrapy's own exporter and storage."""

    def __init__(self, crawler: Crawler, uri: str, options: dict[str, Any]) -> None:
        self.uri = _target(uri)
        self.whole_job = bool(options.get("overwrite"))
        self._crawler = crawler
        self._feeds = {uri: options}

    def open(self, *, has_earlier_rows: bool) -> None:
        # The exporter takes its feeds from a crawler's settings, and from nowhere else.
        view = copy.copy(self._crawler)
        view.settings = self._crawler.settings.copy()
        view.settings.frozen = False
        del view.settings["FEEDS"], view.settings["FEED_URI"]
        view.settings["FEEDS"] = self._feeds
        try:
            self._exporter = FeedExporter(view)
        except NotConfigured:
            raise UsageError(f"Scrapy cannot write the feed {redact(self.uri)}") from None
        self._exporter.open_spider(self._spider)
        for slot in self._exporter.slots:
            if slot.store_empty and isinstance(slot.storage, FileFeedStorage):
                slot.start_exporting()  # So that an unwritable one fails before the first request.

    def write(self, records: Sequence[Record]) -> None:
        """As in Scrapy, an item that a format cannot hold is logged. It stays in the job."""
        for record in records:
            for item in items_of(record):
                try:
                    self._exporter.item_scraped(item, self._spider)
                except OSError as error:
                    raise CrawlerError(f"cannot write a feed: {describe(error)}") from error
                except Exception:
                    log = self._spider.logger
                    log.exception("A feed cannot hold an item of %s", record.link.url)
        for slot in self._exporter.slots:
            if slot.file and "postprocessing" not in slot.feed_options:
                slot.file.flush()  # A kill must leave no half line for the next run to append to.

    async def close(self, *, complete: bool) -> None:
        await close_feeds(self._exporter, self._spider)
        stats = self._crawler.stats.get_stats()
        if any(name.startswith("feedexport/failed_count") for name in stats):
            raise CrawlerError("a feed could not be stored; its rows are in the job")

    @property
    def _spider(self) -> Spider:
        assert self._crawler.spider is not None
        return self._crawler.spider


def _target(uri: str) -> str:
    if uri in _STDOUT_URIS:
        return STDOUT
    return file_uri_to_path(uri) if uri.startswith("file:") else uri


def _is_left_as_it_is(format: str, settings: BaseSettings) -> bool:
    """Say whether we can write this format, and the project's settings leave it as it is."""
    exporter = settings.getwithbase("FEED_EXPORTERS").get(format)
    return (
        format in FORMATS
        and exporter == default_settings.FEED_EXPORTERS_BASE[format]
        and str(settings["FEED_EXPORT_ENCODING"] or "utf-8").lower() in ("utf-8", "utf8")
        and settings.getbool("FEED_STORE_EMPTY")
        and not settings.getdict("FEED_STORAGES")
        and not any(map(settings.get, _SCRAPYS_SETTINGS))
    )
