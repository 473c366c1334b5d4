"""`crawlerproj report JOB -O report.html`"""

import argparse
import sys
from contextlib import closing
from typing import TYPE_CHECKING, Any

from crawlerproj.cli.base import JobCommand, processes_of
from crawlerproj.core.errors import UsageError

if TYPE_CHECKING:
    from crawlerproj.audit import ReportFile, Survey, SurveyOptions

_MANY_PAGES = 50_000


class Command(JobCommand):
    def syntax(self) -> str:
        return "JOB -O FILE [--fail-on-broken]"

    def short_desc(self) -> str:
        return "Write what is wrong with a job's site, as HTML, JSON, CSV or JUnit XML"

    def long_desc(self) -> str:
        return (
            "Write a job's findings: broken links and anchors with the pages that hold them, "
            "redirect chains, titles, duplicates and more. It fetches nothing. "
            "JOB is a job folder or a redis:// URL. "
            "Example: scrapy report crawls/docs -O report.html --fail-on-broken"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_report_options(parser)
        parser.add_argument(
            "--fail-on-broken",
            action="store_true",
            help="list the findings, and exit 1 if any is an error",
        )

    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        # Scrapy imports every command at each start.
        from crawlerproj.audit import opened, report_files, survey_job
        from crawlerproj.frontier.jobs import read_job

        if not (files := report_files(opts.reports)):
            raise UsageError("name the file to write: -O report.html")
        options, judges = survey_options(self.settings, opts), opts.fail_on_broken or opts.strict
        with closing(read_job(job)) as reader:
            if (pages := reader.counts().get("succeeded", 0)) >= _MANY_PAGES:
                print(f"Reading {pages:,} pages. This can take a while.", file=sys.stderr)
            with opened(files) as write, survey_job(reader, job, options) as survey:
                write(survey)
                is_empty = survey.graph.is_empty
                lines = printed_lines(survey, files, lists_findings=judges)
        print(*lines, sep="\n", file=sys.stderr)
        self.exitcode = int(is_empty or (judges and survey.failures > 0))


def add_report_options(parser: argparse.ArgumentParser) -> None:
    """Those that `report` and `audit` share."""
    add = parser.add_argument
    add(
        "-O",
        "-o",
        "--output",
        dest="reports",
        action="append",
        default=[],
        metavar="FILE",
        help="a .html, .json, .csv or .xml (JUnit) file to write; may be repeated;"
        " - or -:FORMAT is standard output",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="REGEX",
        help="leave out the findings whose URL matches; may be repeated",
    )
    add(
        "--ignore-file",
        action="append",
        default=[],
        metavar="FILE",
        help="the same, with one pattern on each line",
    )
    add("--strict", action="store_true", help="exit 1 for warnings as well as errors")


def survey_options(settings: Any, opts: argparse.Namespace) -> "SurveyOptions":
    from crawlerproj.archive.s3 import S3Options
    from crawlerproj.audit import Ignored, SurveyOptions
    from crawlerproj.core.helpers.mapping import usable_cores

    s3 = S3Options.from_settings(settings.get)
    processes = processes_of(settings) or usable_cores()
    return SurveyOptions(s3, Ignored(opts.ignore, opts.ignore_file), opts.strict, processes)


def printed_lines(
    survey: "Survey", files: "list[ReportFile]", *, lists_findings: bool
) -> list[str]:
    from crawlerproj.audit import report_lines
    from crawlerproj.core.output import printable

    written = ", ".join(printable(file.name) for file in files if file.name != "-")
    lines = report_lines(survey, lists_findings=lists_findings)
    return [*lines, f"Wrote {written}"] if written else lines
