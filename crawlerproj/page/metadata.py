"""What a page says about itself, in its markup or else in its headers."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from crawlerproj.core.output import to_json
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import resolve_header

# Open Graph, Dublin Core and plain <meta> names, the most trusted first.
_PUBLISHED = (
    *("article:published_time", "dcterms.issued", "dcterms.created", "dc.date.issued"),
    *("citation_publication_date", "dcterms.date", "dc.date", "date"),
)
_MODIFIED = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_AUTHOR = ("author", "citation_author", "dcterms.creator", "dc.creator")
_MAX_NESTING = 32
_CANONICAL_LINK = re.compile(r'<([^<>]*)>[^,<]*?;\s*rel\s*=\s*"?canonical\b', re.IGNORECASE)


def read_metadata(reply: Reply, outline: Outline) -> dict[str, Any]:
    meta = dict(reversed(outline.meta))
    link = _CANONICAL_LINK.search(",".join(reply.header_values("link")))
    language = outline.language or meta.get("content-language") or reply.header("content-language")
    published = [*map(meta.get, _PUBLISHED), _schema_org(outline, "datePublished")]
    modified = [*map(meta.get, _MODIFIED), _schema_org(outline, "dateModified")]
    objects = [each for script in outline.json_scripts for each in _json_ld(script)]
    authors = [*map(meta.get, _AUTHOR), _author_in(objects), outline.item_properties.get("author")]
    return {
        "description": outline.description or meta.get("og:description") or None,
        "canonical": outline.canonical or (resolve_header(link[1], reply.url) if link else None),
        "language": language or None,
        "first_heading": outline.first_heading,
        "published": _first_date(published),
        "modified": _first_date([*modified, reply.header("last-modified")]),
        "author": next(filter(None, [*authors, meta.get("article:author")]), None),
        "structured_data": objects,
    }


def _json_ld(script: str) -> list[dict[str, Any]]:
    """Return a script's JSON-LD objects. Comment marks around them do no harm."""
    start = re.search(r'\[\s*\{|\{\s*"', script)
    with suppress(ValueError, RecursionError):
        value, _ = json.JSONDecoder(strict=False).raw_decode(script, start.start() if start else 0)
        objects = (each for each in _listed(json.loads(to_json(value))) if isinstance(each, dict))
        linked = (each for each in objects if each.keys() & {"@context", "@type", "@graph"})
        return [each for each in linked if _nesting(each) <= _MAX_NESTING]
    return []


def _nesting(value: Any) -> int:
    parts = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_nesting, parts), default=0) if isinstance(parts, list) else 0


def _author_in(objects: list[dict[str, Any]]) -> str | None:
    """Return the names of the first authors. One may refer to another node of the graph."""
    graphs = (_listed(each.get("@graph", each)) for each in objects)
    nodes = [node for graph in graphs for node in graph if isinstance(node, dict)]
    named = {str(node["@id"]): node.get("name") for node in nodes if "@id" in node}
    names = (
        each.get("name") or named.get(str(each.get("@id"))) if isinstance(each, dict) else each
        for each in next((_listed(node["author"]) for node in nodes if node.get("author")), [])
    )
    return ", ".join(name for name in names if isinstance(name, str)) or None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _schema_org(outline: Outline, name: str) -> str | None:
    """Find a property's first value, in JSON-LD, which is often not valid, or in microdata."""
    value = re.search(rf'"{name}"\s*:\s*"([^"]{{4,40}})"', "\n".join(outline.json_scripts))
    return value[1] if value else outline.item_properties.get(name)


def _first_date(texts: Iterable[str | None]) -> str | None:
    """As ISO 8601, with as much of a time and a zone as the page gave."""
    for text in filter(None, texts):
        for parse in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError):
                return parse(text.strip().replace("/", "-")).isoformat()
    return None
