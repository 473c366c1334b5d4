"""`scrapy demo`: crawl the bundled sample site on loopback."""

import argparse
import os
from contextlib import closing, suppress
from urllib.parse import urlsplit

from crawlerproj.cli.base import one_line_errors
from crawlerproj.commands import crawl
from crawlerproj.core.errors import UsageError

_HELP = """Serve the bundled sample site on loopback, and crawl it with no delay.

Example:

  scrapy demo -O pages.jsonl
"""


class Command(crawl.Command):
    def syntax(self) -> str:
        return "[options]"

    def short_desc(self) -> str:
        return "Crawl the bundled sample site"

    def long_desc(self) -> str:
        return _HELP

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from crawlerproj.samplesite import SampleWeb, serve

        assert self.settings is not None
        # Above the project's settings, below the command line's.
        self.settings.setdict({"DOWNLOAD_DELAY": 0, "RETRY_BASE_DELAY": 0.05}, "spider")
        os.environ["no_proxy"] = "*"  # A proxy cannot reach this machine's loopback.
        with one_line_errors():
            if args:
                raise UsageError("demo takes no arguments: see --help")
            with serve(SampleWeb(fault_share=0.05), port=self._port()) as site:
                spider_args = {**opts.spargs, "start_url": site.start_urls[0]}
                self.run_spider(self._spiders()["site"], spider_args)

    def _port(self) -> int:
        """A resumed demo needs its site where it was. A new one takes any free port."""
        from crawlerproj.frontier.jobs import read_job

        assert self.settings is not None
        if job := self.settings["FRONTIER_URL"] or self.settings["JOBDIR"]:
            with suppress(UsageError), closing(read_job(str(job))) as reader:
                return urlsplit(reader.notes().get("start", "")).port or 0
        return 0
