"""Live progress, unless logging is off."""

from contextlib import ExitStack
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.progress import ProgressDisplay
from crawlerproj.engine.wiring import run_of
from crawlerproj.job.progress import ProgressReader
from crawlerproj.signals import run_ended


class ShowProgress:
    def __init__(self, crawler: Crawler, reader: ProgressReader) -> None:
        self._reader = reader
        self._display = ExitStack()
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._end, run_ended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if run.is_trial or not crawler.settings.getbool("LOG_ENABLED"):
            raise NotConfigured
        return cls(crawler, ProgressReader(run.frontier, run.dispatcher, run.tally))

    def _start(self) -> None:
        self._display.enter_context(ProgressDisplay(self._reader.read))

    def _end(self) -> None:
        self._display.close()
