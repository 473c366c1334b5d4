"""The transports for a build, which answer in the place of the site that it will be."""

from contextlib import suppress
from http import HTTPStatus
from mimetypes import MimeTypes
from pathlib import Path

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.canonical import canonical
from crawlerproj.core.errors import UsageError
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import BodyPlan, Reply, plan_body
from crawlerproj.core.urls import origin, request_target, resolve_header, without_fragment
from crawlerproj.engine.messages import as_response, url_of
from crawlerproj.engine.transport import Transport
from crawlerproj.http.content_coding import decode_body
from crawlerproj.politeness.clock import Turn
from crawlerproj.scope.build import Build, cannot_read


class FolderTransport(Transport):
    """Answers as a static host does. No server sees it, so it starts no gap at the host's clock.

    A page's other spellings redirect to its own URL, so that each file is one page.
    """

    def __init__(self, build: Build, max_size: int, *, keeps_queries: bool) -> None:
        self._build = build
        self._max_size = max_size
        self._keeps_queries = keeps_queries
        """Only a page's scripts can tell one query from another."""
        self._types = MimeTypes()  # Python's own table, so that every machine gives the same.

    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        try:
            reply = self._answer(url_of(request), request.meta.get("download_maxsize"))
        except OSError as error:
            cannot_read(error)
        reply.reason = HTTPStatus(reply.status).phrase
        return as_response(request, reply), reply

    def _answer(self, url: str, max_size: int | None) -> Reply:
        if (file := self._build.file_of(url)) is None:
            return Reply(url, 404, [])
        media_type, packing = self._types.guess_type(f"/{file}", strict=False)
        reply = Reply(
            url, 200, [("Content-Type", media_type)] if media_type and not packing else []
        )
        own_url = self._build.url_of(file)
        _, mark, query = without_fragment(url).partition("?")
        kept_query = mark + query if self._keeps_queries else ""
        if reply.declares_html and canonical(url) != canonical(own_url + kept_query):
            return Reply(url, 301, [("Location", own_url + kept_query)])
        if plan_body(reply, archiving=True) is BodyPlan.NONE:
            reply.truncated = "unspecified"
            return reply
        with Path(self._build.folder or "", file).open("rb") as stream:
            reply.body = stream.read(max_size or self._max_size)
            reply.truncated = "length" if stream.read(1) else None
        return reply


class PreviewTransport(Transport):
    """Asks the preview server, by another transport, and gives its answer the asked URL."""

    def __init__(self, build: Build, address: str, network: Transport, max_size: int) -> None:
        self._build = build
        self._address = address
        self._network = network
        self._max_size = max_size

    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        url, build = url_of(request), self._build
        if build.path_of(url) is not None and not url.startswith(build.base):
            reply = Reply(
                url, 301, [("Location", build.base + (build.path_of(url) or "").lstrip("/"))]
            )
        else:
            _, reply = await self._network.exchange(request.replace(url=self._address), turn)
            reply.url = url
            reply.headers = [
                (name, self._published(value) if name.lower() == "location" else value)
                for name, value in reply.headers
            ]
            self._publish_body(reply)
        return as_response(request, reply), reply

    def _publish_body(self, reply: Reply) -> None:
        """A development server names itself in links and sitemaps, where the site will not."""
        if reply.media_type.endswith(("html", "xml", "text/plain")):
            with suppress(FetchError):  # Whoever reads the body reports that.
                served = decode_body(reply, self._max_size)
                if (published := self._build.published_text(served)) != served:
                    reply.body = published
                    reply.headers = reply.headers_without("content-encoding", "content-length")

    def _published(self, location: str) -> str:
        """Return where a redirect of the preview server will lead on the site."""
        base, preview = self._build.base, self._build.preview or ""
        target = resolve_header(location, self._address) or location
        if self._address == preview != target == origin(preview) + request_target(base):
            raise UsageError(f"the preview server has the site at {target}: give that URL")
        return self._build.published(target)
