"""The options of a crawl. Each is another spelling of a setting or of a spider's argument."""

import argparse
import math
from collections.abc import Iterable
from typing import Any

from crawlerproj.cli.base import assignments
from crawlerproj.core.errors import UsageError

JOB_SETTINGS = ("JOBDIR", "FRONTIER_URL")
ADDING_UP = ("allow", "deny")


def _seconds(text: str) -> str:
    try:
        if 0 <= float(text) < math.inf:
            return text
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number of seconds, such as 0.5, not {text!r}")


def _count(text: str) -> str:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a whole number from 0, not {text!r}")
    return text


def _filled(text: str) -> str:
    """An unset shell variable must not pass for a choice."""
    if not text:
        raise argparse.ArgumentTypeError("its value is empty")
    return text


_SETTINGS = {
    "--job": ("JOBDIR", _filled, "JOB", "the job's folder or redis:// URL (default: in crawls/)"),
    "--delay": ("DOWNLOAD_DELAY", _seconds, "SECONDS", "between requests to a host (default: 1)"),
    "--depth": ("DEPTH_LIMIT", _count, "N", "go at most N links from the start (0: no limit)"),
    "--max-pages": ("CLOSESPIDER_PAGECOUNT", _count, "N", "stop after N pages (0: no limit)"),
    "--cookies": ("COOKIES_FILE", _filled, "FILE", "a browser's or curl's cookies.txt"),
}
_SWITCHES = {
    "--again": ("RECRAWL_AFTER", "0", "begin a new round, or carry on with an unfinished one"),
    "--offline": ("OFFLINE", "1", "run the spider again on the job's archive, with no request"),
}
_ARGUMENTS = {
    "sitemap": (None, "also take URLs from sitemaps"),
    "allow": ("REGEX", "follow only links whose URL has a match; may be repeated"),
    "deny": ("REGEX", "never follow links whose URL has a match; may be repeated"),
    "assets": (None, "also fetch what pages embed, on any host"),
    "outside": (None, "check links that leave the scope, and follow nothing from them"),
    "subdomains": (None, "also crawl the start host's www. twin and subdomains"),
    "within": ("PATH", "keep to the URLs under this path"),
    "base": ("URL", "the address that the folder or the preview server will have"),
    "render": (None, "load pages in a browser (needs the `render` extra)"),
    "wait_for": ("CSS", "with --render, a page is not finished until this matches"),
}


def add_crawl_options(parser: argparse.ArgumentParser, *, with_job: bool = True) -> None:
    add = parser.add_argument
    for flag, (setting, check, value, meaning) in _SETTINGS.items():
        if with_job or flag != "--job":
            add(flag, dest=setting, type=check, metavar=value, help=meaning)
    for flag, (setting, value, meaning) in _SWITCHES.items():
        add(flag, dest=setting, action="store_const", const=value, help=meaning)
    for name, (metavar, meaning) in _ARGUMENTS.items():
        if metavar is None:
            add(f"--{name}", action="store_const", const="1", help=meaning)
        else:
            action = "append" if name in ADDING_UP else "store"
            add(flag_of(name), action=action, type=_filled, metavar=metavar, help=meaning)


def chosen_settings(opts: argparse.Namespace) -> dict[str, str]:
    """Those of `-s` and of the options together."""
    settings = dict(assignments("-s", opts.set))
    for flag, (name, *_) in (_SETTINGS | _SWITCHES).items():
        if (value := getattr(opts, name, None)) is not None:
            for each, wanted in (job_settings(value) if flag == "--job" else {name: value}).items():
                if settings.setdefault(each, wanted) != wanted:
                    raise UsageError(f"{flag} conflicts with -s {each}: give one of them")
    return settings


def job_settings(job: str) -> dict[str, str]:
    """A project's own FRONTIER_URL would win over a folder, so both are set."""
    folder, url = ("", job) if "://" in job else (job, "")
    return {"JOBDIR": folder, "FRONTIER_URL": url}


def chosen_arguments(opts: argparse.Namespace) -> dict[str, Any]:
    """Those of `-a` and of the options together."""
    given = assignments("-a", opts.spargs)
    arguments: dict[str, Any] = dict(given)
    for name in ADDING_UP:
        patterns = [value for key, value in given if key == name] + (getattr(opts, name) or [])
        if patterns:
            arguments[name] = patterns if len(patterns) > 1 else patterns[0]
    for name in argument_options(opts):
        if name not in ADDING_UP:
            set_argument(arguments, name, getattr(opts, name), flag_of(name))
    return arguments


def flag_of(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


def set_argument(arguments: dict[str, Any], name: str, value: str, spelling: str) -> None:
    if arguments.setdefault(name, value) != value:
        raise UsageError(f"{spelling} conflicts with -a {name}: give one of them")


def argument_options(opts: argparse.Namespace) -> Iterable[str]:
    """The names of the arguments that were given as options."""
    return [name for name in _ARGUMENTS if getattr(opts, name) is not None]
