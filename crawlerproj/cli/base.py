"""What our commands share: a failure is one line and the right exit code."""

import argparse
import signal
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.commands import ScrapyCommand

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.output import printable
from crawlerproj.core.urls import redact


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


def reject_unknown_options(args: list[str]) -> None:
    """Scrapy hands options that it does not know to the command, as arguments."""
    for arg in args:
        if arg.startswith("-"):
            raise UsageError(f"unknown option {arg}: see --help")


class JobCommand(ScrapyCommand):
    """A command whose one argument is a job folder or a redis:// URL."""

    requires_crawler_process = False

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            # Unwinding removes a half-written output.
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
        with one_line_errors():
            reject_unknown_options(args)
            if len(args) != 1:
                raise UsageError("give one JOB: a job folder or a redis:// URL")
            self.run_job(args[0], opts)

    @abstractmethod
    def run_job(self, job: str, opts: argparse.Namespace) -> None:
        """Do the command's work. Set `self.exitcode` to end with another code than 0."""
