"""Undoing a response's Content-Encoding, within the size limit."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawlerproj.core.failures import FailureKind, FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.engine.downloads import retry_of
from crawlerproj.engine.messages import as_reply
from crawlerproj.engine.meta import CLAIM
from crawlerproj.engine.wiring import run_of
from crawlerproj.http.content_coding import decode_body
from crawlerproj.http.memory import Claim
from crawlerproj.http.pages import may_be_page
from crawlerproj.options import Options


class DecompressionMiddleware:
    """What is no page is passed on as it came if it cannot be read, since its row needs no body."""

    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._crawler = crawler
        self._options = options

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, run_of(crawler).options)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if b"Content-Encoding" not in response.headers or not response.body:
            return response
        reply = as_reply(response)
        limit = max(self._options.max_size, request.meta.get("download_maxsize", 0))
        try:
            body = await _decode_when_there_is_room(reply, limit, request.meta.get(CLAIM))
        except FetchError as error:
            if not may_be_page(reply):
                return response
            if retry := retry_of(request, error, self._crawler, self._options.retries):
                return retry
            raise
        headers = response.headers.copy()
        del headers[b"Content-Encoding"]
        kind = responsetypes.from_args(headers, response.url, body=body)
        return kind(
            response.url,
            status=response.status,
            headers=headers,
            body=body,
            flags=response.flags,
            ip_address=response.ip_address,
            protocol=response.protocol,
        )


async def _decode_when_there_is_room(reply: Reply, limit: int, claim: Claim | None) -> bytes:
    if claim is None:
        return decode_body(reply, limit)
    if not claim.size:
        try:
            return decode_body(reply, min(limit, claim.memory.uncounted))
        except FetchError as error:
            if error.kind is not FailureKind.TOO_LARGE or limit <= claim.memory.uncounted:
                raise
        await claim.wait_for(len(reply.body) + limit)
    body = b""
    try:
        return (body := decode_body(reply, limit))
    finally:
        claim.settle(len(reply.body) + len(body))
