"""How a run goes: its counts for progress and metrics, and its report for the summary."""

from collections import Counter
from dataclasses import dataclass, field

from crawlerproj.core.failures import FailureKind
from crawlerproj.core.summary import Summary
from crawlerproj.frontier.model import Outcome, Record, State
from crawlerproj.frontier.rounds import Round


class Tally:
    def __init__(self) -> None:
        self.summary = Summary()
        self.finished = 0
        """Links that this run has stored, with a row or without."""
        self.passing_failures = 0
        """Those that another try might not meet."""
        self.shells = 0
        self.statuses: Counter[int] = Counter()
        self.changes: Counter[str] = Counter()
        self.sole_failure: str | None = None
        """Such a failure, as long as this run's requests have met nothing else."""
        self._has_had_an_answer = False

    def add_outcome(self, outcome: Outcome) -> None:
        self.finished += 1
        record = outcome.record
        if record.link.host and not self._has_had_an_answer:
            error = record.attempt.error if record.attempt and not record.attempt.rows else None
            self.sole_failure = error if error and _may_pass(error) else None
            self._has_had_an_answer = self.sole_failure is None
        if outcome.skip_reason is not None:
            self.summary.skips[outcome.skip_reason] += 1
        elif (attempt := record.attempt) and attempt.is_result and attempt.status is not None:
            self.statuses[attempt.status] += 1
        self.add_record(record, is_of_this_round=True)

    def add_record(self, record: Record, *, is_of_this_round: bool) -> None:
        """Count a stored record by its latest attempt."""
        if (visit := record.visit) is None:
            return
        if is_of_this_round and visit.change:
            self.changes["kept" if visit.failed_attempt else visit.change] += 1
        if visit.is_result and record.state is not State.REFUSED:
            self.shells += visit.is_shell
            attempt = visit.latest_attempt
            self.passing_failures += attempt.error is not None and _may_pass(attempt.error)
            for url in record.link.entries or (record.link.url,):
                self.summary.add(url, attempt.status, attempt.error, attempt.duration_ms)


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
    round: Round = field(default_factory=Round)
    was_complete: bool = False
    """Whether the round was complete before this run."""
    spared: int = 0
    """On a recrawl, the stale pages that a sitemap said need no fetch."""


def _may_pass(error: str) -> bool:
    return error.startswith((FailureKind.TIMEOUT, FailureKind.CONNECTION, "HTTP 5", "HTTP 429"))
