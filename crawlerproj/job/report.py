"""How a run goes: its counts for progress and metrics, and its report for the summary."""

from collections import Counter
from dataclasses import dataclass, field

from crawlerproj.core.failures import FailureKind
from crawlerproj.core.summary import Summary
from crawlerproj.frontier.model import Outcome, Record, Visit

_GONE = frozenset({404, 410})


class Tally:
    def __init__(self) -> None:
        self.summary = Summary()
        self.finished = 0
        """Links that this run has stored, with a row or without."""
        self.passing_failures = 0
        """Those that another try might not meet."""
        self.statuses: Counter[int] = Counter()
        self.changes: Counter[str] = Counter()

    def add_outcome(self, outcome: Outcome) -> None:
        self.finished += 1
        visit = outcome.visit
        if outcome.skip_reason is not None:
            self.summary.skips[outcome.skip_reason] += 1
        elif visit and visit.change:
            self.add_rows(outcome.record)
            self.changes[visit.change] += 1
            if visit.status is not None:
                self.statuses[visit.status] += 1

    def add_rows(self, record: Record) -> None:
        visit = record.visit
        if visit and (visit.rows or visit.is_empty_result):
            self.passing_failures += visit.error is not None and _may_pass(visit.error)
            for url in record.link.entries or (record.link.url,):
                self.summary.add(url, visit.status, visit.error, visit.duration_ms)


@dataclass(slots=True)
class RunReport:
    job: str
    run: int
    tally: Tally
    feeds_use_stdout: bool
    seconds: float = 0.0
    reason: str = ""
    """Scrapy's close reason."""
    error: BaseException | None = None
    done: bool = False
    """Whether the job had nothing left for this run."""
    counts: dict[str, int] = field(default_factory=dict)
    """The whole job's, unless they could not be had."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Hosts whose URLs stay queued, each with the reason."""
    remarks: list[tuple[str, str]] = field(default_factory=list)
    spared: int | None = None
    """On a recrawl, the stale pages that a sitemap said need no fetch."""


def _may_pass(error: str) -> bool:
    return error.startswith((FailureKind.TIMEOUT, FailureKind.CONNECTION, "HTTP 5", "HTTP 429"))


def change_between(before: Visit | None, now: Visit) -> str:
    if before is None:
        return "new"
    if now.status in _GONE and before.status not in _GONE:
        return "gone"
    if now.status != before.status or now.location != before.location:
        return "changed"
    same = now.error is not None or now.content_hash == before.content_hash
    return "unchanged" if same else "changed"
