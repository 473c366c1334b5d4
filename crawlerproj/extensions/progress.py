"""Live progress, unless logging is off."""

from contextlib import ExitStack

from crawlerproj.core.progress import ProgressDisplay
from crawlerproj.extensions.base import CrawlExtension
from crawlerproj.run.gauge import Gauge


class ShowProgress(CrawlExtension):
    def started(self) -> None:
        self._display = ExitStack()
        if self.crawler.settings.getbool("LOG_ENABLED"):
            self._display.enter_context(ProgressDisplay(Gauge(self.crawl).read))

    def ended(self) -> None:
        self._display.close()
