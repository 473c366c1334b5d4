"""Items as the job keeps them: a line of JSON for `export`, and a pickle if feeds need more."""

import json
import pickle
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from scrapy.exporters import JsonLinesItemExporter

from crawlerproj.core.output import to_json
from crawlerproj.core.result import FIELDS, ScrapeResult
from crawlerproj.frontier.jobs import json_rows
from crawlerproj.frontier.model import Record, Visit
from crawlerproj.items import is_field_name, with_fields


class StoredItem(NamedTuple):
    line: str
    pickled: str = ""
    """In base64. Empty if the line gives the item back, or if it cannot be pickled."""


def store_item(item: Any, *, is_row: bool) -> StoredItem | None:
    """Return the item as the job keeps it. `is_row` says that it began as a `ScrapeResult`."""
    if item is None:
        return None
    if is_row:
        return StoredItem(to_json(_as_row(item)))
    if type(item) is dict:
        with suppress(TypeError, ValueError, RecursionError):
            if json.loads(line := to_json(item)) == item:
                return StoredItem(line)
    return StoredItem(_as_scrapy_would_export(item), _pickled(item))


def pack_item(item: Any) -> str:
    """Return the item as one text: a pickle, or JSON for a row or what cannot be pickled."""
    if isinstance(item, ScrapeResult):
        return to_json(_as_row(item))
    return _pickled(item) or _as_scrapy_would_export(item)


def unpack_item(text: str) -> Any:
    return item_from_json(text) if text.startswith("{") else pickle.loads(b64decode(text))


def put_items(visit: Visit, items: Sequence[StoredItem]) -> None:
    visit.rows = "\n".join([item.line for item in items]) or None
    if any(item.pickled for item in items):
        visit.pickled_items = ",".join([item.pickled for item in items])


def items_of(record: Record) -> Iterator[Any]:
    """A record's items as objects. This unpickles, so it is for a run of the job alone."""
    pickles = (record.visit and record.visit.pickled_items) or ""
    lines, pickled = list(json_rows(record)), pickles.split(",")
    # The copies for a list entry's repeats come first, and are never pickled.
    for line, text in zip(lines, [""] * (len(lines) - len(pickled)) + pickled, strict=False):
        try:
            item = unpack_item(text or line)
        except (ImportError, AttributeError):  # Its class has been renamed since.
            item = item_from_json(line)
        yield item


def item_from_json(line: str) -> Any:
    fields = json.loads(line)
    names = list(fields)
    if tuple(names[: len(FIELDS)]) != FIELDS or not all(map(is_field_name, names[len(FIELDS) :])):
        return fields
    return with_fields(ScrapeResult(*[fields.pop(name) for name in FIELDS]), fields)


def _pickled(item: Any) -> str:
    try:
        return b64encode(pickle.dumps(item, protocol=4)).decode()
    except Exception:
        return ""


def _as_row(item: Any) -> dict[str, Any]:
    """The eight fields first, then the others."""
    if isinstance(item, ScrapeResult):
        return vars(item)
    return {**dict.fromkeys(FIELDS), **ItemAdapter(item).asdict()}


def _as_scrapy_would_export(item: Any) -> str:
    """So that `export` agrees with `-O`, on dates and on a field's serializer."""
    line = BytesIO()
    try:
        JsonLinesItemExporter(line).export_item(item)
    except (TypeError, ValueError):  # It has no form for bytes, for one.
        return to_json({str(name): _as_json(value) for name, value in ItemAdapter(item).items()})
    return to_json(json.loads(line.getvalue()))


def _as_json(value: Any) -> Any:
    """A value that JSON cannot hold must not cost the item its place in other formats."""
    try:
        return json.loads(to_json(ItemAdapter({"value": value}).asdict()))["value"]
    except (TypeError, ValueError, RecursionError):
        return repr(value)
