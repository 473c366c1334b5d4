"""What carries a request to its response."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import Reply
from crawlerproj.engine.messages import explained_by, header_pairs, meaning_of, url_of
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.politeness.clock import Turn


class Transport:
    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        """Return the response, as Scrapy's and as it came off the wire.

        Call `turn.send` just before the request goes out. `fetch_error_of` must explain a failure.
        """
        raise NotImplementedError


class OtherHandlers(Transport):
    """Scrapy's download handlers, or a project's, which cannot say when they send a request."""

    def __init__(self, crawler: Crawler, timeout: float) -> None:
        self._crawler = crawler
        self._timeout = timeout

    async def exchange(self, request: Request, turn: Turn) -> tuple[Response, Reply]:
        turn.send()
        try:
            response = await engine_of(self._crawler).call_handler(request)
        except (CrawlerError, IgnoreRequest, FetchError):
            raise
        except Exception as error:
            timeout = request.meta.get("download_timeout", self._timeout)
            explained_by(error, meaning_of(error, timeout))
            raise
        if response.ip_address:
            turn.goes_to(str(response.ip_address))
        turn.start_gap_anew()
        headers = header_pairs(response.headers)
        return response, Reply(url_of(request), response.status, headers, response.body)
