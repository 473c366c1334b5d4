"""The command that started a run, as its job keeps it so that `resume` can repeat it."""

import json
import os
import shlex
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from traceback import walk_stack
from typing import ClassVar

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.output import printable
from crawlerproj.core.secrecy import hide_in_command
from crawlerproj.core.urls import redact

SETTINGS_VARIABLE = "SCRAPY_SETTINGS_MODULE"
_CRAWLING_COMMANDS = ("crawl", "runspider", "audit", "demo")
_COMMAND_NOTE, _INVOCATION_NOTE = "command", "invocation"


@dataclass(frozen=True)
class Invocation:
    program: str
    words: list[str]
    directory: str | None = None
    settings_module: str | None = None
    settings_root: str | None = None
    """The folder from which that module was imported."""

    declared: ClassVar["Invocation | None"] = None
    """This process's, where `crawlerproj` has started the command."""

    @classmethod
    def current(cls) -> "Invocation | None":
        """Return this process's command with its secrets hidden, or None if it has none."""
        found = cls.declared
        if found is None:
            if not is_scrapy_command() or len(sys.orig_argv) <= len(sys.argv):
                return None
            # Scrapy has taken the command's name out of sys.argv.
            words = sys.orig_argv[-len(sys.argv) :]
            found = cls(program_name(), words)
        module = os.environ.get(SETTINGS_VARIABLE)
        return replace(
            found,
            words=hide_in_command(found.words),
            directory=str(Path.cwd()),
            settings_module=module,
            settings_root=_root_of(module) if module else None,
        )

    @classmethod
    def from_notes(cls, notes: Mapping[str, str]) -> "Invocation | None":
        """Jobs of version 0.1 have only the command, quoted as for a shell."""
        try:
            if _INVOCATION_NOTE in notes:
                stored = dict(json.loads(notes[_INVOCATION_NOTE]))
                stored.pop("is_brief", None)  # Format 2 has it.
                return cls(**stored)
            if _COMMAND_NOTE in notes:
                program, *words = shlex.split(notes[_COMMAND_NOTE])
                return cls(program, words)
        except (ValueError, TypeError) as error:
            raise CrawlerError(f"the job's command is damaged: {error}") from error
        return None

    @property
    def name(self) -> str:
        return next((word for word in self.words if not word.startswith("-")), "")

    @property
    def can_be_resumed(self) -> bool:
        """False for a project's own command, or a script that calls Scrapy's command line."""
        return self.name in _CRAWLING_COMMANDS

    def to_notes(self) -> dict[str, str]:
        command = printable(shlex.join([self.program, *self.words]))
        return {_COMMAND_NOTE: command, _INVOCATION_NOTE: json.dumps(asdict(self))}


def is_scrapy_command() -> bool:
    """Whether Scrapy's command line is running. A program may have merely imported it."""
    innermost = sys._current_frames().get(threading.main_thread().ident or 0)
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(innermost))
    return "scrapy.cmdline" in modules


def program_name() -> str:
    return "scrapy" if "scrapy" in Path(sys.argv[0]).parts[-2:] else "crawlerproj"


def job_command(name: str, job: str, *more: str) -> str:
    """A command for the user to type."""
    return printable(shlex.join([program_name(), name, redact(job), *more]))


def _root_of(module: str) -> str | None:
    with suppress(KeyError, TypeError, IndexError):
        file = Path(vars(sys.modules[module])["__file__"])
        return str(file.parents[module.count(".") + (file.stem == "__init__")])
    return None
