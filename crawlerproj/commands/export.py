"""`export`: write a job's rows, its links, its skips, its pages or its archive."""

import argparse
import logging
from contextlib import closing

from crawlerproj.cli import exporting
from crawlerproj.cli.base import JobCommand
from crawlerproj.core.errors import UsageError
from crawlerproj.export.targets import check_distinct, plan_targets

logger = logging.getLogger(__name__)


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
        add = parser.add_argument
        add("-O", dest="outputs", metavar="FILE", action="append", help=exporting.OUTPUT_HELP)
        add(
            "--follow",
            action="store_true",
            help="write rows as they are stored, until the job ends",
        )
        exporting.add_export_options(parser)

    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        if not opts.outputs:
            raise UsageError("give an output: -O FILE")
        selection = exporting.chosen_selection(opts)
        check_distinct(opts.outputs)
        targets = plan_targets(opts.outputs, selection)
        if not selection.follow:
            _warn_if_partial(job)
        exporting.run_exports(job, targets, selection, self.settings)


def _warn_if_partial(job: str) -> None:
    from crawlerproj.frontier.jobs import read_job
    from crawlerproj.frontier.rounds import round_of

    with closing(read_job(job)) as reader:
        if failure := round_of(reader).failure:
            logger.warning("the job's latest round has failed: %s", failure)
        elif waiting := reader.counts().get("waiting"):
            logger.warning("the job is not finished. URLs waiting: %s", f"{waiting:,}")
