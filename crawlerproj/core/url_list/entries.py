"""A list's entries, streamed."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from crawlerproj.core.errors import UsageError
from crawlerproj.core.url_list.layout import Layout, find_layout, has_scheme
from crawlerproj.core.url_list.lines import Line, ListError, read_lines
from crawlerproj.core.url_list.rows import Row, is_blank_or_comment, read_rows
from crawlerproj.core.urls import redact, unwrap

logger = logging.getLogger(__name__)

_SAMPLE_LINES = 200
_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s++(?=\W?https?://)", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(r"(?<=\s)#(?:\s|$)")
_NEXT_URL = re.compile(r"[\s,;|](?=[\"']?https?://)", re.IGNORECASE)


def read_url_list(source: str) -> Iterator[str]:
    """The entries of a file, or of standard input for "-", as given and with their repeats.

    An entry need not be a URL. Raises UsageError if the list cannot be read, or in two ways.
    """
    name = "on standard input" if source == "-" else redact(source)
    try:
        with (
            nullcontext(sys.stdin.buffer)
            if source == "-"
            else Path(source).expanduser().open("rb") as file
        ):
            yield from _entries(read_lines(file))
    except OSError as error:
        raise UsageError(f"Cannot read the URL list {name}: {error.strerror or error}") from None
    except ListError as error:
        raise UsageError(f"Cannot read the URL list {name}: {error}") from None


def _entries(lines: Iterator[Line]) -> Iterator[str]:
    sample = _take_sample(lines)
    layout = find_layout(sample)
    for row in read_rows(chain(sample, lines), layout.separator):
        if row.number < layout.first_line:
            logger.info("Line %d of the URL list is a title or header", row.number)
        elif layout.header and row.cells == layout.header.cells:
            continue
        elif layout.separator:
            yield from _in_table(row, layout)
        else:
            yield from _in_line(row.cells[0])


def _take_sample(lines: Iterator[Line]) -> list[Line]:
    sample: list[Line] = []
    for line in lines:
        if sample or not is_blank_or_comment(line.text):
            sample.append(line)
        if len(sample) == _SAMPLE_LINES:
            break
    return sample


def _in_table(row: Row, layout: Layout) -> list[str]:
    cells, column = row.cells, layout.column
    if column >= len(cells):
        return [unwrap(row.text)]
    is_last = layout.header is not None and column == len(layout.header.cells) - 1
    if is_last and layout.separator in (",", ";", "|") and any(cells[column + 1 :]):
        # The row is wider than its header: the URL holds the separator and lacks quotes.
        return [layout.separator.join(cells[column:])]
    return [cells[column]] if cells[column] else []


def _in_line(text: str) -> list[str]:
    if " " in text or "\t" in text:
        if bullet := _BULLET.match(text):
            text = text[bullet.end() :]
        text = unwrap(_TRAILING_COMMENT.split(text, maxsplit=1)[0])
    if text.count("://") > 1:
        urls = [url.strip(" \t,;|\"'") for url in _NEXT_URL.split(text)]
        # After a "?", a comma and another URL are part of the query.
        if has_scheme(urls[0]) and (text.split() != [text] or "?" not in urls[0]):
            return list(filter(None, urls))
    return [text]
