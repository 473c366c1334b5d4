"""Keeping the item pipelines whole across runs: by their `checkpoint()`, or else by a replay."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from itertools import groupby, islice
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.pipelines.media import MediaPipeline
from scrapy.utils.defer import ensure_awaitable

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.engine.stored_items import items_of, pack_item, unpack_item
from crawlerproj.frontier.model import Record
from crawlerproj.job.stopper import Stopper

logger = logging.getLogger(__name__)

pipeline_inputs: ContextVar[list[str]] = ContextVar("pipeline_inputs")
"""Gathers an item on its way through the pipelines, for `Visit.pipeline_inputs`."""


class PipelineReplay:
    """A *stretch* is a row of neighbouring pipelines that need a replay.

    Each item is kept as it enters each stretch. So a replay passes over the other pipelines, and
    those after them still get what they got the first time.
    """

    def __init__(self, crawler: Crawler, stopper: Stopper) -> None:
        self._crawler, self._stopper = crawler, stopper
        self._stretches: dict[str, ItemPipelineManager] = {}
        self._with_checkpoint: list[Any] = []
        self._checkpointing = asyncio.Lock()
        self._error: CrawlerError | None = None

    def watch(self, pipelines: Sequence[Any]) -> Iterator[tuple[int, Callable[[Any], Any]]]:
        """Yield the steps that keep items, each with its place in the chain of `process_item`."""
        self._with_checkpoint = [each for each in pipelines if hasattr(each, "checkpoint")]
        chain, place = [each for each in pipelines if hasattr(each, "process_item")], 0
        for is_stretch, neighbours in groupby(chain, _needs_replay):
            members = list(neighbours)
            if is_stretch:
                number = str(len(self._stretches))
                self._stretches[number] = ItemPipelineManager(*members, crawler=self._crawler)
                yield place, partial(_keep, number)
            place += len(members) + is_stretch

    async def checkpoint(self) -> None:
        """Have the pipelines make their items durable. After a failure nothing may be stored."""
        async with self._checkpointing:
            for pipeline in self._with_checkpoint:
                try:
                    await ensure_awaitable(pipeline.checkpoint())
                except Exception as error:
                    name = type(pipeline).__name__
                    self._error = CrawlerError(f"{name}.checkpoint() raised {describe(error)}")
        if self._error:
            raise self._error

    async def close(self, close_pipelines: Callable[[], Awaitable[None]]) -> None:
        """Make the last checkpoint now, as the last commit comes after the pipelines' end."""
        with suppress(CrawlerError):  # That commit raises it.
            await self.checkpoint()
        self._with_checkpoint = []
        await close_pipelines()

    async def replay(self, records: Iterator[Record], at_a_time: int) -> None:
        """Give the stretches these records' items again, and undo what they count."""
        stats = self._crawler.stats
        while self._stretches and not self._stopper.reason:
            if not (some := list(islice(records, at_a_time))):
                return
            counted = dict(stats.get_stats())
            await asyncio.gather(*map(self._replay_record, some))
            stats.set_stats(counted)

    async def _replay_record(self, record: Record) -> None:
        for stretch, item in self._inputs(record):
            try:
                await stretch.process_item_async(item)
            except DropItem:
                pass
            except Exception:
                logger.exception("A pipeline failed on an earlier item of %s", record.link.url)

    def _inputs(self, record: Record) -> list[tuple[ItemPipelineManager, Any]]:
        """Return what each stretch got. If the project has changed since, the stored items do."""
        assert record.visit is not None
        if (inputs := record.visit.latest_attempt.pipeline_inputs) is not None:
            with suppress(KeyError, ImportError, AttributeError):
                pairs = (text.split(" ", 1) for text in inputs)
                return [(self._stretches[number], unpack_item(item)) for number, item in pairs]
        return [(each, item) for each in self._stretches.values() for item in items_of(record)]


def _needs_replay(pipeline: object) -> bool:
    """A media pipeline has stored an item's files by the time it lets the item go."""
    return not (hasattr(pipeline, "checkpoint") or isinstance(pipeline, MediaPipeline))


def _keep(stretch: str, item: Any) -> Any:
    with suppress(TypeError):  # It is no item, and cannot be pickled either.
        pipeline_inputs.get([]).append(f"{stretch} {pack_item(item)}")
    return item
