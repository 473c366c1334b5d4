"""The warnings about pages: titles, descriptions, duplicates, and what the sitemaps list."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from crawlerproj.audit.findings import Finding, Severity, Source
from crawlerproj.audit.links import Role
from crawlerproj.audit.verdicts import Verdict
from crawlerproj.audit.wording import counted
from crawlerproj.frontier.model import Purpose

_WORKING = f"(SELECT * FROM current_urls WHERE verdict = '{Verdict.WORKING}')"
_PAGES = f"{_WORKING} JOIN pages USING (number)"
# A page that only forwards, or that search engines must leave out, competes with no other.
_COMPETES = "is_forwarding IS NOT 1 AND is_noindex IS NOT 1"
_IN_SITEMAPS = f"""
    SELECT DISTINCT links.url, place FROM {_PAGES} JOIN links ON target = number
    WHERE role = '{Role.LISTED}'
"""
_COPIES = f"""
    SELECT DISTINCT coalesce(other, content) AS trait, coalesce(canonical, url), url,
                    translations, content
    FROM {_WORKING} LEFT JOIN pages USING (number) LEFT JOIN resembles USING (content)
    WHERE purpose = {Purpose.PAGE} AND {_COMPETES} AND content IN (
        SELECT content FROM urls GROUP BY content HAVING count() > 1
        UNION SELECT content FROM resembles UNION SELECT other FROM resembles
    )
"""


def missing_texts(db: sqlite3.Connection) -> Iterator[Finding]:
    for name, condition in (("title", "is_forwarding IS NOT 1"), ("description", _COMPETES)):
        query = f"SELECT DISTINCT url FROM {_PAGES} WHERE {name} = '' AND {condition}"
        for (url,) in db.execute(query):
            yield Finding(f"missing-{name}", Severity.WARNING, url, f"no {name}")


def repeated_texts(db: sqlite3.Connection) -> Iterator[Finding]:
    for name in ("title", "description"):
        query = (
            f"SELECT DISTINCT {name} AS trait, coalesce(canonical, url), url, translations"
            f" FROM {_PAGES}"
            f" WHERE {_COMPETES} AND {name} IN"
            f" (SELECT {name} FROM pages WHERE {name} != '' GROUP BY 1 HAVING count() > 1)"
        )
        for group in _rivals(db, query):
            others = counted(len(group) - 1, "other page")
            for text, _, url, _ in group:
                detail = f"“{text}” is also the {name} of {others}"
                yield Finding(f"repeated-{name}", Severity.WARNING, url, detail)


def duplicates(db: sqlite3.Connection) -> Iterator[Finding]:
    for (_, _, first, _, first_content), *copies in _rivals(db, _COPIES):
        for _, _, url, _, content in copies:
            likeness = "identical" if content == first_content else "nearly identical"
            yield Finding("duplicate", Severity.WARNING, url, f"{likeness} to {first}")


def noindex(db: sqlite3.Connection, start: str | None) -> Iterator[Finding]:
    """A site, which has a `start`, gets one warning if it is all marked so, as a preview may be."""
    query = f"SELECT min(is_noindex) FROM {_PAGES} WHERE NOT is_forwarding"
    if start and db.execute(query).fetchone()[0]:
        yield Finding("noindex", Severity.WARNING, start, "every page is marked noindex")
    else:
        yield from _listed(db, "is_noindex", "noindex", "in the sitemap, but marked noindex")


def orphans(db: sqlite3.Connection) -> Iterator[Finding]:
    unread = (
        "SELECT 1 FROM current_urls WHERE purpose = ? AND verdict IN (?, ?)"
        " AND coalesce(answer, 0) NOT IN (404, 410) AND outcome NOT LIKE 'soft 404%'"
    )
    is_unsure = db.execute(unread, (Purpose.PAGE, Verdict.BROKEN, Verdict.UNSURE)).fetchone()
    detail = f"in the sitemap, but no page{' that could be read' * bool(is_unsure)} links to it"
    for finding in _listed(db, "NOT is_linked AND clicks IS NULL", "orphan", detail):
        finding.severity = Severity.UNSURE if is_unsure else Severity.WARNING
        yield finding


def unread_sitemaps(db: sqlite3.Connection) -> Iterator[Finding]:
    """Those that the site names. The crawl also tries some that need not exist."""
    query = (
        "SELECT url, outcome, referrer FROM urls"
        " WHERE purpose = ? AND verdict = ? AND referrer IS NOT NULL AND NOT is_hop"
    )
    for url, outcome, referrer in db.execute(query, (int(Purpose.SITEMAP), Verdict.BROKEN)):
        yield Finding("sitemap", Severity.WARNING, url, outcome, [Source(referrer, "")])


def _listed(db: sqlite3.Connection, condition: str, kind: str, detail: str) -> Iterator[Finding]:
    rows = db.execute(f"{_IN_SITEMAPS} AND {condition} ORDER BY links.url")
    for url, listings in groupby(rows, itemgetter(0)):
        sitemaps = [Source(sitemap, "") for _, sitemap in listings]
        yield Finding(kind, Severity.WARNING, url, detail, sitemaps)


def _rivals(db: sqlite3.Connection, query: str) -> Iterator[list[tuple[str, ...]]]:
    """Yield groups of pages with one `trait`, shortest URL first.

    A row begins trait, canonical, URL, translations. Pages that name one canonical URL, or each
    other as translations, have said that they are one page, and count as one.
    """
    rows = db.execute(f"{query} ORDER BY trait, length(url), url")
    for _, members in groupby(rows, itemgetter(0)):
        rivals, seen = [], set[str]()
        for member in members:
            names = {member[1], member[3] or member[1]}
            if seen.isdisjoint(names):
                rivals.append(member)
            seen |= names
        if len(rivals) > 1:
            yield rivals
