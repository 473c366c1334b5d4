"""A request that failed because its whole host was down waits for the host, and starts afresh."""

from functools import partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import fetch_error_of, host_of, url_of
from crawlerproj.engine.meta import GUARDED, LINK, OUTAGES
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.politeness.host import WithdrawnError
from crawlerproj.politeness.outages import OVERLOADED, Setback

_MAX_OUTAGES = 3
"""A page that itself brings the server down must not be asked for without end."""


class OutageMiddleware:
    def __init__(self, run: Run) -> None:
        self._retries = run.options.retries
        self._scope = run.spec.scope
        self._roster = run.dispatcher.roster
        self._outages = run.outages
        self._download = run.downloads.download_once

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status not in OVERLOADED:
            return response
        is_final = response.status == 429 and b"Retry-After" not in response.headers
        return await self._after_outage(request, overloaded=True, is_final=is_final) or response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        error = fetch_error_of(exception)
        if error and error.unanswered and error.retryable:
            return await self._after_outage(request, overloaded=False, is_final=False)
        return None

    async def _after_outage(
        self, request: Request, *, overloaded: bool, is_final: bool
    ) -> Request | None:
        meta = request.meta
        link = meta.get(LINK) or _page_that_needs(request)
        host = self._roster.busy.get(link.host) if link else None
        if not (link and host) or meta.get("dont_retry"):
            return None
        stays_queued = self._scope.waits_for(link)
        # Even a list waits for a host that has served it pages, and now asks for a rest.
        has_served = host.state.good_page and link.purpose is Purpose.PAGE
        if not (stays_queued or (overloaded and has_served)):
            return None
        retries, outages = meta.get("retry_times", 0), meta.get(OUTAGES, 0)
        last_try = is_final or retries >= meta.get("max_retry_times", self._retries)
        try:
            was_down = await self._outages.explains(
                host,
                Setback(url_of(request), overloaded, retries + 1, last_try, stays_queued),
                partial(self._download, guarded=meta.get(GUARDED, False)),
            )
        except WithdrawnError:
            if LINK in meta or not host.gone:
                raise
            meta["dont_retry"] = True  # It fails, and its page stays queued.
            return None
        if not was_down or outages >= _MAX_OUTAGES:
            return None
        return request.replace(
            dont_filter=True, meta=meta | {"retry_times": 0, OUTAGES: outages + 1}
        )


def _page_that_needs(request: Request) -> Link | None:
    """Return the page of a user's spider for which this is downloaded, if it is on that host."""
    link = draft.link if (draft := open_draft()) else None
    is_own = link and link.purpose is Purpose.REQUEST and link.host == host_of(request)
    return link if is_own else None
