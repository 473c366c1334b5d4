"""What our commands share: a failure is one line and the right exit code."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.output import printable
from crawlerproj.core.scratch import exit_on_signals
from crawlerproj.core.urls import redact
from crawlerproj.job.invocation import program_name

_SETTINGS_READ = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL"),
    *("AWS_REGION_NAME", "AWS_USE_SSL", "AWS_VERIFY", "PROCESSES", "USER_AGENT"),
)
"""By the commands that crawl nothing."""


def complain(error: BaseException) -> int:
    """Print an error's line, and return its exit code."""
    print(f"error: {printable(redact(describe(error)))}", file=sys.stderr)
    return error.exit_code if isinstance(error, CrawlerError) else 1


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        sys.stderr.close()  # The reader has seen enough; Python would complain again at exit.
        sys.exit(128 + signal.SIGPIPE)
    except (CrawlerError, OSError) as error:
        sys.exit(complain(error))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def likely(word: str, choices: Iterable[str]) -> str:
    """The end of the error for a word that is none of the choices."""
    close = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.7)
    return f"did you mean {close[0]}?" if close else "see --help"


def adopt_parser(parser: argparse.ArgumentParser, command: Any) -> None:
    """Make it name the program that was typed, and complain in one line."""

    def error(message: str) -> NoReturn:
        sys.exit(complain(UsageError(message)))

    name = type(command).__module__.rpartition(".")[2]
    parser.usage = f"{program_name()} {name} {command.syntax()}"
    parser.error = error  # type: ignore[method-assign]
    parser.set_defaults(parser=parser)


def reject_unknown_options(args: list[str], opts: argparse.Namespace) -> None:
    """Scrapy hands options that it does not know to the command, as arguments."""
    for arg in args:
        if arg.startswith("-"):
            option = arg.partition("=")[0]
            hint = likely(option, opts.parser._option_string_actions)
            raise UsageError(f"unknown option {option}: {hint}")


def assignments(flag: str, words: Iterable[str]) -> list[tuple[str, str]]:
    """The values of `-s` or `-a`."""
    parts = [word.partition("=") for word in words]
    if not all(equals for _, equals, _ in parts):
        raise UsageError(f"Invalid {flag} value, use {flag} NAME=VALUE")
    return [(name, value) for name, _, value in parts]


def processes_of(settings: Any) -> int | None:
    """None is one for each core."""
    setting = str(settings.get("PROCESSES", "auto"))
    if setting.lower() == "auto":
        return None
    if not setting.isdecimal() or int(setting) < 1:
        raise UsageError(f"PROCESSES must be auto or a number from 1, not {setting}")
    return int(setting)


class PlainCommand:
    """A command that crawls nothing, and so needs no Scrapy. It has what Scrapy asks of one."""

    requires_project = False
    requires_crawler_process = False
    default_settings: ClassVar[dict[str, Any]] = {}
    exitcode = 0
    settings: Any
    """Scrapy's `Settings` or a dict: use only `get`."""

    def syntax(self) -> str:
        raise NotImplementedError

    def long_desc(self) -> str:
        raise NotImplementedError

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        adopt_parser(parser, self)
        add = parser.add_argument_group("Global Options").add_argument
        add(
            "-s",
            "--set",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="change a setting, such as AWS_ENDPOINT_URL; may be repeated",
        )
        # Every Scrapy command takes these.
        for flags in (["-L", "--loglevel"], ["--logfile"], ["--pidfile"], ["--profile"]):
            add(*flags, help=argparse.SUPPRESS)
        for flag in ("--nolog", "--pdb"):
            add(flag, action="store_true", help=argparse.SUPPRESS)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        with one_line_errors():
            reject_unknown_options(args, opts)
            given = dict(assignments("-s", opts.set))
            self.settings = {**self.settings, **given}
            if opts.pidfile:
                Path(opts.pidfile).write_text(f"{os.getpid()}\n")
            logging.basicConfig(format="warning: %(message)s", filename=opts.logfile)
        if opts.nolog:
            logging.disable()
        for name in given.keys() - _SETTINGS_READ:
            if close := get_close_matches(name.upper(), _SETTINGS_READ, n=1, cutoff=0.8):
                logging.warning("nothing reads the setting %s: did you mean %s?", name, close[0])

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        raise NotImplementedError


class JobCommand(PlainCommand):
    """A command whose one argument is a job folder or a redis:// URL."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        exit_on_signals()
        with one_line_errors():
            if len(args) != 1:
                raise UsageError("give one JOB: a job folder or a redis:// URL")
            self.run_job(args[0], opts)

    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        """Do the command's work. Set `self.exitcode` to end with another code than 0."""
        raise NotImplementedError
