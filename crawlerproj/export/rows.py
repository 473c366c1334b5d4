"""The rows of an export: results, links or skips."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crawlerproj.core.output import to_json
from crawlerproj.export.duplicates import DuplicateOf, has_content, judge_duplicates
from crawlerproj.export.extract import Extract
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import is_document, is_page, is_standard_row, row_url, succeeded
from crawlerproj.frontier.jobs import final_record, rows
from crawlerproj.frontier.model import Purpose, Record, State
from crawlerproj.frontier.protocol import JobReader

LINK_FIELDS = ("source", "target", "text", "kind", "rel")
SKIP_FIELDS = ("url", "reason", "depth", "referrer")


class Row(NamedTuple):
    record: Record
    fields: dict[str, Any]
    """As the job stores them."""
    added: dict[str, Any]
    """By the export's options."""

    def to_json(self) -> str:
        """Join the two. A spider's field whose name is taken is renamed."""
        kept = {}
        for name, value in self.fields.items():
            if name in self.added:
                while name in self.added or name in self.fields:
                    name = f"item_{name}"
            kept[name] = value
        return to_json(kept | self.added)


def result_rows(records: Iterable[Record], pages: PageReader) -> Iterator[Row]:
    selection = pages.selection
    blank = dict.fromkeys(selection.added_fields)
    with_rows = (record for record in records if record.visit and record.visit.rows)
    for record, extract, verdict in _chosen(with_rows, pages):
        added = blank | extract.fields
        if selection.full:
            added |= _full_fields(pages.reader, record, verdict)
        # A list may name one page several times. Those rows follow the first.
        repeats = range(1, len(record.link.entries) if has_content(record) else 0)
        for number, row in enumerate(rows(record)):
            if extract.title and is_standard_row(row) and not row["title"]:  # It is a PDF.
                row["title"] = extract.title
            if number not in repeats:
                yield Row(record, row, added)
            elif not selection.unique:
                original = {"duplicate_of": verdict.duplicate_of or row_url(record)}
                yield Row(record, row, added | original if selection.full else added)


def documents_of(pages: PageReader) -> Iterator[tuple[Record, Extract]]:
    """Yield the last good version of each page that the options let through, with rows or not."""
    records = (each.archived for each in pages.reader.records() if each.skip_reason is None)
    return ((record, extract) for record, extract, _ in _chosen(records, pages))


def _chosen(
    records: Iterable[Record], pages: PageReader
) -> Iterator[tuple[Record, Extract, DuplicateOf]]:
    selection = pages.selection
    read = pages.read(filter(is_document, records) if selection.pages else records)
    if not selection.finds_duplicates:
        return ((record, extract, DuplicateOf()) for record, extract in read)
    return (page for page in judge_duplicates(read) if not (selection.unique and any(page[2])))


def link_rows(records: Iterable[Record], pages: PageReader) -> Iterator[str]:
    for record, extract in pages.read(filter(_has_links_of_ours, records)):
        for link in extract.links:
            yield to_json(dict(zip(LINK_FIELDS, (record.link.url, *link), strict=True)))


def skip_rows(reader: JobReader) -> Iterator[str]:
    set_aside = {state.host: state.set_aside for state, _ in reader.hosts() if state.set_aside}
    states = (State.REFUSED, State.SKIPPED, *([State.WAITING] if set_aside else []))
    for record in reader.records(*states):
        link = record.link
        reason = set_aside.get(link.host) if record.state is State.WAITING else record.skip_reason
        if reason is not None:
            for url in link.entries or (link.url,):
                values = (url, reason, link.depth, link.referrer)
                yield to_json(dict(zip(SKIP_FIELDS, values, strict=True)))


def _has_links_of_ours(record: Record) -> bool:
    """Of the assets only style sheets do: a page in an image's place is an error page."""
    if record.link.purpose is Purpose.ASSET and record.visit:
        return succeeded(record) and "css" in (record.visit.content_type or "").lower()
    return is_page(record) and succeeded(record)


def _full_fields(reader: JobReader, record: Record, verdict: DuplicateOf) -> dict[str, Any]:
    link, visit = record.link, record.visit
    assert visit is not None
    return {
        "final_url": _final_url(reader, record),
        "depth": link.depth,
        "referrer": link.referrer,
        "content_type": visit.content_type,
        "content_hash": visit.content_hash,
        **verdict._asdict(),
        "last_error": visit.failed_attempt and visit.failed_attempt.error,
    }


def _final_url(reader: JobReader, record: Record) -> str | None:
    if not record.link.host:
        return None  # A list entry that is no URL.
    last = final_record(reader, record)
    return (last.visit and last.visit.location) or last.link.url
