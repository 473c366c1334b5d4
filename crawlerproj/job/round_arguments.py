"""Keeping a round of a user's spider to the arguments with which it began."""

import argparse
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass

from crawlerproj.core.errors import UsageError
from crawlerproj.core.secrecy import HIDDEN, hide_in_value
from crawlerproj.job.invocation import Invocation

_NOTE = "arguments"
_SCRAPYDS_RUN_ID = "_job"


@dataclass(frozen=True)
class RoundArguments:
    have_changed: bool = False
    """Then this run must begin a new round."""
    notes: dict[str, str] = field(default_factory=dict)
    """To be stored together with the round."""


def check_arguments(
    arguments: Mapping[str, object] | None, notes: Mapping[str, str], run: int, *, again: bool
) -> RoundArguments:
    """Raise `UsageError` if they are not those of the job's round, unless a new one may begin."""
    if arguments is None:
        return RoundArguments()
    given = _digests(arguments)
    noted_in, stored = (
        json.loads(notes[_NOTE]) if _NOTE in notes else (0, _by_command(notes, given))
    )
    changed = ", ".join(sorted({name for name, _ in given.items() ^ stored.items()}))
    if changed and noted_in == run:
        raise UsageError(f"the job's other workers are running with other arguments: {changed}")
    if changed and not again:
        raise UsageError(
            f"the job's round began with other arguments: {changed}. Give those, or begin a new "
            "round with --again (-s RECRAWL_AFTER=0)"
        )
    return RoundArguments(bool(changed), {_NOTE: json.dumps([run, given])})


def _digests(arguments: Mapping[str, object]) -> dict[str, str]:
    """Return a digest of each argument that may not change, taken without its secrets."""
    hidden = {name: hide_in_value(name, value) for name, value in arguments.items()}
    return {
        name: hashlib.sha256(_text_of(value).encode(errors="replace")).hexdigest()[:16]
        for name, value in hidden.items()
        if name != _SCRAPYDS_RUN_ID and value is not HIDDEN
    }


def _text_of(value: object) -> str:
    """Spell a value the same in every process. A queue or a function is known by its type alone."""
    if is_dataclass(value) and not isinstance(value, type):
        value = hide_in_value("", {each.name: getattr(value, each.name) for each in fields(value)})
    if isinstance(value, Mapping):
        value = set(map(_text_of, value.items()))
    if isinstance(value, set | frozenset):
        value = sorted(map(_text_of, value))
    if isinstance(value, list | tuple):
        return json.dumps(list(map(_text_of, value)))
    return type(value).__name__ if " at 0x" in (text := str(value)) else text


def _by_command(notes: Mapping[str, str], given: dict[str, str]) -> dict[str, str]:
    """Return the digests of a job that noted none. Where its command is silent, `given` counts."""
    invocation = Invocation.from_notes(notes)
    if invocation is None or not invocation.can_be_resumed:
        return given
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-a", action="append", default=[])
    known, others = parser.parse_known_args(invocation.words)
    told = {name: value for name, _, value in (pair.partition("=") for pair in known.a)}
    options = {word[2:].partition("=")[0] for word in others if word.startswith("--")}
    unknown = options | {name for name, value in told.items() if value == HIDDEN}
    stored = _digests({name: value for name, value in told.items() if name not in unknown})
    return stored | {name: given[name] for name in unknown & given.keys()}
