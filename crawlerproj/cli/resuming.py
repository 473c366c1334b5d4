"""From the command that a job has stored to one that carries it on from here."""

import argparse
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from getpass import getpass
from pathlib import Path
from urllib.parse import quote

from crawlerproj.cli.crawl_options import (
    ADDING_UP,
    JOB_SETTINGS,
    add_crawl_options,
    chosen_arguments,
    chosen_settings,
    job_settings,
)
from crawlerproj.cli.project import settings_module
from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import printable
from crawlerproj.core.secrecy import HIDDEN
from crawlerproj.core.urls import redact
from crawlerproj.frontier.rounds import RoundState, noted_round
from crawlerproj.job.invocation import SETTINGS_VARIABLE, Invocation
from crawlerproj.job.location import STORE_NOTE, store_location

_INPUT_SETTINGS = ("COOKIES_FILE", "CA_FILE")
_URL_WITH_HIDDEN_PASSWORD = re.compile(rf"[^\s,]*?[:/]{re.escape(HIDDEN)}@[^\s,/]*")
_HIDDEN_PARAMETER = re.compile(rf"([\w%-]+)={re.escape(HIDDEN)}")


@dataclass
class _Command:
    """A command, with each option in its spelling as a setting or an argument."""

    words: list[str]
    """All the rest."""
    settings: dict[str, str]
    arguments: list[tuple[str, str]]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "_Command":
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("-s", "--set", action="append", default=[])
        parser.add_argument("-a", dest="spargs", action="append", default=[])
        add_crawl_options(parser)
        opts, others = parser.parse_known_args(words)
        return cls.of(opts, others)

    @classmethod
    def of(cls, opts: argparse.Namespace, others: list[str]) -> "_Command":
        arguments = [
            (name, each)
            for name, value in chosen_arguments(opts).items()
            for each in (value if isinstance(value, list) else [value])
        ]
        return cls(others, chosen_settings(opts), arguments)

    def change(self, changes: "_Command") -> None:
        replaced = {name for name, _ in changes.arguments if name not in ADDING_UP}
        kept = [pair for pair in self.arguments if pair[0] not in replaced]
        self.arguments = list(dict.fromkeys(kept + changes.arguments))
        self.settings |= changes.settings
        self.words += changes.words

    def inputs(self) -> list[str]:
        """The files that it reads."""
        named = [dict(self.arguments).get("file"), *map(self.settings.get, _INPUT_SETTINGS)]
        spiders = [word for word in self.words if word.endswith(".py")]
        return [name for name in (*named, *spiders) if name and name != "-"]

    def to_words(self) -> list[str]:
        words = list(self.words)
        for flag, pairs in (("-a", self.arguments), ("-s", self.settings.items())):
            for name, value in pairs:
                words += [flag, f"{name}={value}"]
        return words


def prepare_resume(
    job: str, notes: Mapping[str, str], opts: argparse.Namespace, more_words: list[str]
) -> Invocation:
    """Also moves this process to the directory and the project in which the job was run."""
    stored = Invocation.from_notes(notes)
    if stored is None or not stored.can_be_resumed:
        raise UsageError(f"no crawl command made {redact(job)}: run the program that did, again")
    # --again and RETRY_FAILED queue URLs again, which only the run that is given them should do.
    words = [word for word in stored.words if word != "--again"]
    words.remove(stored.name)
    command, changes = _Command.parse([stored.name, *words]), _Command.of(opts, more_words)
    if changes.settings.keys() & JOB_SETTINGS:
        raise UsageError("resume takes its job as JOB alone")
    whole_job = job if "://" in job else str(Path(job).resolve())
    directory = _directory(whole_job, stored, command)
    if command.settings.get("CONTENT_STORE") and STORE_NOTE in notes:
        command.settings["CONTENT_STORE"] = store_location(whole_job, notes[STORE_NOTE])
    command.settings.pop("RETRY_FAILED", None)
    last = noted_round(notes)
    if "RECRAWL_AFTER" in changes.settings or (last and last.state is RoundState.COMPLETE):
        command.settings.pop("OFFLINE", None)
    command.change(changes)
    if opts.RECRAWL_AFTER is not None:
        del command.settings["RECRAWL_AFTER"]
        command.words.append("--again")
    if ("file", "-") in command.arguments and sys.stdin.isatty():
        raise UsageError("the job's list came from a pipe: pipe it in again, or give -a file=FILE")
    if directory != Path.cwd():
        print(f"Resuming in {printable(str(directory))}", file=sys.stderr)
        os.chdir(directory)
        job = whole_job
    command.settings |= job_settings(job)
    _enter_project(stored)
    return replace(stored, words=list(map(with_secrets, command.to_words())))


def _directory(job: str, stored: Invocation, command: _Command) -> Path:
    """Where its relative paths lead: the first likely place that has the files that it reads."""
    places = [Path(stored.directory)] if stored.directory else []
    former = Path(command.settings.get("JOBDIR") or "/")
    if places and former.is_relative_to(places[0]):
        former = former.relative_to(places[0])
    parts, kept = Path(job).parts, len(former.parts)
    if 0 < kept < len(parts) and parts[-kept:] == former.parts:
        places.append(Path(*parts[:-kept]))  # It has moved with its surroundings.
    places = [place for place in (*places, Path.cwd(), Path(job).parent) if place.is_dir()]
    complete = (
        place for place in places if all((place / file).exists() for file in command.inputs())
    )
    return next(complete, places[0])


def _enter_project(stored: Invocation) -> None:
    if stored.settings_module:
        os.environ[SETTINGS_VARIABLE] = stored.settings_module
    elif stored.program == "scrapy":
        os.environ[SETTINGS_VARIABLE] = settings_module()
    settings_module()  # A project that has moved is found by its scrapy.cfg, and comes first.
    if stored.settings_root:
        sys.path.append(stored.settings_root)


def with_secrets(word: str) -> str:
    """Ask for what was starred out."""
    name, _, value = word.partition("=")
    if value == HIDDEN or (value.startswith(("{", "[")) and HIDDEN in value):
        return f"{name}={_ask(name)}"
    word = _HIDDEN_PARAMETER.sub(lambda found: f"{found[1]}={_ask(found[1])}", word)
    return _URL_WITH_HIDDEN_PASSWORD.sub(
        lambda url: url[0].replace(HIDDEN, quote(_ask(f"the password in {url[0]}"), safe="")), word
    )


def _ask(what: str) -> str:
    what = printable(what)
    if sys.stdin.isatty():
        try:
            return getpass(f"The job does not store {what}. Type it: ")
        except EOFError:
            pass
    raise UsageError(
        f"the job does not store {what}, and there is no terminal to ask on: give it with -s or "
        "-a, or fill in the command that status shows and run that"
    )
