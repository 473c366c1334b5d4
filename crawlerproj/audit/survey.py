"""One audit of a job: its link graph, and the findings from it."""

import json
import secrets
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.audit import link_checks, page_checks
from crawlerproj.audit.archived import read_archive
from crawlerproj.audit.coverage import Coverage
from crawlerproj.audit.findings import Finding, Findings, Severity, Source
from crawlerproj.audit.graph import LinkGraph, may_be_page
from crawlerproj.audit.history import History
from crawlerproj.audit.ignoring import Ignored
from crawlerproj.audit.reach import find_reached
from crawlerproj.audit.wording import counted
from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.core.helpers.mapping import usable_cores
from crawlerproj.core.output import printable
from crawlerproj.core.scratch import scratch
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Purpose
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.status.job import job_counts

_FEW = 5


@dataclass(frozen=True)
class SurveyOptions:
    s3: S3Options = FROM_ENVIRONMENT
    is_ignored: Callable[[str], bool] = field(default_factory=Ignored)
    strict: bool = False
    """Whether warnings fail the audit too."""
    processes: int = field(default_factory=usable_cores)
    ignored_kinds: tuple[str, ...] = ()
    outlines: Mapping[str, bytes] = field(default_factory=dict)
    """Those that this process has read as it crawled: see `KeptOutlines`."""


@contextmanager
def survey_job(reader: JobReader, job: str, options: SurveyOptions) -> Iterator["Survey"]:
    """The survey lies in temporary files, so that memory does not grow with the links."""
    folder = Path(tempfile.gettempdir(), f"crawlerproj-report-{secrets.token_hex(8)}").resolve()
    try:
        with scratch(folder):
            folder.mkdir(mode=0o700)
            with closing(LinkGraph(folder, reader)) as graph:
                survey = Survey(reader, job, graph, options)
                survey.read()
                yield survey
    except sqlite3.Error as error:
        raise CrawlerError(f"cannot use a temporary file (see TMPDIR): {error}") from error


def _first_few(texts: list[str], joint: str) -> str:
    return joint.join(texts[:_FEW] + ["…"] * (len(texts) > _FEW))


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
        self.history = History(reader, self.findings, graph)
        self.counts, _, self.skips = job_counts(reader)
        """As `status` gives them."""
        self.checked = 0
        """How many URLs have succeeded or failed in this round."""
        self.gaps: list[Finding] = []
        """The findings about the job itself, which come before all else."""
        self.archive_gap: str | None = None
        """Why the archive was not read to its end."""

    def file_of(self, url: str) -> str | None:
        """Return the file that holds a page, in the audit of a folder."""
        build = self.graph.build
        if not (build and build.is_in_folder(url)):
            return None
        return printable(str(Path(build.folder or "", build.name_of(url))))

    def pages_with(self, links: Iterable[Source]) -> Iterator[tuple[str, str, int, str]]:
        """Yield each page once, with its links' texts, their number, and their file and lines."""
        for url, group in groupby(links, attrgetter("url")):
            sources = list(group)
            texts = list(dict.fromkeys(each.text for each in sources if each.text))
            lines = list(dict.fromkeys(str(each.line) for each in sources if each.line))
            where = filter(None, [self.file_of(url), _first_few(lines, ", ")])
            yield url, _first_few(texts, " · "), len(sources), ":".join(where)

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
        return lines

    def read(self) -> None:
        self.graph.add_records()
        self._read_archive()
        find_reached(self.graph)
        [self.checked] = self.db.execute("SELECT count() FROM checked_urls").fetchone()
        self.gaps = list(Coverage(self._reader, self.graph, self.start).findings())
        self.findings.add(self.gaps)
        for check in self._checks():
            self.findings.add(check(self.db))
        self.history.compare()

    def _checks(self) -> Iterator[Callable[[sqlite3.Connection], Iterator[Finding]]]:
        graph = self.graph
        yield link_checks.broken_targets
        yield page_checks.missing_texts
        yield page_checks.repeated_texts
        yield page_checks.duplicates
        yield page_checks.unread_sitemaps
        yield partial(page_checks.noindex, start=self.start if graph.start else None)
        # A folder's redirects are ours, and say nothing about the host that will serve it.
        if not graph.is_folder:
            yield link_checks.redirect_chains
        # A list asks whether its URLs work. What is in those pages is their owners' affair.
        if graph.is_list:
            return
        yield link_checks.missing_anchors
        yield link_checks.malformed_hrefs
        yield partial(link_checks.bad_canonicals, redirects_count=not graph.is_folder)
        yield link_checks.insecure_assets
        # A page that was left out may hold the link that a seeming orphan lacks.
        if not (self.archive_gap or self.gaps):
            yield page_checks.orphans

    def _read_archive(self) -> None:
        with closing(Bodies(self._reader, self._job, self._options.s3)) as bodies:
            if not bodies.has_archive:
                self.archive_gap = "This job has no archive"
            else:
                try:
                    read_archive(
                        self.graph, bodies, self._options.processes, self._options.outlines
                    )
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
