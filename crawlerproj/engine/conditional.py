"""Asking for a recrawled page only if it has changed."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.frontier.model import Visit

_ADDED = "crawlerproj_conditions"


def ask_only_if_changed(request: Request, previous: Visit | None, *, archiving: bool) -> None:
    """Provided that we still have the page."""
    if previous is None or request.method != "GET" or (archiving and previous.capture is None):
        return
    conditions = {"If-None-Match": previous.etag, "If-Modified-Since": previous.last_modified}
    for name, value in conditions.items():
        if value and name not in request.headers:
            request.headers[name] = value.encode("latin-1")
            request.meta[_ADDED] = [*request.meta.get(_ADDED, ()), name]


def has_conditions(response: Response) -> bool:
    return response.request is not None and _ADDED in response.request.meta


def without_conditions(redirected: Request) -> None:
    """They were for another URL."""
    for name in redirected.meta.pop(_ADDED, ()):
        redirected.headers.pop(name, None)
