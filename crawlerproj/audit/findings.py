"""What an audit finds, and the store that holds any number of findings."""

import itertools
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    UNSURE = "unsure"


class Source(NamedTuple):
    """One link to a finding's URL."""

    url: str
    text: str
    line: int | None = None


@dataclass(slots=True)
class Finding:
    kind: str
    severity: Severity
    url: str
    detail: str
    found_on: list[Source] = field(default_factory=list)
    is_new: bool = False


class Placed(NamedTuple):
    """A finding, as it is listed under one of its pages."""

    page: str
    kind: str
    severity: Severity
    url: str
    detail: str
    text: str
    line: int | None
    other_pages: int
    """How many more pages have it, beyond those under which it is listed."""


_SCHEMA = """
    CREATE TEMP TABLE findings (
        id INTEGER PRIMARY KEY, kind, severity, url, detail, links, is_ignored, is_new DEFAULT 0
    );
    CREATE TEMP TABLE found_on (finding, place, text, line);
    CREATE INDEX found_on_by_finding ON found_on (finding);
"""
_SEVERITIES = {str(each): each for each in Severity}
_RANK = "CASE severity WHEN 'error' THEN 0 WHEN 'warning' THEN 1 ELSE 2 END"
_BY_PAGE = f"""
    WITH placed AS (
        SELECT id, coalesce(place, url) AS page, kind, severity, url, detail, {_RANK} AS rank,
               coalesce(max(text), '') AS text, min(line) AS line
        FROM findings LEFT JOIN found_on ON finding = id
        WHERE NOT is_ignored AND kind != 'job' AND is_wanted(severity, kind) GROUP BY id, page
    ), numbered AS (
        SELECT *, row_number() OVER (PARTITION BY id ORDER BY length(page), page) AS position,
               count() OVER (PARTITION BY id) AS pages
        FROM placed
    )
    SELECT page, kind, severity, url, detail, text, line, (position = :most) * (pages - position)
    FROM numbered WHERE position <= :most
    ORDER BY min(rank) OVER (PARTITION BY page), page, rank, url, kind
"""


class Findings:
    def __init__(
        self,
        db: sqlite3.Connection,
        is_ignored: Callable[[str], bool],
        ignored_kinds: Collection[str],
    ) -> None:
        self._ignored_kinds = ignored_kinds
        self.db = db
        self._is_ignored = is_ignored
        self.counts: Counter[tuple[Severity, str]] = Counter()
        """By severity and kind, without the ignored ones."""
        self.ignored = 0
        self._ids = itertools.count(1)
        db.executescript(_SCHEMA)

    def leaves_out(self, kind: str, url: str) -> bool:
        """Say whether such a finding is ignored. One about the job never is."""
        return kind != "job" and (kind in self._ignored_kinds or self._is_ignored(url))

    def add(self, findings: Iterable[Finding]) -> None:
        rows = map(self._row, findings)
        self.db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, 0)", rows)

    def _row(self, finding: Finding) -> tuple[int | str, ...]:
        """Counts the finding, and stores where it was found."""
        number, kind, url, links = next(self._ids), finding.kind, finding.url, finding.found_on
        if is_ignored := self.leaves_out(kind, url):
            self.ignored += 1
        else:
            self.counts[finding.severity, kind] += 1
        if links:
            rows = ((number, *source) for source in links)
            self.db.executemany("INSERT INTO found_on VALUES (?, ?, ?, ?)", rows)
        return number, kind, str(finding.severity), url, finding.detail, len(links), int(is_ignored)

    def count(self, severity: Severity) -> int:
        return sum(count for (each, _), count in self.counts.items() if each is severity)

    def select(
        self, severity: Severity | None = None, kind: str | None = None, *, only_new: bool = False
    ) -> Iterator[Finding]:
        """What to mend first comes first: the job's own, then errors, the most linked first."""
        rows = self.db.execute(
            "SELECT id, kind, severity, url, detail, links, is_new FROM findings"
            " WHERE NOT is_ignored AND severity = coalesce(?, severity)"
            f" AND kind = coalesce(?, kind) AND is_new >= ?"
            f" ORDER BY kind != 'job', {_RANK}, links DESC, kind, url",
            (severity, kind, only_new),
        )
        sources = "SELECT place, text, line FROM found_on WHERE finding = ? ORDER BY place, rowid"
        for number, its_kind, its_severity, url, detail, links, is_new in rows:
            found_on = list(map(Source._make, self.db.execute(sources, (number,)))) if links else []
            yield Finding(its_kind, _SEVERITIES[its_severity], url, detail, found_on, bool(is_new))

    def errors_by_page(self) -> Iterator[tuple[str, str, str, str, int | None]]:
        """Yield each link to an error: its page, URL, detail, text and line."""
        return self.db.execute(
            "SELECT place, url, detail, text, line FROM findings JOIN found_on ON finding = id"
            " WHERE severity = 'error' AND NOT is_ignored"
            " ORDER BY count() OVER (PARTITION BY place) DESC, place, url, found_on.rowid"
        )

    def by_page(self, is_wanted: Callable[[str, str], bool], most_pages: int) -> Iterator[Placed]:
        """Pages with errors first. `is_wanted` takes a severity and a kind."""
        self.db.create_function("is_wanted", 2, is_wanted)
        return map(Placed._make, self.db.execute(_BY_PAGE, {"most": most_pages}))
