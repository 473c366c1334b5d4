"""What a new run queues again: stale pages, failures, and skips whose reason may be gone."""

import asyncio
import json
import logging
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from crawlerproj.core.errors import UsageError
from crawlerproj.core.result import timestamp
from crawlerproj.frontier.jobs import has_any_page
from crawlerproj.frontier.model import Record, State
from crawlerproj.frontier.protocol import Frontier, JobReader
from crawlerproj.frontier.rounds import Round, RoundState, round_of
from crawlerproj.job import fresh_rounds
from crawlerproj.job.redirect_steps import RedirectSteps, queued
from crawlerproj.job.round_arguments import RoundArguments
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.start import failed_start
from crawlerproj.job.unstored import NOT_STORED, UNSTORED_NOTE, made_again, siblings_of_the_lost
from crawlerproj.seeds.sitemap import NEVER_CHANGES_SECONDS

logger = logging.getLogger(__name__)

_BATCH = 2000
RULES_NOTE = "rules"
_WORKER_RULES = "rules of a worker: "
"""Rules follow this in the name of a note, which holds the last run that had them."""
EXTRAS_NOTE = "extras"
_REQUEUED_NOTE = "requeued"
"""The number of the last run that queued its changes, then the settings that asked for them."""


class Revisits:
    def __init__(
        self,
        spec: JobSpec,
        notes: dict[str, str],
        steps: RedirectSteps,
        run: int,
        *,
        switches: list[bool],
        recrawl_after: float | None,
        retry_failed: bool,
        offline: bool,
        arguments: RoundArguments,
    ) -> None:
        """Skips stay as they are while the scope's rules and the `switches` do."""
        self._offline = offline
        self._run = str(run)
        self._spec = spec
        self._scope = spec.scope
        self._has_unstored = UNSTORED_NOTE in notes
        self._steps = steps
        self._arguments = arguments
        self._retry_failed = retry_failed
        self._rules = json.dumps([*spec.scope.rules, *switches, *["offline"] * offline])
        self._rules_changed = any(rules != self._rules for rules in _rules_in_force(notes))
        self._extras = " ".join(sorted({*spec.extras, *notes.get(EXTRAS_NOTE, "").split()}))
        self._has_new_extras = self._extras != notes.get(EXTRAS_NOTE, "")
        self._recrawl_after = recrawl_after
        self._stale_before = ""
        wishes = {"RECRAWL_AFTER": recrawl_after is not None, "RETRY_FAILED": retry_failed}
        self._settings = [name for name, wished in wishes.items() if wished]
        self._never_changing: set[bytes] = set()
        self.was_complete = False
        """Whether this run found its round complete, and began no other."""
        self.spared = 0
        """Stale pages that are not fetched, because a sitemap says that they never change."""

    async def note_rules(self, frontier: Frontier) -> None:
        """For every worker, since each skips URLs by its own rules."""
        await frontier.set_notes({_WORKER_RULES + self._rules: self._run})

    async def queue(self, frontier: Frontier, reader: JobReader, *, is_outdated: bool) -> None:
        """Begin a round or carry on with one, for the worker that begins a run.

        A round that `is_outdated` counts as over, even if it is unfinished.
        """
        self._round = current = self._round_after(round_of(reader), is_outdated=is_outdated)
        self.was_complete = current.state is RoundState.COMPLETE
        if current.state is RoundState.FAILED and not self._spec.is_built_in:
            self._retry_failed |= not has_any_page(reader)
        self._stale_before = "" if current.state is RoundState.COMPLETE else current.stale_before
        # First, so that a kill in the midst of queueing leaves a round that is carried on.
        current = replace(current, state=RoundState.UNFINISHED, failure=None, limit=None)
        current = replace(current, stale_before=self._stale_before)
        await frontier.set_notes(current.to_notes() | self._arguments.notes)
        changes = self._changes(reader) if self._run != "1" else iter(())
        if current.must_clear:
            await fresh_rounds.clear(frontier, reader, prunes=not current.is_offline)
            await frontier.set_notes(replace(current, must_clear=False).to_notes())
            changes = iter(())
        while batch := list(islice(changes, _BATCH)):
            await frontier.rewrite([record for record in batch if record is not None])
            await asyncio.sleep(0)  # A signal, or a lease's renewal, may be waiting.
        heeded = " ".join([self._run, *self._settings])
        await frontier.set_notes(
            {
                RULES_NOTE: self._rules,
                EXTRAS_NOTE: self._extras,
                _REQUEUED_NOTE: heeded,
            }
        )

    def is_queued(self, notes: dict[str, str]) -> bool:
        """Say whether some worker has queued this run's changes."""
        return notes.get(_REQUEUED_NOTE, "").partition(" ")[0] == self._run

    def _round_after(self, last: Round, *, is_outdated: bool) -> Round:
        """Return the round that this run works on: the last one, or the next."""
        age, now, is_fresh = self._recrawl_after, timestamp(), not self._spec.is_built_in
        # A folder may have been built anew since a run that stopped.
        is_outdated |= bool(self._scope.build and self._scope.build.folder) and self._run != "1"
        is_over = last.state is RoundState.COMPLETE or is_outdated
        same = replace(last, began_at=last.began_at or now, is_offline=self._offline)
        following = Round(last.number + 1, int(self._run), now, must_clear=is_fresh)
        if self._offline:
            return same if last.is_offline and not is_over else _as_offline(following, last)
        if last.is_offline and not is_over and age != 0:
            raise UsageError(
                "the job's offline round is unfinished: finish it with --offline, or crawl with "
                "--again"
            )
        if age is None or not (is_over or last.is_offline):
            return same
        stale_before = timestamp(max(0.0, time.time() - age))
        if is_fresh:
            return following if last.began_at <= stale_before else same
        return replace(following, stale_before=stale_before)

    def warn_if_unheeded(self, notes: dict[str, str]) -> None:
        """Name what this worker asked for, but the one that began the run did not queue."""
        run, *heeded = notes.get(_REQUEUED_NOTE, "").split(" ")
        missed = [name for name in self._settings if run != self._run or name not in heeded]
        if notes.get(RULES_NOTE, self._rules) != self._rules:
            missed.append("the changed limits or filters")
        if missed:
            logger.warning(
                "This worker joined a run that had begun, so nothing was queued again for %s. "
                "Run the command again once all workers have ended.",
                " or ".join(missed),
            )

    def _changes(self, reader: JobReader) -> Iterator[Record | None]:
        """The records to rewrite, and `None` for each that stays, so a search takes breaks."""
        dead_end = failed_start(reader, self._spec)
        for record in dead_end:
            if not (record.link.refusal or self._scope.is_redirect_step(record.link)):
                yield queued(record)
        if self._stale_before:
            for record in reader.records(State.DONE):
                self._read_sitemap_hints(record)
                yield None
        states = (
            [State.DONE] if self._stale_before or self._retry_failed or self._has_new_extras else []
        )
        # Whatever forbade the start URL may have forbidden others.
        if states or self._rules_changed or dead_end:
            states.append(State.SKIPPED)
        if self._rules_changed or self._has_unstored:
            states.append(State.REFUSED)
        if self._has_unstored:
            yield from siblings_of_the_lost(reader)
        for record in reader.records(*states) if states else ():
            if record.skip_reason == NOT_STORED:
                yield from made_again(reader, record)
            elif (record.skip_reason or "").startswith(fresh_rounds.NOT_REACHED):
                yield None
            elif record.state is State.REFUSED:
                yield self._reconsider(record)
            elif self._has_new_extras and record.visit and record.visit.status == 200:
                # A 304 would not show what else the page names.
                visit = replace(record.visit, etag=None, last_modified=None)
                yield from made_again(reader, replace(record, visit=visit))
            elif self._is_due(record):
                yield from made_again(reader, record)
            else:
                yield None

    def is_unfinished(self, reader: JobReader, hosts_at_limit: Collection[str]) -> bool:
        """Whether a limit kept this recrawl from stale pages, which the next run must take."""
        if not (self._stale_before and hosts_at_limit):
            return False
        waiting = reader.records(State.WAITING)
        return any(record.visit and record.link.host in hosts_at_limit for record in waiting)

    def _read_sitemap_hints(self, record: Record) -> None:
        if record.visit and record.visit.never_changing and not self._spec.is_audit:
            self._never_changing.update(map(self._scope.key, record.visit.never_changing))

    def _is_due(self, record: Record) -> bool:
        link, visit = record.link, record.attempt
        if self._scope.refusal(link):
            return False
        if self._offline:
            is_archived = record.visit is not None and record.visit.capture is not None
            is_done = self._round.holds(record.visit) or self._scope.is_redirect_step(link)
            return is_archived and not is_done
        if visit is None:
            return True
        if self._scope.is_redirect_step(link):
            # A stale step is queued by its source, which is older still.
            return self._is_to_retry(record) and visit.fetched_at >= self._stale_before
        if any(step.state is State.WAITING for step in self._steps.after(record.visit)):
            return False  # Its last fetch has not ended yet.
        return self._is_stale(record) or self._is_to_retry(record)

    def _is_to_retry(self, record: Record) -> bool:
        link, visit = record.link, record.attempt
        if not self._retry_failed or visit is None or visit.error is None:
            return False
        return bool(link.host) and (visit.is_result or link.is_sitemap)

    def _is_stale(self, record: Record) -> bool:
        visit = record.attempt
        assert visit is not None
        if visit.fetched_at >= self._stale_before:
            return False
        recent = visit.fetched_at > timestamp(time.time() - NEVER_CHANGES_SECONDS)
        if recent and visit.error is None and record.link.key in self._never_changing:
            self.spared += 1
            return False
        return True

    def _reconsider(self, record: Record) -> Record | None:
        link = record.link
        refusal = self._scope.refusal(link)
        if refusal is None:
            return queued(record)
        if refusal == record.skip_reason:
            return None
        return Record(replace(link, refusal=refusal), State.REFUSED, None, refusal)


def _as_offline(following: Round, last: Round) -> Round:
    """Return a round on the archive, whose pages are as old as the last round's."""
    return replace(
        following,
        began_at=last.began_at,
        stale_before="" if following.must_clear else following.began_at,
        is_offline=True,
        keys_by_position=last.keys_by_position,
    )


def _rules_in_force(notes: dict[str, str]) -> Iterator[str]:
    """Those of each worker since the skips were last looked at."""
    if RULES_NOTE in notes:
        yield notes[RULES_NOTE]
    since = int(notes.get(_REQUEUED_NOTE, "0").partition(" ")[0])
    for name, run in notes.items():
        if name.startswith(_WORKER_RULES) and int(run) >= since:
            yield name.removeprefix(_WORKER_RULES)
