"""The findings about links: broken targets and anchors, hrefs that are no URL, and detours."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

from crawlerproj.audit.findings import Finding, Severity, Source
from crawlerproj.audit.links import Role
from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.failures import FailureKind
from crawlerproj.core.urls import hostname, redact
from crawlerproj.frontier.model import Purpose

# Each link, with its target and with what became of it after any redirects.
_FOLLOWED = """
    SELECT links.*, urls.purpose, hops, stops, coalesce(last.is_html, urls.is_html) AS ends_in_html,
           coalesce(redirects.verdict, urls.verdict) AS final_verdict,
           coalesce(redirects.outcome, urls.outcome) AS final_outcome
    FROM links JOIN urls ON urls.number = target LEFT JOIN redirects ON redirects.number = target
    LEFT JOIN urls AS last ON last.key = last_key
"""
# A redirect's fragment takes the place of the link's.
_FRAGMENT_LINKS = f"""
    SELECT pages.number, coalesce(redirects.fragment, links.fragment) AS wanted,
           redirects.fragment IS NOT NULL, last.url, target, links.url, place, text, line
    FROM links
    LEFT JOIN redirects ON redirects.number = target
    LEFT JOIN urls AS last ON last.key = last_key
    JOIN pages ON pages.number = coalesce(last.number, target)
    WHERE wanted != '' AND role = '{Role.CLICKED}' AND NOT is_forwarding AND anchors IS NOT NULL
    ORDER BY pages.number
"""
_FILE_ROLES = (Role.LOADED, Role.PREVIEW)


def broken_targets(db: sqlite3.Connection) -> Iterator[Finding]:
    query = f"""{_FOLLOWED} WHERE role != ?
        AND (final_verdict IN (?, ?) OR ends_in_html AND role IN {_FILE_ROLES})"""
    for links in _by_target(db, query, Role.CANONICAL, Verdict.BROKEN, Verdict.UNSURE):
        first, kind = links[0], _kind_of_target(links)
        if first["final_verdict"] == Verdict.BROKEN:
            yield _finding(kind, Severity.ERROR, _ending(first), links)
        elif first["ends_in_html"] and any(link["role"] in _FILE_ROLES for link in links):
            yield _finding(kind, Severity.ERROR, "an HTML page comes in its place", links)
        else:
            yield _finding(kind, Severity.UNSURE, _ending(first), links)


def malformed_hrefs(db: sqlite3.Connection) -> Iterator[Finding]:
    for links in _by_target(db, "SELECT * FROM links WHERE role = ?", Role.MALFORMED):
        finding = _finding("href", Severity.ERROR, "not a URL", links)
        finding.url = redact(finding.url)
        yield finding


def missing_anchors(db: sqlite3.Connection) -> Iterator[Finding]:
    query = "SELECT anchors, is_script_shell FROM pages WHERE number = ?"
    for number, links in groupby(db.execute(_FRAGMENT_LINKS), itemgetter(0)):
        names, is_script_shell = db.execute(query, (number,)).fetchone()
        anchors = set(json.loads(names))
        missing: dict[tuple[int, str, str], list[tuple[str, Source]]] = {}
        for _, fragment, is_redirects, end, target, url, *source in links:
            if fragment not in anchors and not is_harmless(fragment, anchors):
                way = f" (redirected to {end}#{fragment})" if is_redirects else ""
                missing.setdefault((target, fragment, way), []).append((url, Source(*source)))
        severity, detail = Severity.ERROR, "no such anchor"
        if is_script_shell:
            severity, detail = Severity.UNSURE, "no such anchor, but scripts build the page"
        for (_, fragment, way), found in missing.items():
            url = _plainest(url for url, _ in found) + ("" if way else f"#{fragment}")
            yield Finding("fragment", severity, url, detail + way, [source for _, source in found])


def is_harmless(fragment: str, anchors: set[str]) -> bool:
    """Whether a browser finds its place, or the fragment is a message to the page's scripts."""
    name = fragment.partition(":~:")[0]  # What follows is a text to highlight.
    if name.lower() in ("", "top") or name.startswith(("/", "!")) or "=" in name:
        return True
    decoded = unquote(name)
    # GitHub, Gitea and their like put this before a document's ids, and scroll there by script.
    return not anchors.isdisjoint((name, decoded, f"user-content-{decoded}"))


def redirect_chains(db: sqlite3.Connection) -> Iterator[Finding]:
    """One redirect is ordinary, and other sites' chains are not ours to mend."""
    query = f"{_FOLLOWED} WHERE hops > 1 AND final_verdict = ? AND urls.purpose != ? AND role != ?"
    for links in _by_target(db, query, Verdict.WORKING, int(Purpose.OUTSIDE), Role.CANONICAL):
        stops = [url for url, _ in json.loads(links[0]["stops"])]
        detail = f"{len(stops)} redirects: {' → '.join(stops)}"
        yield _finding("redirect-chain", Severity.WARNING, detail, links)


def bad_canonicals(db: sqlite3.Connection, *, redirects_count: bool) -> Iterator[Finding]:
    query = f"{_FOLLOWED} WHERE role = ? AND (final_verdict = ? OR hops AND ?)"
    for links in _by_target(db, query, Role.CANONICAL, Verdict.BROKEN, redirects_count):
        fault = "is broken" if links[0]["final_verdict"] == Verdict.BROKEN else "redirects"
        detail = f"the canonical URL {fault}: {_ending(links[0])}"
        yield _finding("canonical", Severity.WARNING, detail, links)


def insecure_assets(db: sqlite3.Connection) -> Iterator[Finding]:
    query = (
        "SELECT * FROM links WHERE role IN (?, ?) AND url LIKE 'http:%' AND place LIKE 'https:%'"
    )
    for links in _by_target(db, query, Role.EMBEDDED, Role.LOADED):
        yield _finding("insecure-asset", Severity.WARNING, "http on an https page", links)


def _by_target(db: sqlite3.Connection, query: str, *parameters: object) -> Iterator[list[Any]]:
    """Yield the links to each URL, however they spell it."""
    cursor = db.cursor()
    cursor.row_factory = sqlite3.Row
    rows = cursor.execute(f"{query} ORDER BY coalesce(target, links.url), links.rowid", parameters)
    return (list(links) for _, links in groupby(rows, lambda link: link["target"] or link["url"]))


def _finding(kind: str, severity: Severity, detail: str, links: list[Any]) -> Finding:
    sources = [Source(link["place"], link["text"], link["line"]) for link in links]
    return Finding(kind, severity, _plainest(link["url"] for link in links), detail, sources)


def _plainest(spellings: Iterable[str]) -> str:
    return min(spellings, key=lambda url: (len(url), url))


def _kind_of_target(links: list[Any]) -> str:
    """By the links, since a URL is fetched once, for whichever purpose came first."""
    if any(link["role"] in (Role.EMBEDDED, *_FILE_ROLES) for link in links):
        return "asset"
    first = links[0]
    is_elsewhere = hostname(first["url"]) != hostname(first["place"])
    if first["purpose"] == Purpose.OUTSIDE or (first["purpose"] == Purpose.ASSET and is_elsewhere):
        return "outside"
    return "page"


def _ending(link: Any) -> str:
    outcome: str = link["final_outcome"]
    stops = json.loads(link["stops"] or "[]")
    # It has no redirect, or they never end.
    if not stops or stops[-1][1] != outcome or outcome.startswith(FailureKind.REDIRECT_LOOP):
        return outcome
    return f"{outcome} (redirected to {stops[-1][0]})"
