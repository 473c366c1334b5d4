"""The step `render`: a page's scripts run in a browser, whose requests are sent as ours are."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from twisted.python.failure import Failure

from crawlerproj.core.capture import Exchange
from crawlerproj.core.charset import decode_html
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.core.result import timestamp
from crawlerproj.core.urls import without_fragment
from crawlerproj.engine.conditional import without_conditions
from crawlerproj.engine.downloads import Downloads, retry_of
from crawlerproj.engine.draft import Draft, Result, is_unchanged
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.messages import as_headers, as_reply, fetch_error_of, is_http
from crawlerproj.engine.meta import BODY_PLAN, GUARDED, ON_THE_WIRE, PAGE_NEEDS
from crawlerproj.frontier.model import Lease, Visit
from crawlerproj.http.cookies import CookieJar
from crawlerproj.http.pages import check_status, html_body
from crawlerproj.job.report import RunReport
from crawlerproj.page.content import Content, may_be_html
from crawlerproj.politeness.host import WithdrawnError
from crawlerproj.render.browser import Browser
from crawlerproj.render.load import Load, PageRequest, Rendered
from crawlerproj.scope.actions import ACTION
from crawlerproj.signals import summing_up

_SANDBOX_WITHOUT_SCRIPTS = re.compile(r"(?:^|;)\s*sandbox\b(?![^;]*allow-scripts)")
_OF_CONTENT = ("type", "length", "encoding", "disposition")
_OF_THE_BODY = ("transfer-encoding", *(f"content-{each}" for each in _OF_CONTENT))
_FILES = ("Script", "Stylesheet", "Other")
_DATA = ("Document", "XHR", "Fetch", "EventSource", "Preflight")
_ASSETS = ("Image", "Font")
_READING_METHODS = ("GET", "HEAD", "OPTIONS", "POST")
"""Applications ask for data by POST too."""
_STREAM_SECONDS = 2


class Renderer:
    def __init__(self, crawler: Crawler, job: JobRun, downloads: Downloads, jar: CookieJar) -> None:
        self._crawler, self._job, self._downloads, self._jar = crawler, job, downloads, jar
        self._options, self._spec = job.options, job.spec
        launch = crawler.settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
        if "proxy" in launch:
            raise UsageError("the browser uses the crawl's proxy: set http_proxy and https_proxy")
        self._tabs = job.options.browser_tabs
        self._browser = Browser(launch, job.options.user_agent, self._tabs)
        self._pages = 0
        self._refusals: Counter[str] = Counter()
        crawler.signals.connect(self._sum_up, summing_up)
        crawler.signals.connect(self._browser.close, signals.spider_closed)

    def is_full(self) -> bool:
        """Say whether as many pages wait for a tab as there are tabs."""
        return self._pages >= 2 * self._tabs

    async def render(self, lease: Lease, draft: Draft, request: Request, result: Result) -> Result:
        """Return a page as its scripts leave it, and anything else as it is."""
        if not (isinstance(result, Response) and lease.link.is_page and draft.exchange):
            return result
        try:
            if lease.previous and is_unchanged(lease, result):
                return await self._render_again(lease.previous, draft, request, result)
            if page := self._page_with_scripts(as_reply(result)):
                return await self._render(page, draft, request)
        except FetchError as error:
            again = retry_of(request, error, self._crawler, self._options.retries)
            return again or Failure(error)  # type: ignore[no-untyped-call]
        except CrawlerError as fault_of_the_browser:
            self._check_run()
            self._job.stopper.fail(fault_of_the_browser)
            raise WithdrawnError from None
        return result

    async def _render_again(
        self, previous: Visit, draft: Draft, request: Request, not_modified: Response
    ) -> Result:
        """Render the archived page, whose data may have changed though it has not."""
        assert draft.exchange is not None
        if not (previous.capture and may_be_html(previous.content_type)):
            return not_modified
        source = previous.capture.source
        with suppress(CrawlerError):  # A recrawl does not need the earlier files.
            served = await asyncio.to_thread(self._job.read_archived, previous.capture.served)
            served.url = draft.exchange.reply.url
            if not (page := self._page_with_scripts(served)):
                return not_modified
            draft.exchange.unchanged = source
        if draft.exchange.unchanged and page:
            return await self._render(page, draft, request)
        # An older release kept only the rendered page, so ask for the server's.
        previous.etag = previous.last_modified = None
        without_conditions(again := request.copy())
        return again

    def _page_with_scripts(self, served: Reply) -> Reply | None:
        """Return the response as the browser is to get it, if it needs one."""
        options = self._options
        try:
            check_status(served)
            body = html_body(served, max_size=options.max_size, timeout=options.timeout)
        except FetchError:
            return None  # The spider meets it again, and makes it a row.
        if any(
            map(_SANDBOX_WITHOUT_SCRIPTS.search, served.header_values("content-security-policy"))
        ):
            return None
        if not (body and Content(served, body=body).has_scripts):
            return None
        kind = served.content_type if served.declares_html else "text/html"
        if decode_html(body, kind)[1] == "utf-8":  # A browser would not guess that.
            kind = f"{served.media_type or kind}; charset=utf-8"
        return _with_body(served, body, str(kind))

    async def _render(self, page: Reply, draft: Draft, request: Request) -> Response:
        """Put the rendered page in the draft, beside the server's."""
        options, served = self._options, draft.exchange
        assert served is not None
        rendered = await self._run_scripts(page)
        if len(body := rendered.html.encode()) > options.max_size:
            detail = f"the rendered page is over {options.max_size} bytes"
            raise failure(FailureKind.TOO_LARGE, detail, status=page.status)
        reply = _with_body(page, body, "text/html; charset=utf-8")
        if not options.archiving:  # Then a 304 would leave nothing to render.
            reply.headers = reply.headers_without("etag", "last-modified")
        if rendered.moves_to:
            reply.headers.insert(0, ("Refresh", f"0; url={rendered.moves_to}"))
        served.fetched_at, served.is_side = timestamp(), True
        served.reply.url = without_fragment(served.reply.url)
        draft.side_exchanges.insert(0, served)
        draft.exchange = Exchange(reply, {}, "", "", source=served)
        draft.loaded = rendered.loaded if options.archiving else None
        headers = as_headers(reply.headers)
        return HtmlResponse(request.url, reply.status, headers, body, request=request)

    async def _run_scripts(self, page: Reply) -> Rendered:
        """The browser begins with the crawl's cookies, and those that scripts set are kept."""
        cookies = [("Set-Cookie", line) for line in self._jar.lines_for(page.url)]
        page = replace(page, headers=page.headers + cookies)
        limits = self._options.timeout, self._spec.wait_for
        load = partial(Load, page, self._fetch, self._check_run, *limits)
        self._pages += 1
        try:
            rendered = await self._browser.render(load)
        finally:
            self._pages -= 1
        self._jar.store_lines(page.url, rendered.cookies)
        return rendered

    async def _fetch(self, asked: PageRequest) -> Reply | None:
        """Send a page's request, or refuse it. Raises `FetchError` if it fails for now."""
        if not self._is_allowed(asked):
            return None
        try:
            return as_reply(await self._downloads.download(self._request(asked)))
        except Exception as error:
            meaning = fetch_error_of(error)
            if meaning and meaning.retryable:
                raise meaning from None
            self._refusals[str(meaning.kind if meaning else type(error).__name__)] += 1
            return None

    def _is_allowed(self, asked: PageRequest) -> bool:
        scope, kinds = self._spec.scope, _FILES + _DATA + _ASSETS * ("assets" in self._spec.extras)
        is_tabs_icon = asked.kind == "Other" and asked.headers.get("Accept", "").startswith(
            "image/"
        )
        if is_tabs_icon or asked.kind not in kinds:
            return False
        acts = scope.skips_actions and asked.method not in _READING_METHODS
        if why := ACTION if acts else scope.asset_refusal(asked.url):
            self._refusals[why] += 1
        return is_http(asked.url) and not why

    def _request(self, asked: PageRequest) -> Request:
        headers = {name: value for name, value in asked.headers.items() if self._sends(name)}
        meta: dict[str, object] = {
            **dict.fromkeys(("dont_redirect", "verbatim_url", "allow_offsite", GUARDED), True),
            "dont_merge_cookies": not asked.is_own,  # Another site may not use our logins.
            "dont_retry": asked.method != "GET" or not asked.is_own,
            PAGE_NEEDS: "data" if asked.kind in _DATA else "file",
            ON_THE_WIRE: asked.on_the_wire,
        }
        if asked.headers.get("Accept") == "text/event-stream":
            meta |= {BODY_PLAN: BodyPlan.AS_MUCH_AS_FITS.value, "download_timeout": _STREAM_SECONDS}
        return Request(asked.url, NO_CALLBACK, asked.method, headers, asked.body, meta=meta)

    def _sends(self, header: str) -> bool:
        switch = {"cookie": "COOKIES_ENABLED", "referer": "REFERER_ENABLED"}.get(header.lower())
        return self._crawler.settings.getbool(switch) if switch else header != "User-Agent"

    def _sum_up(self, report: RunReport) -> None:
        for why, count in self._refusals.most_common():
            report.remarks.append(("Not loaded", f"{count} of the browser's requests ({why})"))

    def _check_run(self) -> None:
        if self._job.stopper.reason:
            raise WithdrawnError


def _with_body(reply: Reply, body: bytes, content_type: str) -> Reply:
    headers = [*reply.headers_without(*_OF_THE_BODY), ("Content-Type", content_type)]
    return replace(reply, headers=headers, body=body)
