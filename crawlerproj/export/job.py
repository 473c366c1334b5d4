"""A job as a file: its rows, its links, its skips or its archive."""

from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.core.errors import UsageError
from crawlerproj.core.helpers.mapping import usable_cores
from crawlerproj.core.output import FORMATS
from crawlerproj.core.result import FIELDS
from crawlerproj.export import rows
from crawlerproj.export.cdxj import write_cdxj
from crawlerproj.export.changes import changed_rows
from crawlerproj.export.file import quiet_broken_pipe, replacing
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import change_of, open_job, record_batches
from crawlerproj.export.selection import Selection, spelled
from crawlerproj.export.tables import stream_rows, write_rows
from crawlerproj.export.wacz import write_wacz
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import round_of
from crawlerproj.http.access import DEFAULT_USER_AGENT
from crawlerproj.politeness.robots import product_token

__all__ = ["Exported", "Selection", "export"]

_ARCHIVE_FORMATS = {"cdxj": (write_cdxj, "row"), "wacz": (write_wacz, "page")}
_FORMATS = (*FORMATS, "parquet", *_ARCHIVE_FORMATS)
_BUILT_IN_SPIDERS = ("site", "urls", "web")


class Exported(NamedTuple):
    written: int
    unit: str = "row"
    opted_out: int = 0
    """Pages that --respect-opt-outs left out."""


def export(
    job: str,
    target: str,
    selection: Selection,
    s3: S3Options = FROM_ENVIRONMENT,
    *,
    user_agent: str = DEFAULT_USER_AGENT,
    processes: int | None = None,
) -> Exported:
    """Write FILE, FILE:FORMAT or "-"."""
    name, format = _name_and_format(target)
    if format in _ARCHIVE_FORMATS and selection.given:
        raise UsageError(
            f"a .{format} file covers the whole archive: drop {spelled(selection.given)}"
        )
    if format == "parquet" and selection.follow:
        raise UsageError("a Parquet file cannot be read until it is whole: drop --follow")
    with (
        closing(open_job(job, wait=selection.follow)) as reader,
        closing(Bodies(reader, job, s3)) as bodies,
    ):
        if format in _ARCHIVE_FORMATS:
            write, unit = _ARCHIVE_FORMATS[format]
            with replacing(name) as destination:
                return Exported(write(reader, bodies, destination.stream), unit)

        bot = product_token(user_agent)
        pages = PageReader(reader, bodies, selection, bot, processes or usable_cores())
        batches, columns = _batches_and_columns(reader, pages, selection)
        if selection.follow:
            with quiet_broken_pipe():
                count = stream_rows(batches, name, format, columns)
        else:
            with replacing(name) as destination:
                count = write_rows(chain.from_iterable(batches), format, columns, destination)
        pages.warn_of_gaps()
        return Exported(count, opted_out=pages.opted_out)


def _batches_and_columns(
    reader: JobReader, pages: PageReader, selection: Selection
) -> tuple[Iterable[Iterable[str]], tuple[str, ...]]:
    if selection.skipped:
        return [rows.skip_rows(reader)], rows.SKIP_FIELDS
    batches = record_batches(reader, selection)
    if selection.links:
        return (_link_lines(records, pages) for records in batches), rows.LINK_FIELDS
    results = (_result_lines(records, pages) for records in batches)
    if reader.notes().get("spider") in _BUILT_IN_SPIDERS:
        return results, (*FIELDS, *rows.added_fields(selection))
    return results, ()  # Any other spider's columns are those of its items.


def _link_lines(records: Iterable[Record], pages: PageReader) -> Iterable[str]:
    if pages.selection.changed:
        current = round_of(pages.reader)
        records = (record for record in records if change_of(record, current))
    return rows.link_rows(records, pages)


def _result_lines(records: Iterable[Record], pages: PageReader) -> Iterable[str]:
    if pages.selection.given <= {"since", "follow"}:
        return chain.from_iterable(map(json_rows, records))
    make_rows = changed_rows if pages.selection.changed else rows.result_rows
    return (row.to_json() for row in make_rows(records, pages))


def _name_and_format(target: str) -> tuple[str, str]:
    name, _, format = target.rpartition(":")
    if not name or format not in _FORMATS:
        name = target
        format = "jsonl" if name == "-" else Path(name).suffix.removeprefix(".").lower()
    if "://" in name:
        raise UsageError("export writes to a local file, not to a URL")
    if format not in _FORMATS:
        raise UsageError(
            f"cannot tell the format of {name}: "
            "use .json, .jsonl, .csv, .xml, .parquet, .wacz or .cdxj"
        )
    return name, format
