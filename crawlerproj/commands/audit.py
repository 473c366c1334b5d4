"""`crawlerproj audit URL|FOLDER`: crawl a site with all that its pages name, and report."""

import argparse
import re
import sys
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from crawlerproj import settings as defaults
from crawlerproj.cli.base import one_line_errors
from crawlerproj.cli.crawl_options import set_argument
from crawlerproj.commands import crawl
from crawlerproj.commands.report import add_report_options, printed_lines, survey_options
from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import check_writable
from crawlerproj.core.scratch import exit_on_signals
from crawlerproj.job.invocation import job_command

if TYPE_CHECKING:
    from crawlerproj.audit import ReportFile, SurveyOptions

_PATIENCE_SECONDS = 30
"""A build should not wait a quarter of an hour for a site that is down."""
_FOLDER = re.compile(r"[./~][^:]*|(?!localhost)[^.:/]+(?:/[^:]*)?")
"""What is meant as a path, since it begins with no host's name."""
_HELP = """Crawl a site with its sitemaps, assets and outside links, and list all that is
broken. The exit code is 1 if anything is. Given a job that has ended, it checks
everything again, and says what is new and what was mended.

A FOLDER is a site's build, and needs no server. --base is the address that it, or
the preview server at URL, will have.

Examples:

  crawlerproj audit site/ --base https://docs.example.com/v2/
  crawlerproj audit https://example.com/ -O report.html --job audit
"""


class Command(crawl.Command):
    requires_project = False
    takes_export_options = False

    def syntax(self) -> str:
        return "URL | FOLDER [--base URL] [options]"

    def short_desc(self) -> str:
        return "Find a site's broken links, images and anchors"

    def long_desc(self) -> str:
        return _HELP

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add_report_options(parser)  # Its -O and -o replace those for rows.
        parser.add_argument("--overwrite-output", action="append", help=argparse.SUPPRESS)
        parser.add_argument("--no-outside", action="store_true", help="leave outside links alone")
        parser.set_defaults(output=None)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        # Scrapy imports every command at each start.
        from crawlerproj.audit import report_files
        from crawlerproj.page.kept_outlines import KeptOutlines
        from crawlerproj.spiders import SiteSpider

        assert self.settings is not None
        with one_line_errors():
            if opts.overwrite_output:
                raise UsageError("audit writes reports, with -O FILE. For its rows, use export")
            files, options = report_files(opts.reports), survey_options(self.settings, opts)
            self._choose_arguments(args, opts)
            if opts.no_outside:  # An earlier run may have checked them.
                options = replace(options, ignored_kinds=("outside",))
            _check_writable(files)
            if self.settings["OUTAGE_PATIENCE"] in (None, defaults.OUTAGE_PATIENCE):
                self.settings.set("OUTAGE_PATIENCE", _PATIENCE_SECONDS, "spider")
            self.settings.set("RECRAWL_AFTER", 0, "spider")
            options = replace(options, outlines=(outlines := KeptOutlines()))
            with redirect_stdout(sys.stderr):  # The crawl's summary is no finding.
                self.run_spider(SiteSpider, opts.spargs | {"_audits": True, "_outlines": outlines})
            # After a start URL that failed, CI still wants its files.
            if self.job and self.exitcode in (0, 1):
                exit_on_signals()
                self._report(self.job, files, options)

    def _choose_arguments(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) == 1 and Path(args[0]).is_dir():
            if Path(args[0], "job.sqlite").exists():
                raise UsageError(f"{args[0]} is a job: use report, or give it as --job")
            if not args[0] or "start_url" in opts.spargs:
                raise UsageError("give either the folder or the URL of the site to audit")
            opts.spargs["_folder"] = args[0]
        elif len(args) == 1 and _FOLDER.fullmatch(args[0]):
            raise UsageError(f"there is no folder {args[0]}: build the site first, or give its URL")
        elif args:
            self.take_start_url(args, opts)
        elif "start_url" not in opts.spargs:
            raise UsageError("give the folder or the URL of the site to audit")
        if opts.no_outside:
            if opts.outside:
                raise UsageError("--no-outside conflicts with --outside: give one of them")
            set_argument(opts.spargs, "outside", "0", "--no-outside")
        opts.spargs = dict.fromkeys(("sitemap", "assets", "outside"), "1") | opts.spargs

    def _report(self, job: str, files: "list[ReportFile]", options: "SurveyOptions") -> None:
        from crawlerproj.audit import opened, survey_job
        from crawlerproj.frontier.jobs import control_job, read_job

        with (
            closing(read_job(job)) as reader,
            opened(files) as write,
            survey_job(reader, job, options) as survey,
        ):
            write(survey)
            lines = printed_lines(survey, files, lists_findings=True)
            # An audit that broke off would make the next one's findings all seem new.
            is_whole = not (self.exitcode or survey.counts["waiting"] or survey.graph.is_empty)
            history = survey.history.to_store() if is_whole else None
        print(file=sys.stderr)
        out = sys.stderr if any(file.name == "-" for file in files) else sys.stdout
        print(*lines, sep="\n", file=out, flush=True)
        if not files:
            report = job_command("report", job, "-O", "report.html")
            print(f"To see it in a browser: {report}", file=sys.stderr)
        if history:
            with closing(control_job(job)) as control:
                control.set_values(history)
        self.exitcode = int(bool(self.exitcode or survey.failures))


def _check_writable(files: "list[ReportFile]") -> None:
    """Before the crawl, and without leaving an empty report behind if that is stopped."""
    for path in (Path(file.name) for file in files if file.name != "-"):
        existed = path.exists()
        check_writable(str(path))
        if not existed:
            path.unlink()
