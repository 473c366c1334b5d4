"""What the built-in spiders yield: a row for each page, and its links in one batch."""

import keyword
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import lru_cache
from typing import Any

from crawlerproj.core.result import FIELDS, ScrapeResult
from crawlerproj.frontier.model import Link

__all__ = ["Links", "ScrapeResult"]


@dataclass(slots=True)
class Links:
    """URLs to queue. They go straight to the frontier, past spider middlewares and pipelines.

    A `Request` for each link is most of what makes stock Scrapy slow.
    """

    links: Iterable[Link]
    redirect: Link | None = None
    """Where the response redirects to. It is queued like the others."""
    listed: list[str] | None = None
    """For a sitemap, its pages."""
    never_changing: list[str] | None = None
    """For a sitemap, those of its pages that a recrawl may spare."""
    notes: dict[str, str] = field(default_factory=dict)
    """For start URLs, what to note in the job once they are all queued."""
    count_left: Callable[[], int] = lambda: 0
    """For start URLs, how many the job still lacks."""
    in_parts: bool = True
    """For start URLs, whether the crawl may begin before they are all queued."""


def is_field_name(name: object) -> bool:
    """Whether a field of this name can be added to a `ScrapeResult`."""
    return str(name).isidentifier() and not keyword.iskeyword(str(name)) and name not in FIELDS


def with_fields(result: ScrapeResult, fields: Mapping[str, Any]) -> ScrapeResult:
    """The result, with more fields as attributes."""
    return _result_class(tuple(fields))(**vars(result), **fields) if fields else result


@lru_cache(maxsize=256)
def _result_class(extra_fields: tuple[str, ...]) -> type[ScrapeResult]:
    return make_dataclass("ScrapeResult", extra_fields, bases=(ScrapeResult,))
