"""`render=1`: running each page's scripts in a browser, by scrapy-playwright.

Our own client fetches the page, and the browser is handed that response. So the server is asked
once, and redirects, credentials, limits and the guard on addresses work as in any crawl.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Route
from playwright.async_api import TimeoutError as BrowserTimeoutError
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler

from crawlerproj.core.charset import decode_html
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FailureKind, FetchError, failure, timeout_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin, without_fragment
from crawlerproj.engine.meta import LINK
from crawlerproj.frontier.model import Purpose
from crawlerproj.http.pages import html_body
from crawlerproj.options import Options

_HTML = "text/html; charset=utf-8"
_OF_THE_SERVED_BODY = ("content-type", "content-length", "content-encoding", "transfer-encoding")
_NOT_LOADED = ("image", "media", "font")
_SETTLING_SECONDS = 5
"""A page that polls never falls quiet, and is taken as it is after this long."""


class Browser:
    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._options = options
        self._browser = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def render(
        self, request: Request, response: Response, reply: Reply
    ) -> tuple[Response, Reply]:
        """Return a page as its scripts leave it, and anything else as it is."""
        link, options, html = request.meta.get(LINK), self._options, None
        if link and link.purpose in (Purpose.PAGE, Purpose.REQUEST):
            with suppress(FetchError):  # The spider meets it again, and makes it a row.
                html = html_body(reply, max_size=options.max_size, timeout=options.timeout)
        if html is None:
            return response, reply
        text, _ = decode_html(html, reply.content_type)
        load = _Load(reply.url, text, request.headers, options.timeout + _SETTLING_SECONDS)
        body = await self._render(load)
        headers = [pair for pair in reply.headers if pair[0].lower() not in _OF_THE_SERVED_BODY]
        headers += [("Content-Type", _HTML), ("Content-Length", str(len(body)))]
        if load.moves_to:
            headers.append(("Refresh", f"0; url={load.moves_to}"))
        rendered = response.replace(
            cls=HtmlResponse, body=body, encoding="utf-8", headers=Headers(headers, "latin-1")
        )
        return rendered, replace(reply, headers=headers, body=body)

    async def _close(self) -> None:
        await self._browser.close()

    async def _render(self, load: "_Load") -> bytes:
        timeout = self._options.timeout
        meta: dict[str, Any] = {
            "playwright": True,
            "playwright_context_kwargs": {
                "user_agent": self._options.user_agent,
                "ignore_https_errors": not self._options.verify,
                "service_workers": "block",
            },
            "playwright_page_init_callback": load.prepare,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_include_page": True,
            "verbatim_url": True,
        }
        try:
            async with load.deadline:
                await self._browser.download_request(Request(load.url, meta=meta))
                return (await load.settled_html()).encode(errors="replace")
        except (TimeoutError, BrowserTimeoutError):
            raise timeout_error(timeout) from None
        except BrowserError as error:
            detail = error.message.partition("\n")[0]
            if load.page is None:
                raise CrawlerError(
                    f"render=1 cannot start a browser ({detail}): "
                    "install chromium, or run `playwright install chromium`"
                ) from None
            raise failure(FailureKind.PARSE, f"in the browser: {detail}") from None
        finally:
            if load.page:
                await load.page.close()


class _Load:
    """One page in the browser."""

    def __init__(self, url: str, html: str, sent: Headers, seconds: float) -> None:
        self.url = url
        self.page: Page | None = None
        self.moves_to: str | None = None
        """Where a script tried to go. The crawl goes there instead, by its own rules."""
        self.deadline = asyncio.timeout(None)
        self._seconds = seconds
        """From when it has a tab. A script that never returns would hold that for good."""
        self._html: str | None = html
        self._cookies = (sent.get(b"Cookie") or b"").decode("latin-1")

    async def prepare(self, page: Page, request: Request) -> None:
        self.page = page
        self.deadline.reschedule(asyncio.get_running_loop().time() + self._seconds)
        await page.route("**", self._route)
        pairs = [each.strip().partition("=") for each in self._cookies.split(";") if "=" in each]
        root = f"{origin(self.url)}/"
        await page.context.add_cookies([{"name": n, "value": v, "url": root} for n, _, v in pairs])

    async def settled_html(self) -> str:
        assert self.page is not None
        for _ in range(_SETTLING_SECONDS):
            with suppress(BrowserTimeoutError):
                if not self.moves_to:  # Then it never finishes loading.
                    await self.page.wait_for_load_state("networkidle", timeout=1000)
                break
        return str(await self.page.content())

    async def _route(self, route: Route) -> None:
        request = route.request
        with suppress(BrowserError):  # The page has been closed.
            if request.resource_type in _NOT_LOADED:
                await route.abort()
            elif not request.is_navigation_request():
                await route.continue_()
            elif (html := self._html) is not None:
                self._html = None
                await route.fulfill(body=html, content_type=_HTML)
            else:
                if request.frame.parent_frame is None and request.method == "GET":
                    self.moves_to = without_fragment(request.url)
                await route.fulfill(status=204)  # This leaves the page as it is.
