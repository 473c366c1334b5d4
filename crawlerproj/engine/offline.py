"""The job's archive as a transport, for a run that sends no request."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.reply import Reply
from crawlerproj.engine.draft import open_draft
from crawlerproj.engine.messages import as_response, explained_by, url_of
from crawlerproj.engine.transport import Transport
from crawlerproj.frontier.codec import decode_capture
from crawlerproj.frontier.keys import exchange_name
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.politeness.clock import Turn

MISSING = "offline/missing"
"""The statistic that counts the requests which the archive lacks."""


@dataclass
class ArchiveTransport(Transport):
    values: NamedValues
    read_archived: Callable[[Capture], Reply]
    stats: StatsCollector

    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        request.meta["dont_retry"] = True  # The answer would be the same.
        if (capture := await self._find(request)) is None:
            self.stats.inc_value(MISSING)
            error = failure(FailureKind.NOT_ARCHIVED, f"{request.method} {url_of(request)}")
            raise explained_by(IgnoreRequest(error.text), error)
        try:
            reply = await asyncio.to_thread(self.read_archived, capture)
        except OSError as error:
            raise CrawlerError(f"cannot read the archive: {error}") from error
        return as_response(request, reply), reply

    async def _find(self, request: Request) -> Capture | None:
        """Look in the index, which has a spider's own requests, and then in the link's record."""
        draft = open_draft()
        link = draft.link if draft and draft.request is request else None
        keys = [link.key, b""] if link else [b""]
        names = [exchange_name(request.method, url_of(request), request.body, key) for key in keys]
        indexed = await self.values.get(names)
        capture = next((decode_capture(indexed[name]) for name in names if name in indexed), None)
        if draft and link:
            if capture is None and (visit := draft.previous):
                capture = visit.capture or (visit.before.capture if visit.before else None)
            if draft.previous and draft.previous.capture and draft.previous.capture.source:
                capture = draft.previous.capture  # The spider read the rendered page.
            draft.replayed = capture
        return capture
