"""`-O`, `-o` and `FEEDS`, written from the job in place of Scrapy's `item_scraped` signal."""

import copy
import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage
from scrapy.extensions.postprocessing import PostProcessingManager
from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object
from w3lib.url import file_uri_to_path

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.output import FORMATS, check_writable
from crawlerproj.core.result import FIELDS
from crawlerproj.core.urls import redact
from crawlerproj.engine.scrapy_internals import close_feeds, wait_for_closing_feeds
from crawlerproj.engine.stored_items import items_of
from crawlerproj.engine.wiring import run_of
from crawlerproj.frontier.model import Record
from crawlerproj.job.bookmark import STDOUT, Bookmark, is_stream
from crawlerproj.job.delivery import Delivery, Destination, RowFile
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
        name = getattr(self.crawler.spider or self.crawler.spidercls, "name", "")
        path = _target(uri).replace("%(name)s", name)
        is_file = "://" not in path and "%(" not in path.replace("%(time)s", "")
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
    """One feed, written by Scrapy's own exporter and storage.

    Those cannot take up a file where it was left, so only a round's first run writes as it goes.
    A later one writes the feed anew when it ends, in the order of storing, so no batch changes.
    """

    def __init__(self, crawler: Crawler, uri: str, options: dict[str, Any]) -> None:
        self.uri = _target(uri)
        is_remote = "://" in self.uri
        is_ftp = uri.startswith(("ftp://", "ftps://"))
        self._appends_remotely = is_ftp and not options.get("overwrite", True)
        self.whole_job = not self._appends_remotely if is_remote else bool(options.get("overwrite"))
        self._crawler = crawler
        self._users_params = options.get("uri_params", crawler.settings["FEED_URI_PARAMS"])
        self._feeds = {uri: {**options, "uri_params": self._uri_params}}

    async def open(self, bookmark: Bookmark, delivery: Delivery) -> None:
        self._bookmark, self._delivery = bookmark, delivery
        is_for_all_workers = self.whole_job and delivery.is_shared
        is_late = bookmark.is_resumed or is_for_all_workers or self._appends_remotely
        self._is_live = is_stream(self.uri) or not is_late
        self._is_whole = bookmark.is_resumed and bookmark.progress.is_closed and not self.whole_job
        self.is_lacking = not self._is_live or (self.whole_job and delivery.has_others_rows)
        self._open_exporter()
        bookmark.owe_from(0, keep_earlier=bookmark.is_resumed)
        bookmark.progress.is_closed = False
        await bookmark.save()
        slot = self._exporter.slots[0]
        if slot.store_empty and isinstance(slot.storage, FileFeedStorage):
            # So that an unwritable one fails before the first request.
            if self._is_live:
                await self._before_write()
                slot.start_exporting()
                await self._after_write()
            elif self.whole_job:
                check_writable(slot.storage.path)

    async def write(self, records: Sequence[Record]) -> None:
        if self._is_live:
            await self._export(records)
        elif any(record.visit for record in records):
            self._is_whole = False

    async def complete(self, records: Sequence[Record]) -> None:
        if self.whole_job:
            is_own = self._delivery.is_own
            await self._export([each for each in records if not (self._is_live and is_own(each))])
        elif not self._is_whole:
            await self._export(list(filter(self._bookmark.owes, records)))

    async def close(self, *, complete: bool) -> None:
        """A feed that lacks rows does not take the place of one that may have them."""
        is_begun = self._is_live and "://" not in self.uri
        if is_begun or (complete and not self._is_whole):
            await self._before_write()
            await close_feeds(self._exporter, self._spider)
            await self._bookmark.after_write(is_whole=True)
        stats = self._crawler.stats.get_stats()
        if any(name.startswith("feedexport/failed_count") for name in stats):
            raise CrawlerError("a feed could not be stored; its rows are in the job")
        if complete:
            if self._appends_remotely:
                self._bookmark.progress.owed = {}
            await self._bookmark.close()

    def _open_exporter(self) -> None:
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

    def _uri_params(self, params: dict[str, Any], spider: Spider) -> dict[str, Any]:
        """Give the feed's files the same names in every run of the round."""
        began_at = datetime.fromtimestamp(self._bookmark.progress.began_at, UTC)
        batch_time = began_at + timedelta(microseconds=params["batch_id"])
        params["time"] = began_at.isoformat(timespec="seconds").replace(":", "-")
        params["batch_time"] = batch_time.isoformat(timespec="microseconds").replace(":", "-")
        return (self._users_params and load_object(self._users_params)(params, spider)) or params

    async def _export(self, records: Sequence[Record]) -> None:
        """As in Scrapy, an item that a format cannot hold is logged. It stays in the job."""
        for record in records:
            for item in items_of(record):
                slot = self._exporter.slots[0]
                await self._before_write(record)
                try:
                    self._exporter.item_scraped(item, self._spider)
                except OSError as error:
                    raise CrawlerError(f"cannot write a feed: {describe(error)}") from error
                except Exception:
                    log = self._spider.logger
                    log.exception("A feed cannot hold an item of %s", record.link.url)
                if slot is not self._exporter.slots[0]:  # Its batch is full.
                    await wait_for_closing_feeds(self._exporter)
                    await self._bookmark.after_write(is_whole=True)
        await self._after_write()

    async def _before_write(self, record: Record | None = None) -> None:
        """Prepare to write an item of that record, or else the start or end of a document."""
        storage = self._exporter.slots[0].storage
        if isinstance(storage, FileFeedStorage) and not self.whole_job:
            await self._bookmark.enter(storage.path)
            serial = record.visit.serial if record and record.visit else sys.maxsize
            await self._bookmark.before_write(serial if self._is_live else None)

    async def _after_write(self) -> None:
        if file := self._exporter.slots[0].file:
            (file.file if isinstance(file, PostProcessingManager) else file).flush()
        await self._bookmark.after_write()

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
