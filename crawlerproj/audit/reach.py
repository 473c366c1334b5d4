"""Which URLs the site still leads to, and in how many clicks from the start.

A job never forgets a URL. After a recrawl, one that nothing leads to any more is no finding, and
neither are its links.
"""

from array import array
from collections import deque
from collections.abc import Iterable

from crawlerproj.audit.graph import LinkGraph
from crawlerproj.audit.links import Links, LinkToCheck, Role, pack, unpack
from crawlerproj.audit.verdicts import Verdict
from crawlerproj.frontier.model import Purpose

_UNREACHED, _NO_CLICKS = -2, -1

_STARTS = "SELECT number FROM urls WHERE is_start"
# A sitemap counts whoever named it. So do a folder's pages, and a URL whose referrer is unknown.
_OTHER_ROOTS = f"""
    SELECT number FROM urls AS target WHERE purpose = {Purpose.SITEMAP}
    OR :is_folder AND purpose = {Purpose.PAGE} AND verdict = '{Verdict.WORKING}'
    OR referrer IS NOT NULL AND NOT EXISTS (SELECT 1 FROM urls WHERE url = target.referrer)
"""
# A referrer is to be believed unless the job has fetched it again since, and knows better now.
_BELIEVABLE_REFERRERS = f"""
    SELECT target.number, target.url, target.purpose, target.referrer,
           source.number, source.purpose
    FROM urls AS target
    LEFT JOIN urls AS source ON source.url = target.referrer
    WHERE target.referrer IS NOT NULL AND NOT target.is_hop AND target.purpose != {Purpose.SITEMAP}
    AND CASE
        WHEN source.purpose = {Purpose.SITEMAP} THEN NOT EXISTS
            (SELECT 1 FROM sitemaps WHERE number = source.number AND listed IS NOT NULL)
        WHEN source.number IS NULL THEN 1
        WHEN is_reached(target.number) THEN 0
        WHEN target.purpose = {Purpose.REQUEST} THEN 1
        WHEN source.run = 1 THEN source.verdict != '{Verdict.BROKEN}'
        ELSE source.verdict NOT IN ('{Verdict.BROKEN}', '{Verdict.REDIRECT}')
            AND NOT EXISTS (SELECT 1 FROM edges WHERE source = source.number)
    END
    GROUP BY target.number
"""


def find_reached(graph: LinkGraph) -> None:
    """Fill the table `reached`, and forget the links of all other URLs."""
    walk = _Walk(graph)
    if _add_referrers(graph, walk):
        walk = _Walk(graph)
    graph.db.executemany(
        "INSERT INTO reached VALUES (?, ?, ?)",
        (
            (number, None if clicks == _NO_CLICKS else clicks, walk.is_linked[number])
            for number, clicks in enumerate(walk.clicks)
            if clicks != _UNREACHED
        ),
    )
    for table in ("links", "edges"):
        graph.db.execute(f"DELETE FROM {table} WHERE source NOT IN (SELECT number FROM reached)")


class _Walk:
    """Breadth first along the clicks from the start, and then along everything else."""

    def __init__(self, graph: LinkGraph) -> None:
        self._db = graph.db
        self.clicks = array("i", [_UNREACHED]) * (graph.size + 1)
        self.is_linked = bytearray(graph.size + 1)
        self._redirect = array("I", [0]) * (graph.size + 1)
        hops = "SELECT redirects.number, urls.number FROM redirects JOIN urls ON key = next_key"
        for source, target in self._db.execute(hops):
            self._redirect[source] = target
        self._queue: deque[int] = deque()
        roots = self._db.execute(_OTHER_ROOTS, {"is_folder": graph.is_folder})
        self._later: set[int] = {number for (number,) in roots}

        self._arrive((number for (number,) in self._db.execute(_STARTS)), 0)
        self._spread()
        while self._later:
            later, self._later = self._later, set()
            self._arrive(later, _NO_CLICKS)
            self._spread()

    def _spread(self) -> None:
        is_linked, query = self.is_linked, "SELECT clicked, needed FROM edges WHERE source = ?"
        while self._queue:
            source = self._queue.popleft()
            clicks = self.clicks[source]
            for clicked, needed in self._db.execute(query, (source,)):
                if new := [target for target in unpack(clicked) if not is_linked[target]]:
                    self._mark_linked(new)
                    self._arrive(new, _NO_CLICKS if clicks == _NO_CLICKS else clicks + 1)
                if needed:
                    self._later.update(unpack(needed))

    def _mark_linked(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            while number and not self.is_linked[number]:
                self.is_linked[number] = True
                number = self._redirect[number]

    def _arrive(self, numbers: Iterable[int], clicks: int) -> None:
        """A redirect costs no click."""
        for number in numbers:
            while number and self.clicks[number] == _UNREACHED:
                self.clicks[number] = clicks
                self._queue.append(number)
                number = self._redirect[number]


def _add_referrers(graph: LinkGraph, walk: _Walk) -> bool:
    """Where no body that was read leads to a URL, the page on which the crawl found it does."""
    db = graph.db
    db.create_function("is_reached", 1, lambda number: walk.clicks[number] != _UNREACHED)
    db.execute(f"CREATE TEMP TABLE referrers AS {_BELIEVABLE_REFERRERS}")
    was_read = "SELECT clicked, needed FROM edges WHERE source = ? AND rowid <= ?"
    [last_read] = db.execute("SELECT coalesce(max(rowid), 0) FROM edges").fetchone()
    added = False
    for target, url, purpose, place, source, source_purpose in db.execute(
        "SELECT * FROM referrers"
    ):
        known = db.execute(was_read, (source, last_read)).fetchall()
        if any(target in unpack(numbers) for edges in known for numbers in edges):
            continue
        role, kind = Role.CLICKED, "link"
        if source_purpose == Purpose.SITEMAP:
            role, kind = Role.LISTED, "sitemap"
        elif purpose == Purpose.ASSET:
            role, kind = Role.EMBEDDED, "asset"
        link = LinkToCheck(source, place, target, url, "", "", role)
        if source is None:
            graph.add_links_to_check([link])
            continue
        clicked, needed = ([target], []) if role == Role.CLICKED else ([], [target])
        graph.add_links([Links(pack(source, clicked, needed, [target, "", kind]), [link])])
        added = True
    return added
