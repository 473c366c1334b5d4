"""Rows as a Parquet file."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from crawlerproj.core.output import to_json

_GROUP_BYTES = 16 << 20
_KNOWN_KINDS = {
    "status": "integer",
    "word_count": "integer",
    "duration_ms": "integer",
    "depth": "integer",
    "links_found": "texts",
    "robots": "texts",
    "opt_outs": "texts",
}


def write_parquet(lines: Iterable[str], columns: Sequence[str], stream: BinaryIO) -> int:
    """The schema comes first, and any row may add a field: so rows wait in a temporary file."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {
        "boolean": pa.bool_(),
        "integer": pa.int64(),
        "float": pa.float64(),
        "text": pa.string(),
        "texts": pa.list_(pa.string()),
    }
    count = 0
    seen: dict[str, set[str | None]] = {}
    with tempfile.TemporaryFile() as spool:
        for line in lines:
            for name, value in json.loads(line).items():
                seen.setdefault(name, set()).add(_kind(value))
            spool.write(f"{line}\n".encode())
            count += 1
        kinds = {name: _common_kind(name, seen.get(name, set())) for name in [*seen, *columns]}
        kinds = kinds or {"url": "text"}  # Readers refuse a file that has no column.
        schema = pa.schema([(name, types[kind]) for name, kind in kinds.items()])
        spool.seek(0)
        with ParquetWriter(stream, schema, compression="zstd") as writer:
            while group := [json.loads(line) for line in spool.readlines(_GROUP_BYTES)]:
                cells = [[_cell(row.get(name), kinds[name]) for row in group] for name in kinds]
                writer.write_table(pa.table(cells, schema=schema))
    return count


def _kind(value: Any) -> str | None:
    match value:
        case None:
            return None
        case bool():
            return "boolean"
        case int() if -(2**63) <= value < 2**63:
            return "integer"
        case float():
            return "float"
        case list() if all(isinstance(part, str) for part in value):
            return "texts"
    return "text"


def _common_kind(name: str, seen: set[str | None]) -> str:
    kinds = {kind for kind in seen if kind is not None}
    if not kinds or name == "structured_data":  # Its empty lists are no lists of text.
        return _KNOWN_KINDS.get(name, "text")
    if kinds == {"integer", "float"}:
        return "float"
    return kinds.pop() if len(kinds) == 1 else "text"


def _cell(value: Any, kind: str) -> Any:
    """In a text column, whatever is not a text is written as JSON."""
    if value is None or isinstance(value, str):
        return value
    if kind == "text":
        return to_json(value)
    return float(value) if kind == "float" else value
