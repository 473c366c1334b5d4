"""What a page says about itself, in its markup or else in its headers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime

from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import resolve_header

# Open Graph, Dublin Core and plain <meta> names, the most trusted first.
_PUBLISHED = (
    *("article:published_time", "dcterms.issued", "dcterms.created", "dc.date.issued"),
    *("citation_publication_date", "dcterms.date", "dc.date", "date"),
)
_MODIFIED = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_CANONICAL_LINK = re.compile(r'<([^<>]*)>[^,<]*?;\s*rel\s*=\s*"?canonical\b', re.IGNORECASE)


def read_metadata(reply: Reply, outline: Outline) -> dict[str, str | None]:
    meta = dict(reversed(outline.meta))
    link = _CANONICAL_LINK.search(",".join(reply.header_values("link")))
    language = outline.language or meta.get("content-language") or reply.header("content-language")
    published = [*map(meta.get, _PUBLISHED), _schema_org(outline, "datePublished")]
    modified = [*map(meta.get, _MODIFIED), _schema_org(outline, "dateModified")]
    return {
        "description": outline.description or meta.get("og:description") or None,
        "canonical": outline.canonical or (resolve_header(link[1], reply.url) if link else None),
        "language": language or None,
        "first_heading": outline.first_heading,
        "published": _first_date(published),
        "modified": _first_date([*modified, reply.header("last-modified")]),
    }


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
