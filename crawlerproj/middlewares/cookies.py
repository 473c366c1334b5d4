"""Cookies from the jar that all our engines share, which is bounded in size."""

from collections import defaultdict
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawlerproj.engine.messages import address_of
from crawlerproj.engine.meta import JAR_COOKIES
from crawlerproj.engine.wiring import run_of
from crawlerproj.http.cookies import CookieJar


class JarMiddleware:
    """It too reads `request.cookies`, and the meta keys `cookiejar`, `dont_merge_cookies`."""

    def __init__(self, jars: defaultdict[object, CookieJar]) -> None:
        self.jars = jars

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(run_of(crawler).jars)

    def process_request(self, request: Request) -> None:
        meta = request.meta
        if meta.get("dont_merge_cookies"):
            return
        jar, url = self.jars[meta.get("cookiejar")], address_of(request)
        if request.cookies:
            jar.store_lines(url, cookies_given_with(request))
        # A retry or a redirect is a copy, with the header that we gave its original.
        if JAR_COOKIES in meta and meta.pop(JAR_COOKIES) == request.headers.get(b"Cookie"):
            del request.headers[b"Cookie"]
        if (cookies := jar.header(url)) and b"Cookie" not in request.headers:
            request.headers[b"Cookie"] = meta[JAR_COOKIES] = cookies.encode("latin-1", "replace")

    def process_response(self, request: Request, response: Response) -> Response:
        lines = response.headers.getlist(b"Set-Cookie")
        if lines and not request.meta.get("dont_merge_cookies"):
            jar = self.jars[request.meta.get("cookiejar")]
            jar.store_lines(address_of(request), [line.decode("latin-1") for line in lines])
        return response


def cookies_given_with(request: Request) -> list[str]:
    """`request.cookies` as Set-Cookie lines, in either of the forms that Scrapy takes."""
    cookies: Any = request.cookies
    if isinstance(cookies, dict):
        cookies = [{"name": name, "value": value} for name, value in cookies.items()]
    lines = []
    for cookie in cookies:
        if cookie.get("name") is None or cookie.get("value") is None:
            continue
        parts = [f"{_text(cookie['name'])}={_text(cookie['value'])}"]
        parts += [f"{key}={_text(cookie[key])}" for key in ("path", "domain") if cookie.get(key)]
        if cookie.get("secure", request.url.startswith("https:")):
            parts.append("Secure")
        lines.append("; ".join(parts))
    return lines


def _text(value: object) -> str:
    """Its bytes as Latin-1, as all header text is here."""
    return (value if isinstance(value, bytes) else str(value).encode()).decode("latin-1")
