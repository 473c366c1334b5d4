"""One audit of a job: its link graph, and the findings from it."""

import json
import secrets
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.audit import link_checks, page_checks
from crawlerproj.audit.archived import read_archive
from crawlerproj.audit.findings import Finding, Findings, Severity
from crawlerproj.audit.graph import LinkGraph, may_be_page
from crawlerproj.audit.history import History
from crawlerproj.audit.ignoring import Ignored
from crawlerproj.audit.reach import find_reached
from crawlerproj.audit.verdicts import CHECKED, Verdict
from crawlerproj.audit.wording import counted
from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.helpers.mapping import usable_cores
from crawlerproj.core.output import printable
from crawlerproj.core.scratch import scratch
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Purpose
from crawlerproj.frontier.protocol import JobReader


@dataclass(frozen=True)
class SurveyOptions:
    s3: S3Options = FROM_ENVIRONMENT
    is_ignored: Callable[[str], bool] = field(default_factory=Ignored)
    strict: bool = False
    """Whether warnings fail the audit too."""
    processes: int = field(default_factory=usable_cores)
    ignored_kinds: tuple[str, ...] = ()


@contextmanager
def survey_job(reader: JobReader, job: str, options: SurveyOptions) -> Iterator["Survey"]:
    """The survey lies in temporary files, so that memory does not grow with the links."""
    is_list = reader.notes().get("spider") == "urls"
    folder = Path(tempfile.gettempdir(), f"crawlerproj-report-{secrets.token_hex(8)}").resolve()
    try:
        with scratch(folder):
            folder.mkdir(mode=0o700)
            with closing(LinkGraph(folder, is_list=is_list)) as graph:
                survey = Survey(reader, job, graph, options)
                survey.read()
                yield survey
    except sqlite3.Error as error:
        raise CrawlerError(f"cannot use a temporary file (see TMPDIR): {error}") from error


class Survey:
    def __init__(
        self, reader: JobReader, job: str, graph: LinkGraph, options: SurveyOptions
    ) -> None:
        self._reader = reader
        self._job = job
        self._options = options
        self.failing = (Severity.ERROR, Severity.WARNING) if options.strict else (Severity.ERROR,)
        self.graph = graph
        self.db = graph.db
        self.job_label = redact(job)
        self.notes = reader.notes()
        self.start = (self.notes.get("start") or self.job_label).partition(" (")[0]
        """A list's note ends with its digest, in brackets."""
        self.is_running = bool(reader.workers())
        self.findings = Findings(graph.db, options.is_ignored, options.ignored_kinds)
        self.history = History(reader, self.findings)
        self.verdicts: Counter[Verdict] = Counter()
        """Of the URLs that the site still leads to."""
        self.archive_gap: str | None = None
        """Why the archive was not read to its end."""
        self.is_empty = False
        """Nothing was fetched, so a lack of findings says nothing."""

    @property
    def checked(self) -> int:
        return sum(self.verdicts[verdict] for verdict in CHECKED)

    @property
    def failures(self) -> int:
        return sum(map(self.findings.count, self.failing))

    @property
    def caveats(self) -> list[str]:
        lines = []
        if self.archive_gap:
            lines.append(
                f"{self.archive_gap}, so only the first page found to link to a URL is listed, "
                "and anchors are not checked."
            )
        if first := self.graph.first_unread:
            lines.append(
                f"The links of {counted(self.graph.unread, 'file')} could not be read, "
                f"and may be unchecked. The first is {printable(first)}."
            )
        if waiting := self.verdicts[Verdict.WAITING]:
            lines.append(f"The job is not finished: {counted(waiting, 'URL')} not checked yet.")
        return lines

    def read(self) -> None:
        self.graph.add_records(self._reader)
        self._read_archive()
        find_reached(self.graph)
        counts = "SELECT verdict, count() FROM current_urls GROUP BY verdict"
        self.verdicts.update({Verdict(name): count for name, count in self.db.execute(counts)})
        for (verdict, _), count in self.graph.unlisted.items():
            self.verdicts[verdict] += count
        for check in self._checks():
            self.findings.add(check(self.db))
        self._check_not_empty()
        self.history.compare(self.db.execute("SELECT max(run) FROM urls").fetchone()[0] or 0)

    def _checks(self) -> Iterator[Callable[[sqlite3.Connection], Iterator[Finding]]]:
        yield link_checks.broken_targets
        yield link_checks.redirect_chains
        yield page_checks.missing_texts
        yield page_checks.repeated_texts
        yield page_checks.duplicates
        yield page_checks.unread_sitemaps
        yield page_checks.noindex_in_sitemaps
        # A list asks whether its URLs work. What is in those pages is their owners' affair.
        if self.graph.is_list:
            return
        yield link_checks.missing_anchors
        yield link_checks.malformed_hrefs
        yield link_checks.bad_canonicals
        yield link_checks.insecure_assets
        if self._has_read_every_page():
            yield page_checks.orphans

    def _has_read_every_page(self) -> bool:
        """If not, a page that was left out may hold the link that a seeming orphan lacks."""
        too_deep = "SELECT 1 FROM current_urls WHERE outcome LIKE 'Skipped: %depth%'"
        is_cut_short = self.verdicts[Verdict.WAITING] or self.db.execute(too_deep).fetchone()
        return not (self.archive_gap or is_cut_short)

    def _check_not_empty(self) -> None:
        """A list whose URLs all answer with errors was still checked. A crawl needs a page."""
        fetched = "typeof(answer) = 'integer'" if self.graph.is_list else "verdict = 'working'"
        query = f"SELECT 1 FROM current_urls WHERE {fetched}"
        self.is_empty = self.db.execute(query).fetchone() is None
        if self.is_empty and not self.findings.count(Severity.ERROR):
            nothing = Finding("job", Severity.ERROR, printable(self.start), "nothing was fetched")
            self.findings.add([nothing], ignorable=False)

    def _read_archive(self) -> None:
        with closing(Bodies(self._reader, self._job, self._options.s3)) as bodies:
            if not bodies.has_archive:
                self.archive_gap = "This job has no archive"
            else:
                try:
                    read_archive(self.graph, bodies, self._options.processes)
                except CrawlerError as error:
                    self.archive_gap = f"The archive could not be read ({describe(error)})"
        if self.archive_gap:
            self._take_titles_from_rows()

    def _take_titles_from_rows(self) -> None:
        insert = (
            "INSERT OR IGNORE INTO pages (number, title) SELECT number, ? FROM urls WHERE key = ?"
        )
        for record in filter(may_be_page, self._reader.records()):
            # Another spider's items, or a user's pipeline, may have anything in these fields.
            row = json.loads(next(json_rows(record), "null"))
            if isinstance(row, dict) and "title" in row and record.link.purpose is Purpose.PAGE:
                title = printable(" ".join(str(row["title"] or "").split()))
                if title or row.get("word_count"):
                    self.db.execute(insert, (title, record.link.key))
