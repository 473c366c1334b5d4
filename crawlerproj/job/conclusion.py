"""Whether a run has done its job, and the state in which it leaves its round."""

from collections.abc import Mapping
from dataclasses import replace

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.output import printable
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import has_any_page
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import Round, RoundState
from crawlerproj.job.report import RunReport, Tally
from crawlerproj.job.revisits import Revisits
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.start import failed_start, start_error
from crawlerproj.job.stopper import OutageError, Stopper
from crawlerproj.politeness.dispatcher import AT_PAGE_LIMIT
from crawlerproj.steering.state import PAUSED


def failure_of_run(
    spec: JobSpec, reader: JobReader, set_aside: Mapping[str, str], tally: Tally
) -> CrawlerError | None:
    """Return why a run that ended in good order could not do what it was for, if that is so."""
    for host, why in set_aside.items():
        if spec.requires(host) and why not in (AT_PAGE_LIMIT, PAUSED):
            return OutageError(f"{why}, so {host} was set aside with its URLs still queued")
    error = None if spec.is_built_in else tally.sole_failure
    if error and not has_any_page(reader):
        return OutageError(f"every request failed: {error}")
    dead_end = failed_start(reader, spec)
    return start_error(dead_end) if dead_end else None


def round_after_run(
    report: RunReport, stopper: Stopper, revisits: Revisits, reader: JobReader
) -> Round:
    """Return the round as the run leaves it: failed, complete or unfinished."""
    at_limit = {host for host, why in report.set_aside.items() if why == AT_PAGE_LIMIT}
    # If all was tried and some of it worked, the next round must be free to begin.
    has_work_left = report.counts.get("waiting") or not report.counts.get("succeeded")
    is_outage = isinstance(stopper.error, OutageError)
    if stopper.error and (is_outage or has_work_left or not report.done):
        cause = printable(redact(describe(stopper.error)))
        return replace(report.round, state=RoundState.FAILED, failure=cause)
    reason = (stopper.reason or "").upper()
    limit = reason if reason.startswith("CLOSESPIDER_") else None
    ended = replace(report.round, limit="HOST_PAGE_LIMIT" if at_limit else limit)
    if report.done and not revisits.is_unfinished(reader, at_limit):
        return replace(ended, state=RoundState.COMPLETE)
    return ended
