"""A job's rounds. A round is one pass over the site, in as many runs as it takes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Any

from crawlerproj.frontier.model import Visit
from crawlerproj.frontier.protocol import JobReader

ROUND_NOTE = "round"


class RoundState(StrEnum):
    UNFINISHED = "unfinished"
    """It is running, or was stopped."""
    COMPLETE = "complete"
    FAILED = "failed"
    """Its last run could not do its job. The next carries on."""


@dataclass(frozen=True, slots=True)
class Round:
    number: int = 1
    first_run: int = 1
    began_at: str = ""
    stale_before: str = ""
    """It fetches again what was last tried before this time. Empty in a first round."""
    state: RoundState = RoundState.UNFINISHED
    failure: str | None = None
    """Why it has failed."""
    limit: str | None = None
    """The setting at whose limit its last run stopped."""
    is_offline: bool = False
    must_clear: bool = False
    """Whether it starts afresh, and the last round's records are yet to be set back."""
    keys_by_position: bool = False
    """Whether requests with `dont_filter` have the keys of formats 1 and 2."""

    def holds(self, visit: Visit | None) -> bool:
        """Say whether the latest attempt at a URL was made in this round."""
        return visit is not None and visit.run >= self.first_run

    def to_notes(self) -> dict[str, str]:
        return {ROUND_NOTE: json.dumps(asdict(self))}


def round_of(reader: JobReader) -> Round:
    """Return the job's latest round."""
    notes = reader.notes()
    if noted := noted_round(notes):
        return noted
    return replace(_round_of_older_format(reader, notes), keys_by_position=bool(reader.counts()))


def noted_round(notes: Mapping[str, str]) -> Round | None:
    if ROUND_NOTE not in notes:
        return None
    stored: dict[str, Any] = json.loads(notes[ROUND_NOTE])
    return Round(state=RoundState(stored.pop("state")), **stored)


def _round_of_older_format(reader: JobReader, notes: dict[str, str]) -> Round:
    """Formats 1 and 2 noted only the cut-off of an unfinished recrawl, and changes by run."""
    # A run of this version notes its round only after it has counted itself.
    last_run = int(notes.get("requeued", notes.get("run", "1")).partition(" ")[0])
    if cutoff := notes.get("recrawl_before"):
        visits = (record.visit for record in reader.records())
        runs = (visit.run for visit in visits if visit and visit.fetched_at >= cutoff)
        return Round(2, min(runs, default=last_run), cutoff, cutoff)
    counts = reader.counts()
    if counts.get("waiting") or not counts:
        return Round()
    return Round(first_run=last_run, state=RoundState.COMPLETE)
