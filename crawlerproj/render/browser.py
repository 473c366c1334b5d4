"""Chromium and its tabs, started when they are needed and again when they fail."""

import asyncio
import os
import shutil
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from contextvars import Context
from http.client import responses
from pathlib import Path
from typing import Any, Self

import psutil
from playwright.async_api import Browser as Chromium
from playwright.async_api import CDPSession, Error, Page, async_playwright

from crawlerproj.core.errors import CrawlerError, UsageError, describe
from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin
from crawlerproj.render.load import Load, Rendered

MOST_MEMORY_MB = 1024
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_SWITCHES = (
    # Whatever a tab does not hand to us, such as a WebSocket or a pop-up's request, goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # The headless shell's name.
    # A frame in a process of its own would not hand its requests to its tab.
    "--disable-site-isolation-trials",
    # This replaces Playwright's list. It adds the window's controls, a third of a crawl's time.
    "--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,MediaRouter,"
    "OptimizationHints,LensOverlay,AimEnabled,DestroyProfileOnBrowserClose,RenderDocument,"
    "InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI",
)
_PAGES_A_TAB = 100
"""A tab's process grows with each page."""
_TRIES = 3
_SECONDS_TO_START, _SECONDS_TO_CLOSE = 60, 5
_OURS = 'window[Symbol.for("crawlerproj")]'


class _CrashError(Exception):
    """A tab has failed, in a browser that is well."""


class Tab:
    """It has a context of its own, so that no two pages share cookies or a process.

    Playwright's own routing would let the browser follow a redirect by itself, so the tab takes
    requests by the DevTools protocol.
    """

    def __init__(self, page: Page, session: CDPSession, frame_id: str) -> None:
        self.frame_id = frame_id
        self.load: Load | None = None
        self.pages_shown = 0
        self._page, self._session = page, session
        self._has_crashed = False
        self._arriving: set[str] = set()
        self._holding: asyncio.Task[Any] | None = None
        page.on("crash", self._crashed)
        page.context.on("page", self._popped_up)
        session.on("Fetch.requestPaused", self._asked)
        session.on("Network.requestWillBeSent", lambda of: self._arriving.add(of["requestId"]))
        for end in ("Network.loadingFinished", "Network.loadingFailed"):
            session.on(end, lambda of: self._arriving.discard(of["requestId"]))

    @classmethod
    async def create(cls, chromium: Chromium, user_agent: str) -> Self:
        page = await chromium.new_page(
            user_agent=user_agent, service_workers="block", accept_downloads=False
        )
        await page.add_init_script(path=Path(__file__).with_name("page.js"))
        session = await page.context.new_cdp_session(page)
        await session.send("Network.enable", {"maxTotalBufferSize": 0})
        await session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        await session.send("Fetch.enable")
        return cls(
            page, session, (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        )

    @property
    def is_busy(self) -> bool:
        """Whether a response is on its way to the page, or a worker may be computing."""
        return bool(self._arriving or self._page.workers)

    def check(self) -> None:
        if self._has_crashed:
            raise _CrashError(f"the tab crashes, or takes over {MOST_MEMORY_MB} MB")

    async def open(self, url: str) -> None:
        """Show a page as on a first visit, whatever the tab has shown before."""
        self.pages_shown += 1
        self._arriving.clear()
        stored = {"origin": origin(url), "storageTypes": "local_storage,indexeddb"}
        await self._session.send("Storage.clearDataForOrigin", stored)
        await self._session.send("Network.clearBrowserCookies")
        await self._page.goto(url, wait_until="commit", timeout=0)

    async def call(self, expression: str) -> dict[str, Any]:
        """Call a function of page.js."""
        how = {"expression": f"{_OURS}.{expression}", "awaitPromise": True, "returnByValue": True}
        return await self._session.send("Runtime.evaluate", how)

    def hold_timers(self, seconds: float) -> None:
        if self._holding is None or self._holding.done():
            self._holding = asyncio.create_task(_quietly(self.call(f"hold({seconds * 1000})")))

    async def answer(self, request_id: str, reply: Reply | None) -> None:
        """Give a request its response, or refuse it in the way that leaves the page as it is."""
        method, details = "Fetch.failRequest", dict[str, Any](errorReason="Aborted")
        if reply:
            head = "\0".join(map(": ".join, reply.headers)).encode("latin-1", "replace")
            method = "Fetch.fulfillRequest"
            details = {
                "responseCode": reply.status,
                "responsePhrase": responses.get(reply.status, "Unknown"),
                "binaryResponseHeaders": b64encode(head).decode(),
                "body": b64encode(reply.body).decode(),
            }
        await _quietly(self._session.send(method, {"requestId": request_id, **details}))

    async def clear(self) -> None:
        await self._page.goto("about:blank", wait_until="commit", timeout=0)

    async def close(self) -> None:
        await self._page.close()

    def _asked(self, event: dict[str, Any]) -> None:
        if self.load:
            self.load.on_request(event)

    async def _popped_up(self, page: Page) -> None:
        await _quietly(page.close())

    def _crashed(self, page: Page) -> None:
        self._has_crashed = True


class Browser:
    def __init__(self, options: Mapping[str, Any], user_agent: str, tabs: int) -> None:
        """`options` are those of Playwright's `launch`."""
        self._options = {
            "executable_path": next(filter(None, map(shutil.which, _PROGRAMS)), None),
            "chromium_sandbox": os.geteuid() != 0,  # It cannot start for root.
            **options,
            "args": [*options.get("args", ()), *_SWITCHES],
            **dict.fromkeys(("handle_sigint", "handle_sigterm", "handle_sighup"), False),
        }
        self._user_agent = user_agent
        self._room = asyncio.Semaphore(tabs)
        self._starting = asyncio.Lock()
        self._instance: _Instance | None = None
        self._has_run = False

    async def render(self, new_load: Callable[[], Load]) -> Rendered:
        """Raises `FetchError` if the page is at fault, and `CrawlerError` if the browser is."""
        async with self._room:
            faults: list[Exception] = []
            while len(faults) < (_TRIES if self._has_run else 1):
                load = new_load()
                try:
                    return await (await self._running()).show(load)
                except (FetchError, UsageError):
                    raise
                except Exception as fault:  # Playwright raises this very class if its driver dies.
                    faults.append(fault)
        if all(isinstance(fault, _CrashError) for fault in faults):
            raise failure(FailureKind.PARSE, f"in the browser: {faults[-1]}")
        cause = describe(faults[-1]).partition("\n")[0]
        raise CrawlerError(
            f"render=1 cannot run a browser ({cause}): "
            "install chromium, or run `playwright install chromium`"
        )

    async def close(self) -> None:
        if self._instance:
            await self._instance.close()

    async def _running(self) -> "_Instance":
        async with self._starting:
            if not (self._instance and self._instance.is_well):
                await self.close()
                self._instance = _Instance(self._user_agent)
                async with asyncio.timeout(_SECONDS_TO_START):
                    await self._instance.start(self._options)
                self._has_run = True
            return self._instance


class _Instance:
    """One start of Playwright's driver and of Chromium."""

    def __init__(self, user_agent: str) -> None:
        self.is_well = False
        self._user_agent = user_agent
        self._idle: list[Tab] = []
        self._resources = AsyncExitStack()
        self._processes: dict[int, psutil.Process] = {}

    async def start(self, options: dict[str, Any]) -> None:
        playwright = await self._resources.enter_async_context(async_playwright())
        self._chromium = await playwright.chromium.launch(**options)
        self._session = await self._chromium.new_browser_cdp_session()
        watch = asyncio.create_task(self._watch(), context=Context())
        self._resources.callback(watch.cancel)
        self.is_well = True

    async def show(self, load: Load) -> Rendered:
        tab = self._idle.pop() if self._idle else await self._new_tab()
        tab.load = load
        try:
            rendered = await load.run(tab)
        except BaseException as error:
            await self._discard(tab)
            if isinstance(error, Error):
                raise _CrashError(error.message.partition("\n")[0]) from error
            raise
        tab.load = None
        if tab.pages_shown < _PAGES_A_TAB and await _quietly(tab.clear(), _SECONDS_TO_CLOSE):
            self._idle.append(tab)
        else:
            await self._discard(tab)
        return rendered

    async def close(self) -> None:
        self.is_well = False
        await _quietly(self._resources.aclose(), _SECONDS_TO_CLOSE)
        for process in self._processes.values():
            with suppress(psutil.Error):
                process.kill()

    async def _new_tab(self) -> Tab:
        async with asyncio.timeout(_SECONDS_TO_START):
            return await Tab.create(self._chromium, self._user_agent)

    async def _discard(self, tab: Tab) -> None:
        """Close a tab. If even that fails, whatever went wrong in it was the browser's fault."""
        tab.load = None
        if not (await _quietly(tab.close(), 2 * _SECONDS_TO_CLOSE) and await self._answers()):
            self.is_well = False
            raise CrawlerError("it has stopped answering")

    async def _answers(self) -> bool:
        return await _quietly(self._session.send("Browser.getVersion"), _SECONDS_TO_CLOSE)

    async def _watch(self) -> None:
        """End the process of a page that eats memory. Its tab sees that as a crash."""
        with suppress(Exception):
            while True:
                listed = (await self._session.send("SystemInfo.getProcessInfo"))["processInfo"]
                self._processes = {}
                for each in listed:
                    with suppress(psutil.Error):
                        self._processes[each["id"]] = process = psutil.Process(each["id"])
                        is_large = process.memory_info().rss > MOST_MEMORY_MB << 20
                        if is_large and each["type"] == "renderer":
                            process.kill()
                await asyncio.sleep(0.25)
        self.is_well = False


async def _quietly(call: Any, seconds: float | None = None) -> bool:
    """Say whether a call to the browser worked, where its failure needs no explaining."""
    with suppress(Exception):
        await asyncio.wait_for(call, seconds)
        return True
    return False
