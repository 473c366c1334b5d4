"""`crawlerproj resume JOB`"""

import argparse
import signal
from contextlib import closing
from pathlib import Path

from crawlerproj.cli import exporting
from crawlerproj.cli.base import JobCommand, one_line_errors, reject_unknown_options
from crawlerproj.cli.crawl_options import add_crawl_options

_PASSED_ON = {
    "loglevel": "--loglevel",
    "logfile": "--logfile",
    "pidfile": "--pidfile",
}


class Command(JobCommand):
    def syntax(self) -> str:
        return "JOB [options]"

    def short_desc(self) -> str:
        return "Carry on with a job that was stopped"

    def long_desc(self) -> str:
        return (
            "Run a job's last command again, in the directory where it ran, and ask for any secret "
            "that the job did not store. Options replace those of that command. "
            "JOB is a job folder or a redis:// URL. "
            "Example: crawlerproj resume crawls/docs --delay 2"
        )

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add(
            "-a",
            dest="spargs",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="change an argument of the spider",
        )
        add("-O", dest="outputs", action="append", default=[], metavar="FILE", help="write it too")
        add_crawl_options(parser, with_job=False)
        exporting.add_export_options(parser)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        """Settings and logging are left to the command that is resumed."""
        with one_line_errors():
            reject_unknown_options(args, opts)

    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        # Scrapy imports every command at each start.
        from crawlerproj.cli.dispatch import run
        from crawlerproj.cli.resuming import prepare_resume, with_secrets
        from crawlerproj.frontier.jobs import read_job

        # A prompt for a secret must unwind, to turn the terminal's echo on again.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        job = with_secrets(job)
        with closing(read_job(job)) as reader:
            notes = reader.notes()
        words = [flag for flag in ("--nolog", "--pdb") if getattr(opts, flag.lstrip("-"))]
        for name, flag in _PASSED_ON.items():
            if value := getattr(opts, name):
                words += [flag, value if name == "loglevel" else _from_here(value)]
        for output in opts.outputs:
            words += ["-O", _from_here(output)]
        words += exporting.chosen_selection(opts).to_words()
        run(prepare_resume(job, notes, opts, words))


def _from_here(file: str) -> str:
    """The resumed command may run in another directory."""
    if file.startswith("-") or "://" in file:
        return file
    return str(Path(file).absolute()) + ("/" if file.endswith("/") else "")
