"""The summary at the end of a run. It covers the whole job, or this worker of a shared one."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.summary import summary_line
from crawlerproj.engine.offline import MISSING
from crawlerproj.engine.wiring import run_of
from crawlerproj.extensions.resume_command import AnnounceResumeCommand
from crawlerproj.frontier.jobs import is_shared
from crawlerproj.frontier.model import KEPT
from crawlerproj.job.report import RunReport
from crawlerproj.scope import limits
from crawlerproj.signals import run_ended

logger = logging.getLogger(__name__)

_HOSTS_NAMED = 10
_NOTHING_FETCHED = (
    "Nothing was fetched: the job's round of {:.16} UTC is complete. "
    "To begin another now, give --again (-s RECRAWL_AFTER=0)."
)
_LIMITS = {
    limits.TOO_DEEP: "DEPTH_LIMIT",
    limits.TOO_LONG: "URLLENGTH_LIMIT",
    limits.REPEATING: "SEGMENT_REPEAT_LIMIT",
}


class LogSummary:
    """For a spider of the user's own, whose standard output is not ours to write to."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if run_of(crawler).is_trial:
            raise NotConfigured
        extension = cls(crawler)
        crawler.signals.connect(extension.show, run_ended)
        crawler.signals.connect(extension.explain_idle_run, run_ended)
        return extension

    def show(self, report: RunReport) -> None:
        logger.log(logging.WARNING if report.set_aside else logging.INFO, "%s", self.text(report))

    def explain_idle_run(self, report: RunReport) -> None:
        """Print it, as a cron line that lacks --again must not go unnoticed at any log level."""
        if report.was_complete and not report.tally.finished and report.error is None:
            with suppress(OSError):
                print(_NOTHING_FETCHED.format(report.round.began_at), file=sys.stderr)

    def text(self, report: RunReport) -> str:
        if missing := self._crawler.stats.get_value(MISSING):
            report = replace(report, remarks=[*report.remarks, ("Not archived", str(missing))])
        if not (failures := report.tally.passing_failures):
            return _summary(report)
        announcer = self._crawler.get_extension(AnnounceResumeCommand)
        command = (announcer and announcer.command) or "run the job again with"
        lines = [
            summary_line("Worth a retry", f"{failures} (timeouts, lost connections, 429 and 5xx)"),
            summary_line("To try again", f"{command} -s RETRY_FAILED=1"),
        ]
        return "\n".join([_summary(report), *lines])


class PrintSummary(LogSummary):
    def show(self, report: RunReport) -> None:
        with suppress(OSError):
            out = sys.stderr if report.feeds_use_stdout else sys.stdout
            print(self.text(report), file=out, flush=True)


def _summary(report: RunReport) -> str:
    summary = report.tally.summary
    skips = Counter(
        {
            label.removeprefix("skipped:"): count
            for label, count in report.counts.items()
            if label.startswith("skipped:")
        }
    )
    if report.counts and not is_shared(report.job):
        summary.skips = skips
    complete = report.error is None and (report.done or report.reason != "shutdown")
    lines = [summary.render(report.seconds, complete=complete)]
    return "\n".join(lines + [summary_line(label, text) for label, text in _remarks(report, skips)])


def _remarks(report: RunReport, skips: Counter[str]) -> Iterator[tuple[str, object]]:
    if report.round.number > 1:
        kinds = ("new", "changed", "unchanged", "gone")
        yield "Recrawl", ", ".join(f"{report.tally.changes[kind]} {kind}" for kind in kinds)
    if report.spared:
        yield "Not asked", f"{report.spared} (changefreq=never)"
    if kept := sum(count for label, count in report.counts.items() if label.endswith(KEPT)):
        yield "Kept", f"{kept} (the earlier version of a page that failed)"
    waiting = report.counts.get("waiting", 0)
    cuts = [setting for reason, setting in _LIMITS.items() if skips[reason]]
    if waiting and report.reason.startswith("closespider_"):
        cuts.append(report.reason.upper())
    if cuts:
        yield "Cut short by", ", ".join(cuts)
    set_aside = list(report.set_aside.items())
    for host, reason in set_aside[:_HOSTS_NAMED]:
        yield "Set aside", f"{host} ({reason})"
    if len(set_aside) > _HOSTS_NAMED:
        yield "Set aside", f"{len(set_aside) - _HOSTS_NAMED} more hosts (see the status command)"
    if waiting:
        yield "Still queued", waiting
    if is_shared(report.job) and report.counts:
        pages = sum(n for label, n in report.counts.items() if label.startswith(("succ", "fail")))
        yield "All workers", f"{pages} URLs fetched, {skips.total()} skipped"
    if shells := report.tally.shells:
        yield "Almost empty", f"{shells} (pages of little but scripts: try --render)"
    yield from report.remarks
