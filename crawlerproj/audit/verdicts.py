"""What a record means to someone who looks after the site."""

from dataclasses import replace
from enum import StrEnum

from crawlerproj.core.failures import FailureKind, kind_of
from crawlerproj.frontier.model import Purpose, Record, State
from crawlerproj.frontier.rounds import Round

NOT_IN_ROUND = "not fetched in this round"
TURNED_AWAY = (401, 403, 429, 999)
# By text, not status: a URL whose robots.txt was answered this way has the text alone.
_TURNED_AWAY_ERRORS = tuple(f"{FailureKind.HTTP} {status}" for status in TURNED_AWAY)
_SKIPS_THAT_FORBID_A_LOOK = ("disallowed by robots.txt", "on a private address")
_BROKEN_KINDS = frozenset(
    {
        FailureKind.HTTP,
        FailureKind.TIMEOUT,
        FailureKind.CONNECTION,
        FailureKind.INVALID_URL,
        FailureKind.REDIRECT_LOOP,
        FailureKind.BAD_REDIRECT,
    }
)


class Verdict(StrEnum):
    WORKING = "working"
    REDIRECT = "redirect"
    BROKEN = "broken"
    UNSURE = "unsure"
    """The crawler was turned away, or could not read it. A person may well get the page."""
    SKIPPED = "skipped"
    WAITING = "waiting"


CHECKED = (Verdict.WORKING, Verdict.REDIRECT, Verdict.BROKEN, Verdict.UNSURE)


def as_attempted(record: Record, current: Round) -> Record:
    """Return the record with this round's attempt, if it has one, and with no earlier visit."""
    attempt = record.attempt
    if attempt is None or current.holds(record.visit):
        return replace(record, visit=attempt)
    if record.state is State.WAITING:
        return replace(record, visit=None)
    if attempt.fetched_at < current.stale_before:
        return replace(record, visit=None, skip_reason=record.skip_reason or NOT_IN_ROUND)
    return replace(record, visit=attempt)


def verdict_of(record: Record) -> Verdict:
    """Judge a URL by its visit, even if its row was dropped."""
    if record.skip_reason in _SKIPS_THAT_FORBID_A_LOOK:
        return Verdict.UNSURE
    if record.visit is None:
        return Verdict.WAITING if record.skip_reason is None else Verdict.SKIPPED
    error = record.visit.error
    if error is None:
        return Verdict.REDIRECT if record.visit.location else Verdict.WORKING
    if error.startswith(_TURNED_AWAY_ERRORS) or error.endswith("(challenge page)"):
        return Verdict.UNSURE
    kind = kind_of(error)
    # Someone else's failing robots.txt forbids a look, and says nothing about the link.
    is_theirs = record.link.purpose in (Purpose.ASSET, Purpose.OUTSIDE)
    if is_theirs and kind is FailureKind.HTTP and error.endswith("(robots.txt)"):
        return Verdict.UNSURE
    return Verdict.BROKEN if kind in _BROKEN_KINDS else Verdict.UNSURE
