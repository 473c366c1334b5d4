"""Noting each item, as the pipelines leave it, in the draft of its request."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from scrapy.exceptions import DropItem

from crawlerproj.core.result import ScrapeResult, timestamp
from crawlerproj.engine.draft import START, current_draft, open_draft
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.pipeline_replay import pipeline_inputs
from crawlerproj.engine.stored_items import StoredItem, put_items, store_item
from crawlerproj.frontier.keys import digest
from crawlerproj.frontier.model import (
    NOT_LEASED,
    Lease,
    Link,
    Outcome,
    PipelineInput,
    Purpose,
    Visit,
)
from crawlerproj.job.committer import Committer
from crawlerproj.job.unstored import child_of


@dataclass
class ItemCollector:
    committer: Committer
    job: JobRun
    _start_items: int = 0

    async def collect(self, pipelines: Callable[[Any], Awaitable[Any]], item: Any) -> Any:
        """Return what the pipelines make of the item, and keep that for the job."""
        draft, place_in_start = open_draft(), None
        if current_draft.get() is START:  # Counted here, as pipelines may drop or reorder them.
            place_in_start = self._start_items = self._start_items + 1
        if draft and isinstance(item, ScrapeResult):
            draft.row = draft.row or item
            item.fetched_at = draft.replayed.fetched_at if draft.replayed else item.fetched_at
        inputs: list[PipelineInput] = []
        pipeline_inputs.set(inputs)
        try:
            processed = await pipelines(item)
            stored = store_item(processed, is_row=isinstance(item, ScrapeResult))
        except Exception as error:
            if inputs:
                inputs[-1] = (*inputs[-1][:2], True)
            if draft and isinstance(error, DropItem):
                draft.has_dropped_item = True
            elif draft:
                draft.note_error("a pipeline", error)
            raise
        finally:
            if draft:
                draft.pipeline_inputs += inputs
        if stored and draft and draft.is_open:
            # A list entry's repeats each get a copy of the first item.
            draft.items.insert(0 if item is draft.row else len(draft.items), stored)
        elif stored:
            self._submit_alone(stored, inputs, place_in_start)
        return processed

    def _submit_alone(
        self, item: StoredItem, inputs: list[PipelineInput], place_in_start: int | None
    ) -> None:
        """Store an item of no request. `start()` runs each time, so its are keyed by place,
        and need no replay.
        """
        key = digest(f"start item {place_in_start}" if place_in_start else secrets.token_hex())
        link = Link(key, "about:item", "", purpose=Purpose.REQUEST, request=child_of(None))
        run = self.job.roster.run
        visit = Visit(run, timestamp(), None, None, 0, change="new")
        put_items(visit, [item])
        visit.pipeline_inputs = [] if place_in_start else inputs or None
        previous = self.job.last_visit(link)
        stored = self.job.versions.after(previous, visit, run) if previous else visit
        self.committer.submit(Outcome(Lease(link, token=NOT_LEASED), stored))
