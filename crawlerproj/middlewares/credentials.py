"""Giving each host the credentials and headers that the user meant for it alone."""

from typing import Self
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response

from crawlerproj.core.secrecy import is_secret_name
from crawlerproj.core.urls import origin
from crawlerproj.engine.messages import address_of
from crawlerproj.engine.meta import HAS_CREDENTIALS
from crawlerproj.engine.wiring import run_of
from crawlerproj.http.access import Access


class CredentialsMiddleware:
    """They are taken off again on the way back, so no redirect or stored request carries them."""

    def __init__(self, access: Access, given_to_all: list[str]) -> None:
        """`given_to_all` names the headers with credentials that other middlewares add."""
        self._given_to_all = given_to_all
        self._access = access
        self._without_them: WeakKeyDictionary[Request, Headers] = WeakKeyDictionary()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (access := run_of(crawler).access).has_grants:
            raise NotConfigured
        names = [*filter(is_secret_name, crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))]
        return cls(access, [*names, "Cookie"] if crawler.settings["COOKIES_FILE"] else names)

    def process_request(self, request: Request) -> None:
        if origin(url := address_of(request)) in self._access.guessed_origins:
            for name in self._given_to_all:
                if name in request.headers:
                    del request.headers[name]
                    self._access.warn_of_withholding(url)
        if not (granted := self._access.granted_to(url)):
            return
        self._without_them[request] = request.headers.copy()
        for name, value in granted.items():
            present = request.headers.get(name)
            if name == "Cookie" and present:
                request.headers[name] = value.encode() + b"; " + present
            elif present is None or present.decode("latin-1") == self._access.common_headers.get(
                name
            ):
                request.headers[name] = value
        if granted.keys() - self._access.common_headers.keys() - {"Cookie"}:
            request.meta[HAS_CREDENTIALS] = True

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_off(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._take_off(request)

    def _take_off(self, request: Request) -> None:
        if (headers := self._without_them.pop(request, None)) is not None:
            request.headers = headers
