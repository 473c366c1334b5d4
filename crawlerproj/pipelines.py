"""From a spider's item to a stored row."""

from dataclasses import make_dataclass
from functools import lru_cache
from typing import Any

from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.result import FIELDS, ScrapeResult
from crawlerproj.items import PageItem
from crawlerproj.run.crawl import Crawl

DROPPED = "dropped by a pipeline"


class ResultPipeline:
    """Produces the `ScrapeResult` that later pipelines see, with a subclass's fields on it."""

    def process_item(self, item: PageItem) -> ScrapeResult:
        if not item.extra_fields:
            return item.result
        return _result_class(tuple(item.extra_fields))(**vars(item.result), **item.extra_fields)


class CommittingProcessor(ItemPipelineManager):
    """Runs the pipelines, then sends what they return to the job, the feeds and `RESULTS_*`.

    A dropped item finishes its URL as a skip. Any other exception ends the run and leaves the URL
    queued, so that it passes the pipeline once that is mended.
    """

    async def process_item_async(self, item: Any) -> Any:
        assert self.crawler is not None
        crawl = Crawl.of(self.crawler)
        if not isinstance(item, PageItem):
            crawl.fail(CrawlerError("a spider gives one item a URL: add fields with extract()"))
            raise DropItem("not a page's item", log_level="DEBUG")
        try:
            processed = await super().process_item_async(item)
            row = _as_row(processed)
            crawl.recorder.row(item.fetch, item.result, row, item.follow)
        except DropItem as drop:
            drop.log_level = drop.log_level or "DEBUG"
            crawl.recorder.dropped(item.fetch, item.result, DROPPED, item.follow)
            raise
        except Exception as error:
            cause = f"a pipeline failed on {item.result.url}: {describe(error)}"
            crawl.fail(CrawlerError(cause), error)
            raise DropItem(cause, log_level="DEBUG") from error
        return processed


def _as_row(item: Any) -> dict[str, Any]:
    """The eight fields first, then the others."""
    if type(item) is ScrapeResult:
        return vars(item)
    if item is None:
        raise CrawlerError("process_item() returned None, not the item")
    fields = vars(item) if isinstance(item, ScrapeResult) else ItemAdapter(item).asdict()
    return {**dict.fromkeys(FIELDS), **fields}


@lru_cache(maxsize=256)
def _result_class(extra_fields: tuple[str, ...]) -> type[ScrapeResult]:
    return make_dataclass("ScrapeResult", extra_fields, bases=(ScrapeResult,))
