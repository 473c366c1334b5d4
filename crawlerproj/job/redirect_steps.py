"""Keeping the steps of a redirect up to date, when it is fetched again.

A step is a redirect's target that has a key of its own: each target of a list entry, and a crawl's
return to a page in its chain. Only its source leads to it, so only its source can say whether its
row is still wanted.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from crawlerproj.frontier.jobs import redirect_targets
from crawlerproj.frontier.model import Outcome, Record, State, Visit
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.scope.scopes import Scope


class RedirectSteps:
    def __init__(self, reader: JobReader, scope: Scope) -> None:
        self._reader = reader
        self._scope = scope

    def after(self, visit: Visit | None) -> Iterator[Record]:
        """Yield the steps that a visit led to, in order."""
        targets = redirect_targets(self._reader, visit)
        return takewhile(lambda target: self._scope.is_redirect_step(target.link), targets)

    def changes(self, revisited: Iterable[Outcome]) -> list[Record]:
        """Queue the steps that these lead to again, and take the rows of those that they left."""
        records = []
        for outcome in revisited:
            before, now = outcome.lease.previous, outcome.visit
            step = next(self.after(now), None)
            if now and step and step.visit and step.visit.run != now.run:
                records.append(queued(step))
            if before and before.next_key != (now.next_key if now else None):
                records += [_retired(old, old.visit) for old in self.after(before) if old.visit]
        return records


def queued(record: Record) -> Record:
    """The record, waiting again. It keeps its row until there is a new one."""
    return Record(replace(record.link, refusal=None), State.WAITING, record.visit)


def _retired(step: Record, visit: Visit) -> Record:
    return Record(step.link, State.DONE, replace(visit, rows=None, etag=None, last_modified=None))
