"""The item pipeline that produces the ScrapeResult JSON and CSV files."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.result import FIELDS
from crawlerproj.engine.wiring import run_of
from crawlerproj.job.delivery import Delivery, RowFile

FORMATS = {"RESULTS_JSON": "json", "RESULTS_CSV": "csv"}
"""The settings that name the files."""


class ResultsPipeline:
    """Writes each row to `RESULTS_JSON` and `RESULTS_CSV`, as the other pipelines have left it.

    A row is written when the job has stored it, and not when it passes here. So after a kill the
    files are well-formed, and the run that resumes the job leaves each row in them exactly once.
    """

    def __init__(self, delivery: Delivery, files: list[RowFile]) -> None:
        delivery.destinations += files

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        columns = FIELDS if run.spec.is_built_in else ()
        files = [
            RowFile(str(path), format, whole_job=True, columns=columns)
            for setting, format in FORMATS.items()
            if (path := crawler.settings[setting])
        ]
        if not (files or run.spec.is_built_in):
            raise NotConfigured
        return cls(run.delivery, files)

    def checkpoint(self) -> None:
        """Say that this pipeline needs no replay: its files are made from the job."""

    def process_item(self, item: Any) -> Any:
        """Pass the item on to the job. A pipeline that forgot to return it would lose its row."""
        if item is None:
            raise CrawlerError("process_item() returned None, not the item")
        return item
