"""A job as a file: its rows, its links, its skips, its pages or its archive."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.s3 import FROM_ENVIRONMENT, S3Options
from crawlerproj.core.helpers.mapping import usable_cores
from crawlerproj.core.result import FIELDS
from crawlerproj.export import rows
from crawlerproj.export.cdxj import write_cdxj
from crawlerproj.export.changes import changed_rows
from crawlerproj.export.file import quiet_broken_pipe, replacing
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import change_of, open_job, record_batches
from crawlerproj.export.selection import Selection
from crawlerproj.export.sitemap import write_sitemap
from crawlerproj.export.tables import stream_rows, write_rows
from crawlerproj.export.targets import FOLDER, Target, plan_targets
from crawlerproj.export.wacz import write_wacz
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import round_of
from crawlerproj.http.access import DEFAULT_USER_AGENT
from crawlerproj.politeness.robots import product_token

__all__ = ["Exported", "Selection", "export", "write_target"]

_ARCHIVE_FORMATS = {"cdxj": (write_cdxj, "row"), "wacz": (write_wacz, "page")}
_BUILT_IN_SPIDERS = ("site", "urls", "web")


class Exported(NamedTuple):
    written: int
    unit: str = "row"
    opted_out: int = 0
    """Pages that --respect-opt-outs left out."""
    unmatched: Sequence[str] = ()
    """The names of the --field selectors that matched on no page."""


def export(
    job: str,
    output: str,
    selection: Selection,
    s3: S3Options = FROM_ENVIRONMENT,
    *,
    processes: int | None = None,
) -> Exported:
    """Check and write one output, named as for -O."""
    [target] = plan_targets([output], selection)
    return write_target(job, target, s3, DEFAULT_USER_AGENT, processes)


def write_target(
    job: str, target: Target, s3: S3Options, user_agent: str, processes: int | None
) -> Exported:
    name, format, selection = target.name, target.format, target.selection
    with (
        closing(open_job(job, wait=selection.follow)) as reader,
        closing(Bodies(reader, job, s3)) as bodies,
    ):
        if format in _ARCHIVE_FORMATS:
            write, unit = _ARCHIVE_FORMATS[format]
            with replacing(name) as destination:
                return Exported(write(reader, bodies, destination.stream), unit)

        holds_pages = format in ("md", FOLDER, "sitemap")
        if holds_pages:
            selection = replace(selection, pages=True, meta=True, markdown=format != "sitemap")
        bot = product_token(user_agent)
        pages = PageReader(reader, bodies, selection, bot, processes or usable_cores())
        count = _write_pages(pages, target) if holds_pages else _write_rows(pages, target)
        if target.selection.finds_opt_outs:
            pages.warn_of_gaps()
        unit = "page" if holds_pages else "row"
        return Exported(count, unit, pages.opted_out, pages.unmatched_fields)


def _write_pages(pages: PageReader, target: Target) -> int:
    if target.format == "sitemap":
        return write_sitemap(pages, target.name)
    from crawlerproj.export import documents, folder  # They need the `text` extra.

    field_names = replace(target.selection, markdown=False).added_fields
    if target.format == FOLDER:
        return folder.write_folder(pages, field_names, target.name)
    with replacing(target.name) as destination:
        return documents.write_stream(pages, field_names, destination.stream)


def _write_rows(pages: PageReader, target: Target) -> int:
    batches, columns = _batches_and_columns(pages.reader, pages, target.selection)
    if target.selection.follow:
        with quiet_broken_pipe():
            return stream_rows(batches, target.name, target.format, columns)
    with replacing(target.name) as destination:
        return write_rows(chain.from_iterable(batches), target.format, columns, destination)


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
        return results, tuple(dict.fromkeys([*FIELDS, *selection.added_fields]))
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
