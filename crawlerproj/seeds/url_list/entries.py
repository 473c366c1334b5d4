"""A list's entries, streamed."""

import io
import logging
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path

from crawlerproj.core.errors import UsageError
from crawlerproj.core.text_file import UnreadableFileError
from crawlerproj.core.urls import redact, unwrap
from crawlerproj.seeds.url_list.cells import urls_in
from crawlerproj.seeds.url_list.formats import read_lists
from crawlerproj.seeds.url_list.layout import Layout, find_layout
from crawlerproj.seeds.url_list.rows import Row, is_blank_or_comment, read_rows

logger = logging.getLogger(__name__)

_SAMPLE_LINES = 200
_JUST_A_URL = re.compile(r"(?:https?://|[a-z0-9-]++\.)(?:[!-9;-~]++|:(?!//))++")
_TITLE = "is taken for a title and left out: %r. Begin a URL with http://, and a title with #"
_NOTE = "has words after its URL, which are left out: %r. Write a space in a URL as %%20"


class _Warnings:
    """One of each kind, since a list may have a note on every line."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def give(self, message: str, row: Row, example: str) -> None:
        if message not in self._given:
            self._given.add(message)
            text = f"Line %d of the URL list {message}. Other such lines get no warning"
            logger.warning(text, row.number, redact(example)[:60])


def read_url_list(source: str) -> Iterator[str]:
    """The entries of a file, or of standard input for "-", as given and with their repeats.

    An entry need not be a URL. Raises UsageError if the list cannot be read, or in two ways.
    """
    name = "on standard input" if source == "-" else redact(source)
    try:
        with _open(source) as file:
            for lines in read_lists(file):
                yield from _entries(lines)
    except (OSError, EOFError, zlib.error, UnreadableFileError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read the URL list {name}: {reason}") from None


@contextmanager
def _open(source: str) -> Iterator[io.BufferedReader]:
    if source != "-":
        # Unlike pathlib, this takes "~name" for a file's name when there is no such user.
        with Path(os.path.expanduser(source)).open("rb") as file:  # noqa: PTH111
            yield file
    elif sys.stdin is None:
        raise UnreadableFileError("it is closed")
    else:
        file = io.BufferedReader(sys.stdin.buffer)  # type: ignore[arg-type]
        try:
            yield file
        finally:
            file.detach()  # Standard input stays open.


def _entries(texts: Iterable[str]) -> Iterator[str]:
    lines = dropwhile(lambda line: is_blank_or_comment(line[1]), enumerate(texts, 1))
    sample = list(islice(lines, _SAMPLE_LINES))
    layout, warnings = find_layout(sample), _Warnings()
    if layout.separator:
        labelled = layout.header is not None and layout.column > 0
        rows = read_rows(chain(sample, lines), layout.separator, labelled=labelled)
        yield from _in_rows(rows, layout, warnings)
        return
    for line in chain(sample, lines):
        # A short cut for most lines.
        if _JUST_A_URL.fullmatch(line[1]) and line[0] >= layout.first_line:
            yield line[1]
        else:
            yield from _in_rows(read_rows([line], None), layout, warnings)


def _in_rows(rows: Iterable[Row], layout: Layout, warnings: _Warnings) -> Iterator[str]:
    for row in rows:
        if layout.header and row.cells == layout.header.cells:
            continue
        if row.number < layout.first_line:
            if not row.text.startswith("sep="):  # Excel's hint at the separator.
                warnings.give(_TITLE, row, row.text.strip())
        else:
            cell = _url_cell(row, layout)
            if _JUST_A_URL.fullmatch(cell):
                yield cell
            elif not cell:
                logger.warning("Line %d of the URL list has no URL, and is left out", row.number)
            else:
                yield from urls_in(cell, partial(warnings.give, _NOTE, row))


def _url_cell(row: Row, layout: Layout) -> str:
    cells, column = row.cells, layout.column
    if column >= len(cells):
        return unwrap(row.text)
    is_last = layout.header is not None and column == len(layout.header.cells) - 1
    if is_last and layout.separator in (",", ";", "|") and any(cells[column + 1 :]):
        # The row is wider than its header: the URL holds the separator and lacks quotes.
        return layout.separator.join(cells[column:])
    return cells[column]
