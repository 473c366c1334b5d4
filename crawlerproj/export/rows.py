"""The rows of an export: results, links or skips."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crawlerproj.core.output import to_json
from crawlerproj.export.duplicates import DuplicateOf, has_content, judge_duplicates
from crawlerproj.export.pages import PageReader
from crawlerproj.export.records import is_document, is_page, row_url, succeeded
from crawlerproj.export.selection import Selection
from crawlerproj.frontier.jobs import final_record, rows
from crawlerproj.frontier.model import Purpose, Record, State
from crawlerproj.frontier.protocol import JobReader

LINK_FIELDS = ("source", "target", "text", "kind", "rel")
SKIP_FIELDS = ("url", "reason", "depth", "referrer")
_FULL_FIELDS = (
    "final_url",
    "depth",
    "referrer",
    "content_type",
    "content_hash",
    "duplicate_of",
    "near_duplicate_of",
    "last_error",
)
_META_FIELDS = (
    *("description", "canonical", "language", "first_heading", "published", "modified"),
    *("robots", "opt_outs"),
)
_ADDED_BY = {
    "changed": ("change",),
    "full": _FULL_FIELDS,
    "meta": _META_FIELDS,
    "text": ("text",),
    "markdown": ("markdown",),
}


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


def added_fields(selection: Selection) -> list[str]:
    given = selection.given
    names = [name for option in _ADDED_BY if option in given for name in _ADDED_BY[option]]
    has_diff = selection.changed and (selection.text or selection.markdown)
    return [*names, *(["diff"] if has_diff else [])]


def result_rows(records: Iterable[Record], pages: PageReader) -> Iterator[Row]:
    selection = pages.selection
    records = (record for record in records if record.visit and record.visit.rows)
    read = pages.read(filter(is_document, records) if selection.pages else records)
    judged = ((record, extract, DuplicateOf()) for record, extract in read)
    blank = dict.fromkeys(added_fields(selection))
    for record, extract, verdict in (
        judge_duplicates(read) if selection.finds_duplicates else judged
    ):
        if selection.unique and verdict != DuplicateOf():
            continue
        added = blank | extract.fields
        if selection.full:
            added |= _full_fields(pages.reader, record, verdict)
        # A list may name one page several times. Those rows follow the first.
        repeats = range(1, len(record.link.entries) if has_content(record) else 0)
        for number, row in enumerate(rows(record)):
            if number not in repeats:
                yield Row(record, row, added)
            elif not selection.unique:
                original = {"duplicate_of": verdict.duplicate_of or row_url(record)}
                yield Row(record, row, added | original if selection.full else added)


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
    values = (
        _final_url(reader, record),
        link.depth,
        link.referrer,
        visit.content_type,
        visit.content_hash,
        verdict.duplicate_of,
        verdict.near_duplicate_of,
        visit.failed_attempt and visit.failed_attempt.error,
    )
    return dict(zip(_FULL_FIELDS, values, strict=True))


def _final_url(reader: JobReader, record: Record) -> str | None:
    if not record.link.host:
        return None  # A list entry that is no URL.
    last = final_record(reader, record)
    return (last.visit and last.visit.location) or last.link.url
