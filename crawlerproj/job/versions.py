"""What a job keeps of a URL that it has fetched again: its last good version, and the change."""

import json
from dataclasses import dataclass, replace

from crawlerproj.core.result import FIELDS, NOT_COMPARED, timestamp
from crawlerproj.frontier.model import Visit
from crawlerproj.frontier.rounds import Round


@dataclass(frozen=True)
class Versions:
    """Invariant: a failure that says nothing about a page never replaces its good version, and
    `change` compares with the version at the round's start, however often the round tries.
    """

    round: Round
    is_list: bool
    """A list's rows are there to report the latest attempt."""
    compares_pages: bool
    """Whether a page can change while its items stay the same, as a built-in spider's can."""

    def after(self, previous: Visit, attempt: Visit | None, run: int) -> Visit | None:
        """Return what to store for a URL that was tried before. A skip has no `attempt`."""
        if attempt is None:
            skipped = self.after(previous, Visit(run, timestamp(), None, None, 0), run)
            return skipped if skipped and skipped.change else None
        good = previous.good_version if attempt.says_nothing else None
        if good and attempt.rows and not (good.rows or self.compares_pages):
            good = None  # It has no item to save, and an errback's would be lost.
        if good is None:
            visit = attempt
        elif self.is_list:
            visit = replace(attempt, earlier_good=_bare(good))
        else:
            visit = replace(good, run=attempt.run, failed_attempt=attempt)
        start = previous
        if self.round.holds(previous) and (previous.before or previous.change != "unchanged"):
            if previous.before is None:  # It is new, or an older format did not keep the other.
                change = (previous.change or "new") if visit.is_result else None
                return replace(visit, change=change, before=None)
            start = previous.before
        change = self._change(start, visit)
        if change == "unchanged":
            first_seen_at = start.first_seen_at or start.fetched_at
            # An export reads more of a response than is compared here, such as its opt-outs.
            before = _bare(start) if start.capture and _sent(start) != _sent(visit) else None
            return replace(visit, change=change, before=before, first_seen_at=first_seen_at)
        return replace(
            visit, change=change, before=_bare(start) if change or start.capture else None
        )

    def _change(self, before: Visit, now: Visit) -> str | None:
        was_there = before.is_result and not before.is_gone
        if not now.is_result:
            is_on_its_way = self.is_list and now.next_key  # The row comes with the redirect's end.
            return "gone" if was_there and not is_on_its_way else None
        if not before.is_result:
            return "new"
        if now.is_gone:
            return "gone" if was_there else "unchanged"
        if not was_there:
            return "new"
        return "unchanged" if self._is_same(before, now) else "changed"

    def _is_same(self, before: Visit, now: Visit) -> bool:
        if (now.status, now.location, now.error) != (before.status, before.location, before.error):
            return False
        if now.error or (now.rows and not self.compares_pages):
            return bool(now.error) or now.rows == before.rows
        is_same_page = now.digest is not None and now.digest == before.digest
        if not (now.location or is_same_page or now.content_hash == before.content_hash):
            return False
        return now.opt_out_headers == before.opt_out_headers and _items(now) == _items(before)


def _sent(visit: Visit) -> object:
    return visit.content_hash, visit.opt_out_headers


def _bare(visit: Visit) -> Visit:
    """Return a version without the others that it holds, so that they do not pile up."""
    visit = replace(visit, pipeline_inputs=None)
    return replace(visit, before=None, failed_attempt=None, earlier_good=None, change=None)


def _items(visit: Visit) -> list[object]:
    items = [json.loads(line) for line in visit.rows.split("\n")] if visit.rows else []
    for row in (item for item in items if item.keys() >= set(FIELDS)):
        for name in NOT_COMPARED:
            del row[name]
    return items
