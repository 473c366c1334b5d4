"""Keeping the item pipelines whole across runs: by their `checkpoint()`, or else by a replay."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager
from scrapy.pipelines.media import MediaPipeline
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.python import global_object_name

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.engine.stored_items import items_of, pack_item, unpack_item
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import PipelineInput, Record
from crawlerproj.job.stopper import Stopper

logger = logging.getLogger(__name__)

pipeline_inputs: ContextVar[list[PipelineInput]] = ContextVar("pipeline_inputs")
"""Gathers one item's shapes on its way through the pipelines."""

_RECORDS_AT_A_TIME = 100
_DROPPED_BYTES_IN_MEMORY = 1024 * 1024


class PipelineReplay:
    """Each item is kept as it enters each pipeline that needs a replay.

    So each gets again just what it got before, whatever those ahead of it would do this time.
    """

    def __init__(self, crawler: Crawler, stopper: Stopper) -> None:
        self._crawler, self._stopper = crawler, stopper
        self._replayed: dict[str, ItemPipelineManager] = {}
        self._dropped = SpooledTemporaryFile(_DROPPED_BYTES_IN_MEMORY, "w+", encoding="utf-8")  # noqa: SIM115
        self._with_checkpoint: list[Any] = []
        self._checkpointing = asyncio.Lock()
        self._error: CrawlerError | None = None

    def watch(self, pipelines: Sequence[Any]) -> Iterator[tuple[int, Callable[[Any], Any]]]:
        """Yield the steps that keep items, each with its place in the chain of `process_item`."""
        self._with_checkpoint = [each for each in pipelines if _has_checkpoint(each)]
        chain = [each for each in pipelines if hasattr(each, "process_item")]
        for place, pipeline in enumerate(chain):
            # A media pipeline has stored an item's files by the time it lets the item go.
            if not (_has_checkpoint(pipeline) or isinstance(pipeline, MediaPipeline)):
                name = digest(global_object_name(type(pipeline))).hex()[:6]
                yield place + len(self._replayed), _keeper(name)
                self._replayed[name] = ItemPipelineManager(pipeline, crawler=self._crawler)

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

    async def replay(self, records: Iterator[Record]) -> None:
        """Give the pipelines these records' items again, and undo what they count."""
        stats = self._crawler.stats
        while self._replayed and not self._stopper.reason:
            if not (some := list(islice(records, _RECORDS_AT_A_TIME))):
                return
            counted = dict(stats.get_stats())
            await asyncio.gather(*map(self._replay_record, some))
            stats.set_stats(counted)

    async def close(self, close_pipelines: Callable[[], Awaitable[None]]) -> None:
        """End the replay, and make the last checkpoint: the last commit comes too late for it."""
        counted = dict(self._crawler.stats.get_stats())
        with self._dropped:
            self._dropped.seek(0)
            for line in self._dropped:
                await self._give(*line.split(" ", 1))
                self._crawler.stats.set_stats(dict(counted))
        with suppress(CrawlerError):  # That commit raises it.
            await self.checkpoint()
        self._with_checkpoint = []
        await close_pipelines()

    async def _replay_record(self, record: Record) -> None:
        """What a pipeline dropped waits for the end of the run. It may be the twin of an item
        that was never stored, which a filter of duplicates would then drop as well.
        """
        text = ""
        for name, packed, was_dropped in self._inputs(record):
            text = packed or text
            if name in self._replayed and was_dropped:
                self._dropped.write(f"{name} {text}\n")
            elif name in self._replayed:
                await self._give(name, text)

    def _inputs(self, record: Record) -> list[PipelineInput]:
        """A pipeline that is newer than the record gets its items as they are stored."""
        assert record.visit is not None
        inputs = record.visit.pipeline_inputs
        if inputs == [] or record.visit.failed_attempt:
            return record.visit.latest_attempt.pipeline_inputs or []
        inputs = inputs or []
        known = {name for name, _, _ in inputs}
        newer = [name for name in self._replayed if name not in known]
        return inputs + [(name, pack_item(i), False) for name in newer for i in items_of(record)]

    async def _give(self, name: str, text: str) -> None:
        try:
            await self._replayed[name].process_item_async(unpack_item(text))
        except DropItem:
            pass
        except Exception:
            logger.exception("A pipeline failed on an item of an earlier run")


def _has_checkpoint(pipeline: object) -> bool:
    """An attribute of that name that holds a position, say, is none."""
    return callable(getattr(pipeline, "checkpoint", None))


def _keeper(name: str) -> Callable[[Any], Any]:
    def keep(item: Any) -> Any:
        inputs = pipeline_inputs.get([])
        with suppress(TypeError):  # It is no item, and cannot be pickled either.
            text = pack_item(item)
            last = next((packed for _, packed, _ in reversed(inputs) if packed), "")
            inputs.append((name, "" if text == last else text, False))
        return item

    return keep
