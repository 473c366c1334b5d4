"""Taking a built-in spider's batches of links out of its output, before others see them."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.items import Links, ScrapeResult


class SeedsMiddleware:
    def __init__(self, run: Run) -> None:
        self._committer, self._follows = run.committer, not run.is_trial

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            if not isinstance(output, Links):
                yield output
            elif self._follows:
                await self._committer.add_seeds(
                    output.links, output.notes, output.count_left, in_parts=output.in_parts
                )


class LinksMiddleware(BaseSpiderMiddleware):
    """Without other spider middlewares it is left out, and the path takes the links."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._follows = not run_of(crawler).is_trial

    def get_processed_item(self, item: Any, response: Response | None) -> Any:
        draft = open_draft()
        if isinstance(item, Links):
            if draft and self._follows:
                draft.batches.append(item)
            return None
        if draft and isinstance(item, ScrapeResult):
            draft.row = draft.row or item  # Even if a middleware drops it.
        return item
