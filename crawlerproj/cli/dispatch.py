"""From what was typed after `crawlerproj` to the command that it names."""

import argparse
import os
import pkgutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crawlerproj import __version__
from crawlerproj.cli.base import PlainCommand, likely
from crawlerproj.cli.project import OUR_SETTINGS, read_settings, settings_module
from crawlerproj.cli.start_url import is_address
from crawlerproj.core.errors import UsageError
from crawlerproj.core.garbage import collect_garbage_seldom, loading_for_good
from crawlerproj.job.invocation import SETTINGS_VARIABLE, Invocation

_OUR_COMMANDS = "crawlerproj.commands"
_OUR_WORDS = ("site", "urls", "web", "localhost")
_HELP = """\
Examples:
  crawlerproj https://example.com/ -O pages.jsonl        a row for each page
  crawlerproj https://example.com/ -O docs/              each page as Markdown
  crawlerproj audit https://example.com/ -O report.html  all that is broken
  crawlerproj crawl urls -a file=urls.txt -O rows.csv    check a list of URLs

Commands:
  URL           Crawl a site. The same as: crawl site -a start_url=URL
  audit URL     Find broken links, images and anchors, and more
  resume JOB    Carry on with a job that was stopped
  status JOB    Show how far a job is, or what became of one URL
  export JOB    Write a job's rows, text, links or archive to a file
  report JOB    Write what is wrong with a job's site to a file
  steer JOB     Change what a job does, even while it runs
  jobs          List jobs, or delete one
  crawl SPIDER  Run site, urls, web or a project's spider; or runspider FILE
  demo          Crawl the bundled sample site

Options of a crawl, besides -O FILE and -s NAME=VALUE:
  --job FOLDER  --delay SECONDS  --depth N  --max-pages N  --sitemap  --offline
  --allow REGEX  --deny REGEX  --outside  --subdomains  --within PATH  --again
  --render  --wait-for CSS  --cookies FILE  --assets  --markdown  --field N=CSS
COMMAND --help says more. Scrapy's commands work too: shell, fetch, parse, ...\
"""


def dispatch(words: list[str]) -> None:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    name = next((word for word in words if not word.startswith("-")), None)
    if name is None:
        _answer_options(words)
    elif name in _modules_in(_OUR_COMMANDS) or (not is_address(name) and name in _other_commands()):
        words.remove(name)
        if name == "crawl" and words and words[0].isidentifier() and words[0] not in _OUR_WORDS:
            os.environ[SETTINGS_VARIABLE] = settings_module()  # It is a spider of this project.
        run(Invocation("crawlerproj", [name, *words]))
    elif is_address(name) or (words[0] != name and any(map(is_address, words))):
        run(Invocation("crawlerproj", ["crawl", *words]))
    else:
        hint = likely(name, [*_modules_in(_OUR_COMMANDS), *_other_commands()])
        if name in ("site", "urls", "web"):
            hint = f"did you mean crawl {name}?"
        raise UsageError(f"{name} is neither a command nor a URL: {hint}")


def run(invocation: Invocation) -> None:
    """Run a command, and exit with its code."""
    Invocation.declared = invocation
    collect_garbage_seldom()
    name, *words = invocation.words
    is_ours = name in _modules_in(_OUR_COMMANDS)
    with loading_for_good():
        command = import_module(f"{_OUR_COMMANDS}.{name}").Command() if is_ours else None
    if isinstance(command, PlainCommand):
        _run_without_scrapy(command, words)
    else:
        _run_in_scrapy(name, words, command)


def _answer_options(words: list[str]) -> None:
    if words in (["--version"], ["-V"]):
        print(f"crawlerproj {__version__}")
    elif not words or {"-h", "--help"} & set(words):
        print(_HELP)
    else:
        hint = likely(words[0], ["--help", "--version"])
        raise UsageError(f"{words[0]} needs a URL or a command: {hint}")


def _run_without_scrapy(command: PlainCommand, words: list[str]) -> None:
    """The steps of Scrapy's `execute`, which takes longer to import than these take to run."""
    parser = _Parser(description=command.long_desc())
    command.settings = read_settings()
    command.add_options(parser)
    opts, args = parser.parse_known_args(words)
    command.process_options(args, opts)
    if opts.profile:
        import cProfile

        cProfile.runctx("command.run(args, opts)", {}, locals(), opts.profile)
    else:
        command.run(args, opts)
    sys.exit(command.exitcode)


class _Parser(argparse.ArgumentParser):
    def _parse_optional(self, arg_string: str):  # type: ignore[no-untyped-def]
        """In `-O -:json`, the second word is a value."""
        return None if arg_string.startswith("-:") else super()._parse_optional(arg_string)


def _run_in_scrapy(name: str, words: list[str], our_command: Any) -> None:
    from scrapy.cmdline import execute
    from scrapy.utils.project import get_project_settings

    from crawlerproj.engine.scrapy_internals import offer_only

    os.environ[SETTINGS_VARIABLE] = os.environ.get(SETTINGS_VARIABLE) or OUR_SETTINGS
    read_settings()  # For its one-line errors.
    settings = get_project_settings()
    theirs = settings["COMMANDS_MODULE"]
    if our_command and (theirs == _OUR_COMMANDS or name not in _modules_in(theirs)):
        offer_only(name, our_command)
    settings["EDITOR"] = os.environ.get("EDITOR", settings["EDITOR"])
    execute(["crawlerproj", name, *words], settings)


def _other_commands() -> list[str]:
    """Scrapy's own, its plug-ins' and the project's."""
    from importlib.metadata import entry_points

    plugged_in = entry_points(group="scrapy.commands").names
    project = read_settings().get("COMMANDS_MODULE") if SETTINGS_VARIABLE in os.environ else None
    return [*_modules_in("scrapy.commands"), *plugged_in, *_modules_in(project)]


def _modules_in(package: str | None) -> list[str]:
    """Nothing is imported for this."""
    top, *parts = (package or "").split(".")
    spec = find_spec(top) if top else None
    roots = (spec and spec.submodule_search_locations) or ()
    folders = [str(Path(root, *parts)) for root in roots]
    return [module.name for module in pkgutil.iter_modules(folders)]
