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
_DATE_ATTRIBUTE = re.compile(r"""\s(?:content|datetime)=["']?([^"'>]+)""")
_TAG_REACH = 500


def read_metadata(reply: Reply, outline: Outline, html: str) -> dict[str, str | None]:
    meta = dict(reversed(outline.meta))
    link = _CANONICAL_LINK.search(",".join(reply.header_values("link")))
    language = outline.language or meta.get("content-language") or reply.header("content-language")
    published = [*map(meta.get, _PUBLISHED), _schema_org(html, "datePublished")]
    modified = [*map(meta.get, _MODIFIED), _schema_org(html, "dateModified")]
    return {
        "description": outline.description or meta.get("og:description") or None,
        "canonical": outline.canonical or (resolve_header(link[1], reply.url) if link else None),
        "language": language or None,
        "first_heading": outline.first_heading,
        "published": _first_date(published),
        "modified": _first_date([*modified, reply.header("last-modified")]),
    }


def _schema_org(html: str, name: str) -> str | None:
    """A property's first value, in JSON-LD or in microdata."""
    if name not in html:
        return None
    if value := re.search(rf'"{name}"\s*:\s*"([^"]{{4,40}})"', html):
        return value[1]
    if item := re.search(rf"""itemprop=["']?{name}""", html):
        before = html[max(0, item.start() - _TAG_REACH) : item.start()].rpartition("<")[2]
        after = html[item.start() : item.end() + _TAG_REACH].partition(">")[0]
        if value := _DATE_ATTRIBUTE.search(before + after):
            return value[1]
    return None


def _first_date(texts: Iterable[str | None]) -> str | None:
    """As ISO 8601, with as much of a time and a zone as the page gave."""
    for text in filter(None, texts):
        for parse in (date.fromisoformat, datetime.fromisoformat, parsedate_to_datetime):
            with suppress(ValueError, OverflowError):
                return parse(text.strip().replace("/", "-")).isoformat()
    return None
