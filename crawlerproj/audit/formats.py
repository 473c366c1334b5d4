"""The findings for programs: JSON, CSV and JUnit XML."""

from collections.abc import Iterator
from html import escape

from crawlerproj.audit.findings import Finding, Source
from crawlerproj.audit.survey import Survey
from crawlerproj.core.output import FORMATS, to_json
from crawlerproj.core.output.text import plain_text

FORMAT_VERSION = 1
_CSV_COLUMNS = ("kind", "severity", "url", "detail", "found_on", "text")
_OF_A_FOLDER = ("file", "line")


def as_json(survey: Survey) -> Iterator[str]:
    yield f'{{"version": {FORMAT_VERSION}, "findings": ['
    for position, finding in enumerate(survey.findings.select()):
        sources = [_link(survey, source) for source in finding.found_on]
        yield ",\n" if position else "\n"
        yield to_json({**_fields(finding), "found_on": sources})
    yield f'\n], "counts": {to_json(survey.counts)}}}\n'


def as_csv(survey: Survey) -> Iterator[str]:
    """A row for each link."""
    csv = FORMATS["csv"](_CSV_COLUMNS + _OF_A_FOLDER * survey.graph.is_folder)
    yield csv.head()
    for finding in survey.findings.select():
        for source in finding.found_on or [Source("", "")]:
            yield csv.row({**_link(survey, source), **_fields(finding), "found_on": source.url})


def as_junit(survey: Survey) -> Iterator[str]:
    """A test for each finding: failed if it fails the audit, else skipped.

    One more test passes if the whole site was seen, since CI servers reject a file without tests.
    """
    findings = survey.findings
    passed, failures = int(not survey.gaps), survey.failures
    total = findings.counts.total()
    counts = f'tests="{total + passed}" failures="{failures}" errors="0"'
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {counts}>\n'
    yield f'<testsuite name={_quoted(survey.start)} {counts} skipped="{total - failures}">\n'
    if passed:
        yield f'<testcase classname="job" name={_quoted(survey.start)}/>\n'
    for finding in findings.select():
        yield _test_case(finding, survey)
    yield "</testsuite>\n</testsuites>\n"


def _test_case(finding: Finding, survey: Survey) -> str:
    tag = "failure" if finding.severity in survey.failing else "skipped"
    lines = [
        " ".join(filter(None, [f"on {url}", file, text and f"“{text}”", f"×{count}" * (count > 1)]))
        for url, text, count, file in survey.pages_with(finding.found_on)
    ]
    body = escape(plain_text("\n".join([finding.detail, *lines])))
    message = _quoted(f"{finding.severity}: {finding.detail}")
    return (
        f'<testcase classname="{finding.kind}" name={_quoted(finding.url)}>'
        f"<{tag} message={message}>{body}</{tag}></testcase>\n"
    )


def _link(survey: Survey, source: Source) -> dict[str, object]:
    link: dict[str, object] = {"url": source.url, "text": source.text}
    if survey.graph.is_folder:
        link |= {"file": survey.file_of(source.url), "line": source.line}
    return link


def _fields(finding: Finding) -> dict[str, str]:
    return {name: getattr(finding, name) for name in _CSV_COLUMNS[:4]}


def _quoted(text: str) -> str:
    return f'"{escape(plain_text(text))}"'
