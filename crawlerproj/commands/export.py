"""`export`: write a job's rows, its links, its skips or its archive."""

import argparse
import sys
from dataclasses import fields

from crawlerproj.cli.base import JobCommand, processes_of
from crawlerproj.core.errors import UsageError

_SWITCHES = {
    "--full": "add final_url, depth, referrer, content_type, content_hash, duplicate_of, "
    "near_duplicate_of and last_error",
    "--skipped": "list the URLs that were skipped, with reasons, instead of the results",
    "--links": "list every link and embedded file, with its text, instead of the results",
    "--text": "add each page's main text, without menus",
    "--markdown": "add each page's main content as Markdown (needs the `text` extra)",
    "--meta": "add description, canonical, language, first_heading, published, modified, robots "
    "and opt_outs",
    "--respect-opt-outs": "leave out the pages that have any opt_outs",
    "--pages": "leave out errors, redirects and assets",
    "--unique": "leave out duplicates and near-duplicates",
    "--changed": "give only what the latest round found new, changed or gone, and add change",
    "--follow": "keep writing rows as they are stored, until the job ends",
}


class Command(JobCommand):
    def syntax(self) -> str:
        return "JOB -O FILE [options]"

    def short_desc(self) -> str:
        return "Write a job's results to a file"

    def long_desc(self) -> str:
        return (
            "Write the results of JOB, a job folder or a redis:// URL. The job may be running. "
            "Example: export crawls/docs -O pages.jsonl --markdown --unique"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-O",
            dest="target",
            metavar="FILE",
            action="append",
            help="a .json, .jsonl, .csv, .xml or .parquet file; the archive as .wacz, or its index "
            "as .cdxj; FILE:FORMAT for another suffix; - for standard output",
        )
        for switch, help in _SWITCHES.items():
            parser.add_argument(switch, action="store_true", help=help)
        parser.add_argument(
            "--since",
            metavar="TIME",
            help="give only rows fetched after TIME: 2026-03-04, or 2026-03-04T09:15:00Z",
        )

    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        # Scrapy imports every command on every start, so a crawl must not pay for these.
        from crawlerproj.archive.s3 import S3Options
        from crawlerproj.export.job import Selection, export

        if len(opts.target or ()) != 1:
            raise UsageError("give one output: -O FILE")
        [target] = opts.target
        selection = Selection(**{each.name: getattr(opts, each.name) for each in fields(Selection)})
        exported = export(
            job,
            target,
            selection,
            S3Options.from_settings(self.settings.get),
            user_agent=self.settings.get("USER_AGENT") or "",
            processes=processes_of(self.settings),
        )
        print(f"Wrote {_counted(exported.written, exported.unit)} to {target}", file=sys.stderr)
        if selection.respect_opt_outs:
            print(f"Left out {_counted(exported.opted_out, 'page')} with opt-outs", file=sys.stderr)


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
