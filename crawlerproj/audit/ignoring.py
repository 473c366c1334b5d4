"""The user's patterns for URLs whose findings do not count."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from crawlerproj.audit.wording import readable, without_secrets
from crawlerproj.core.errors import UsageError
from crawlerproj.core.secrecy import HIDDEN
from crawlerproj.core.text_file import UnreadableFileError, read_lines
from crawlerproj.core.urls import unwrap

MAX_LINES = 10_000
_COMMENT = re.compile(r"(?:^|\s)#.*")


class Ignored:
    """Raises `UsageError` for a pattern or a file that cannot be used."""

    def __init__(self, patterns: Iterable[str] = (), files: Iterable[str] = ()) -> None:
        self._patterns = [_compile(pattern, "--ignore") for pattern in patterns]
        self._patterns += [pattern for file in files for pattern in _read(file)]

    def __call__(self, url: str) -> bool:
        """A URL that was pasted in matches itself, though its "?" means something to `re`."""
        if not self._patterns:
            return False
        spellings = {url, readable(url), without_secrets(url), readable(without_secrets(url))}
        return any(
            pattern.search(spelling) or pattern.pattern == _with_plain_stars(spelling)
            for pattern in self._patterns
            for spelling in spellings
        )


def _with_plain_stars(text: str) -> str:
    """A URL that was pasted from a report may have a hidden value."""
    return text.replace(HIDDEN, re.escape(HIDDEN))


def _read(file: str) -> Iterator[re.Pattern[str]]:
    try:
        with Path(file).expanduser().open("rb") as stream:
            lines = list(islice(read_lines(stream), MAX_LINES + 1))
    except (OSError, UnreadableFileError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"cannot read the ignore file {file}: {cause}") from error
    if len(lines) > MAX_LINES:
        raise UsageError(f"the ignore file {file} has over {MAX_LINES:,} lines")
    for number, line in enumerate(lines, 1):
        if pattern := unwrap(_COMMENT.sub("", line.strip())):
            yield _compile(pattern, f"{file}, line {number}")


def _compile(pattern: str, place: str) -> re.Pattern[str]:
    if not pattern:
        raise UsageError(f"{place}: an empty pattern would ignore everything")
    try:
        return re.compile(_with_plain_stars(pattern))
    except re.error as error:
        raise UsageError(f"{place}: {pattern} is no regular expression: {error}") from error
