"""Links whose markup says that following them may change something on the site."""

import re
from collections.abc import Iterable, Mapping

from crawlerproj.core.parser.links import Base
from crawlerproj.core.parser.references import relations_of
from crawlerproj.core.urls import without_fragment

_ASKS_FIRST = re.compile(r"confirm\w{0,40}\s*\(", re.IGNORECASE)


def marked_links(links: Iterable[Mapping[str, str]], base: Base) -> dict[str, str]:
    """Each marked URL with its strongest mark, given the attributes of a page's links."""
    marks_of: dict[str, set[str | None]] = {}
    for attributes in links:
        if url := base.link(attributes["href"]):
            marks_of.setdefault(without_fragment(url), set()).add(_mark(attributes))
    return {url: mark for url, marks in marks_of.items() if (mark := _strongest(marks))}


def _mark(attributes: Mapping[str, str]) -> str | None:
    method = attributes.get("data-method") or attributes.get("data-turbo-method") or "get"
    if method.strip().lower() != "get":
        return "data-method"
    if (
        "data-confirm" in attributes
        or "data-turbo-confirm" in attributes
        or _ASKS_FIRST.search(attributes.get("onclick", ""))
    ):
        return "data-confirm"
    return "nofollow" if "nofollow" in relations_of(attributes) else None


def _strongest(marks: set[str | None]) -> str | None:
    # "Show" and "Delete" often share a URL and differ in method. Then a GET only shows.
    if "data-method" in marks and None not in marks:
        return "data-method"
    return next((mark for mark in ("data-confirm", "nofollow") if mark in marks), None)
