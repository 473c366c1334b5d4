"""The findings as lines for a terminal or a CI log."""

from collections.abc import Iterator
from itertools import islice

from crawlerproj.audit.findings import Placed, Severity
from crawlerproj.audit.survey import Survey
from crawlerproj.audit.wording import counted, readable, without_secrets
from crawlerproj.core.output import printable

MOST_LINES = 1000
_PAGES_PER_FINDING = 3
"""A broken link in a footer is one thing to mend, however many pages show it."""
_FEW = 10
_LONGEST_QUOTE = 60


def report_lines(survey: Survey, *, lists_findings: bool) -> list[str]:
    """Return all that is printed. What the job has not seen comes first, whatever else does."""
    gaps = [_safe(f"{each.severity}  job  {each.url}  {each.detail}") for each in survey.gaps]
    listed = finding_lines(survey) if lists_findings else ()
    return [*gaps, *[""] * bool(gaps), *listed, *closing_lines(survey)]


def finding_lines(survey: Survey) -> Iterator[str]:
    """Grouped by page. Findings that do not fail the audit are only counted if there are many."""
    many = {
        (severity, kind): count
        for (severity, kind), count in sorted(survey.findings.counts.items(), reverse=True)
        if severity not in survey.failing and count > _FEW
    }
    placed = survey.findings.by_page(lambda *sort: sort not in many, _PAGES_PER_FINDING)
    page = None
    for each in islice(placed, MOST_LINES):
        if each.page != page:
            yield from ("", _shown(each.page)) if page is not None else (_shown(each.page),)
            page = each.page
        yield _line(each, survey.file_of(each.page))
    if page is not None:
        yield ""
    if next(placed, None):
        yield f"The list ends after {MOST_LINES:,} findings. A report (-O FILE) has all."
    if many:
        kinds = ", ".join(
            f"{count:,} {kind} ({severity})" for (severity, kind), count in many.items()
        )
        yield f"Too many to list here, but in a report (-O FILE): {kinds}"


def closing_lines(survey: Survey) -> list[str]:
    findings, history = survey.findings, survey.history
    lines = survey.caveats + ["Not all of the site was checked."] * bool(survey.gaps)
    if history.previous_time:
        unreached = f", {history.unreached_count:,} not reached" * bool(history.unreached_count)
        lines.append(
            f"Since the previous audit: {history.new_count:,} new, "
            f"{history.mended_count:,} mended{unreached}"
        )
    counts = [
        counted(findings.count(Severity.ERROR), "error"),
        counted(findings.count(Severity.WARNING), "warning"),
        f"{findings.count(Severity.UNSURE):,} unsure",
    ]
    if findings.ignored:
        counts.append(f"{findings.ignored:,} ignored")
    lines.append(f"{counted(survey.checked, 'URL')} checked: {', '.join(counts)}")
    return list(map(_safe, lines))


def _line(finding: Placed, file: str | None) -> str:
    parts = [f"  {finding.severity:<7}"]
    if file:
        parts.append(f"{file}:{finding.line}" if finding.line else file)
    if finding.url != finding.page:
        parts.append(_shown(finding.url))
    parts.append(finding.detail)
    if text := finding.text:
        parts.append(f"“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”")
    if finding.other_pages:
        parts.append(f"(also on {counted(finding.other_pages, 'other page')})")
    return _safe("  ".join(parts))


def _shown(url: str) -> str:
    return _safe(readable(url))


def _safe(text: str) -> str:
    return printable(without_secrets(text))
