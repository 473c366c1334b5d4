"""The tables of the HTML report. The page's script sorts, filters and draws them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Literal

from crawlerproj.audit.archived import PAGES_COMPARED
from crawlerproj.audit.findings import Finding, Severity, Source
from crawlerproj.audit.graph import UNCHECKED_LISTED
from crawlerproj.audit.survey import Survey
from crawlerproj.audit.verdicts import Verdict

MOST_ROWS = 250_000
"""A browser slows down with more."""
SLOWEST_LISTED = 100

Row = Sequence[object]
"""Its cells. One more value may follow: the lines under it, each a URL and a remark, and
perhaps a count and a file."""
Columns = dict[str, Literal["url", "text", "brief", "number", "choice", "search"]]
"""The reader can pick one value of a `choice`. A `search` leads to the URLs that match it."""

_WARNINGS = {
    "job": ("Unchecked", "Parts of the site that the job did not see."),
    "redirect-chain": ("Redirect chains", "Links that take two or more redirects to arrive."),
    "canonical": ("Canonical links", "Canonical links to a URL that is broken or redirects."),
    "insecure-asset": ("Insecure assets", "Browsers block or upgrade these, on an https page."),
    "sitemap": ("Broken sitemaps", "Sitemaps that the site names, but that could not be read."),
    "noindex": ("Noindex", "Pages that refuse to be indexed: all, or some in the sitemap."),
    "orphan": ("Orphans", "Pages in the sitemap that no other page links to."),
    "duplicate": ("Duplicates", "URLs with the content of another, or nearly its text."),
    "missing-title": ("Missing titles", "HTML pages with no title, or an empty one."),
    "repeated-title": ("Repeated titles", "Pages that share their title with another."),
    "missing-description": ("Missing descriptions", "HTML pages with no meta description."),
    "repeated-description": ("Repeated descriptions", "Pages that share their description."),
}
_PAGE_WARNINGS = ("job", "duplicate", "missing-", "repeated-")


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    group: str
    title: str
    about: str
    columns: Columns
    rows: Iterable[Row]
    count: int
    empty: str = ""
    caveat: str | None = None


def tables(survey: Survey) -> list[Table]:
    """The most urgent first."""
    return [*_to_mend(survey), *_changes(survey), *_site(survey)]


def _to_mend(survey: Survey) -> Iterator[Table]:
    findings = survey.findings
    columns: Columns = {"URL": "url", "Problem": "text", "Kind": "choice", "Links": "number"}

    def rows(severity: Severity, kind: str | None = None) -> Iterator[Row]:
        for each in findings.select(severity, kind):
            links = [len(each.found_on), list(survey.pages_with(each.found_on))]
            if kind is None:
                yield each.url, each.detail, each.kind, *links
            else:
                yield each.url, each.detail, *([] if kind.startswith(_PAGE_WARNINGS) else links)

    about = "Broken pages, assets, anchors and outside links. The most linked come first."
    count = findings.count(Severity.ERROR)
    is_whole = not (survey.gaps or survey.caveats or findings.count(Severity.UNSURE))
    empty = "Nothing is broken." if is_whole else "Nothing that could be checked is broken."
    yield Table("errors", "To mend", "Errors", about, columns, rows(Severity.ERROR), count, empty)
    if pages := len({page for page, *_ in findings.errors_by_page()}):
        about = "The same errors, under each page that has to be edited."
        by_page: Columns = {"Page": "url", "Errors": "number"}
        yield Table("pages", "To mend", "Errors by page", about, by_page, _by_page(survey), pages)
    about = "The server turned the crawler away, or it could not look. They may work in a browser."
    count = findings.count(Severity.UNSURE)
    empty = "No server turned the crawler away."
    yield Table("unsure", "To mend", "Unsure", about, columns, rows(Severity.UNSURE), count, empty)

    for kind, (title, about) in _WARNINGS.items():
        if count := findings.counts[Severity.WARNING, kind]:
            columns = {"URL": "url", "Problem": "text"}
            if not kind.startswith(_PAGE_WARNINGS):
                columns["Links"] = "number"
            caveat = None
            if kind == "duplicate" and survey.graph.body_count > PAGES_COMPARED:
                caveat = (
                    f"Above {PAGES_COMPARED:,} pages, only identical ones are listed here. "
                    "“crawlerproj export --full” marks near-duplicates too."
                )
            listed = rows(Severity.WARNING, kind)
            yield Table(kind, "Warnings", title, about, columns, listed, count, caveat=caveat)


def _by_page(survey: Survey) -> Iterator[Row]:
    for page, errors in groupby(survey.findings.errors_by_page(), itemgetter(0)):
        lines = [
            (url, f"{detail} “{text}”" if text else detail, count, file)
            for (url, detail), links in groupby(errors, itemgetter(1, 2))
            for _, text, count, file in survey.pages_with(Source(page, *each[3:]) for each in links)
        ]
        yield page, len(lines), lines


def _changes(survey: Survey) -> Iterator[Table]:
    history, group = survey.history, "Since the previous audit"
    if not history.previous_time:
        return
    columns: Columns = {"URL": "url", "Problem": "text", "Severity": "choice"}

    def rows(findings: Iterable[Finding]) -> Iterator[Row]:
        for each in findings:
            yield each.url, each.detail, each.severity, list(survey.pages_with(each.found_on))

    new = rows(survey.findings.select(only_new=True))
    about = "Findings that the previous audit did not have."
    yield Table("new", group, "New", about, columns, new, history.new_count, "Nothing is new.")
    mended = rows(history.gone(mended=True))
    about, empty = (
        "Findings of the previous audit that were looked at again, and are gone.",
        "Nothing was mended.",
    )
    yield Table("mended", group, "Mended", about, columns, mended, history.mended_count, empty)
    if count := history.unreached_count:
        about = "Findings of the previous audit whose pages or targets this one did not see."
        unreached = rows(history.gone(mended=False))
        yield Table("unreached", group, "Not reached", about, columns, unreached, count)


def _site(survey: Survey) -> Iterator[Table]:
    db = survey.db
    [listed] = db.execute("SELECT count() FROM urls").fetchone()
    yield Table(
        "urls",
        "The site",
        "All URLs",
        "Choose one to see the links into and out of it.",
        {"URL": "url", "Title": "text", "Answer": "brief", "State": "choice", "Clicks": "number"},
        db.execute(
            "SELECT url, coalesce(title, ''),"
            " urls.outcome || coalesce(' → ' || redirects.outcome, ''), state, clicks"
            " FROM urls LEFT JOIN reached USING (number) LEFT JOIN pages USING (number)"
            " LEFT JOIN redirects USING (number) ORDER BY number"
        ),
        listed,
        "The job has no URLs.",
        f"Of the URLs that were not checked, {UNCHECKED_LISTED:,} are listed for each reason. "
        "“crawlerproj export --skipped” has all that were skipped."
        if listed < survey.counts["total"]
        else None,
    )
    redirects = db.execute(
        "SELECT url, urls.outcome, redirects.outcome, hops, stops FROM current_urls AS urls"
        " JOIN redirects USING (number) WHERE urls.verdict = ? ORDER BY hops DESC, url",
        (Verdict.REDIRECT,),
    )
    counting = "SELECT count() FROM current_urls WHERE verdict = ?"
    yield Table(
        "redirects",
        "The site",
        "Redirects",
        "URLs that redirect, each with the stops that follow.",
        {"URL": "url", "Answer": "text", "Ends in": "text", "Hops": "number"},
        ((*cells, json.loads(stops)) for *cells, stops in redirects),
        db.execute(counting, (Verdict.REDIRECT,)).fetchone()[0],
        "No redirects.",
    )
    slowest = db.execute(
        "SELECT url, outcome, milliseconds FROM checked_urls WHERE milliseconds IS NOT NULL"
        f" ORDER BY milliseconds DESC, url LIMIT {SLOWEST_LISTED}"
    ).fetchall()
    yield Table(
        "slowest",
        "The site",
        "Slowest",
        f"Up to {SLOWEST_LISTED}, timed from the request to the last byte.",
        {"URL": "url", "Answer": "text", "Milliseconds": "number"},
        slowest,
        len(slowest),
        "Nothing was fetched.",
    )
    yield Table(
        "skips",
        "The site",
        "Skip reasons",
        "Why the job left some URLs alone.",
        {"Reason": "search", "URLs": "number"},
        [(f"Skipped: {reason}", count) for reason, count in survey.skips.items()],
        len(survey.skips),
        "Nothing was skipped.",
    )
