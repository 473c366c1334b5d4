"""Telling the user, and the job, which command carries a run on."""

import logging
import sys
from dataclasses import replace
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.urls import redact
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.jobs import is_shared
from crawlerproj.job.invocation import Invocation, job_command
from crawlerproj.signals import job_opened

logger = logging.getLogger(__name__)


class AnnounceResumeCommand:
    def __init__(self, crawler: Crawler, run: Run) -> None:
        self.command: str | None = None
        """The `resume` command, or None if that cannot repeat what started this run."""
        self._crawler = crawler
        self._frontier = run.frontier
        self._stopper = run.stopper
        crawler.signals.connect(self._announce, job_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if (run := run_of(crawler)).is_trial:
            raise NotConfigured
        return cls(crawler, run)

    async def _announce(self, job: str) -> None:
        crawler = self._crawler
        if (invocation := Invocation.current()) is None or not invocation.can_be_resumed:
            logger.info("The job is at %s", redact(job))
            return
        if not is_shared(job) and not crawler.settings["JOBDIR"]:
            invocation = replace(invocation, words=[*invocation.words, "-s", f"JOBDIR={job}"])
        self.command = job_command("resume", job)
        try:
            await self._frontier.set_notes(invocation.to_notes())
        except Exception as error:
            self._stopper.fail(error)
        print(f"If this run is stopped, resume it with: {self.command}", file=sys.stderr)
