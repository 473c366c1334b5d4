"""Fetching each origin's robots.txt, while its host's pages wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy as shallow_copy
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from weakref import WeakKeyDictionary

from crawlerproj.core.failures import FetchError, timeout_error
from crawlerproj.core.helpers.pool import HelperDied, HelperPool
from crawlerproj.core.reply import Reply
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.core.urls import hostname
from crawlerproj.http.pages import check_status
from crawlerproj.http.redirects import redirect_target
from crawlerproj.http.retry_after import retry_after
from crawlerproj.politeness.backoff import backoff_delay
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Host
from crawlerproj.politeness.outages import Download, Outages
from crawlerproj.politeness.robots import (
    MAX_CRAWL_DELAY,
    MAX_ROBOTS_HOPS,
    RobotsCopy,
    RobotsRules,
    excessive_delay,
    next_copy,
    read_robots,
)

_LARGE_BYTES = 100_000
_Fetched = tuple[RobotsRules, Reply]


@dataclass(frozen=True, slots=True)
class RobotsPolicy:
    obey: bool
    user_agent: str
    timeout: float
    retries: int
    retry_base_delay: float
    waits_for_new_hosts: bool = False
    """Whether a server error is an outage even of a host that has never served a page."""


@dataclass(slots=True)
class _HostFiles:
    """One host's robots.txt files, by origin."""

    copies: dict[str, RobotsCopy] = field(default_factory=dict)
    loading: dict[str, asyncio.Task[RobotsCopy]] = field(default_factory=dict)


def without_frames(error: BaseException | None) -> BaseException | None:
    """A copy to keep or to raise. A traceback would keep a whole request alive with its host."""
    try:
        return shallow_copy(error)
    except Exception:  # Another handler's exception may not take its own arguments back.
        return None


class RobotsCache:
    def __init__(
        self,
        dispatcher: Dispatcher,
        outages: Outages,
        tasks: BackgroundTasks,
        helpers: HelperPool,
        policy: RobotsPolicy,
    ) -> None:
        self.on_fetched: Callable[[str, RobotsRules, Reply], Awaitable[None]] | None = None
        self._dispatcher = dispatcher
        self._outages = outages
        self._tasks = tasks
        self._helpers = helpers
        self.policy = policy
        self._files: WeakKeyDictionary[Host, _HostFiles] = WeakKeyDictionary()

    def last_copy(self, origin: str) -> RobotsCopy | None:
        """Return the copy, fresh or not, of an origin that has a request in hand."""
        host = self._dispatcher.roster.busy.get(hostname(origin))
        files = self._files.get(host) if host else None
        return files.copies.get(origin) if files else None

    def fresh_copy(self, host: Host, origin: str) -> RobotsCopy | None:
        files = self._files.get(host)
        copy = files.copies.get(origin) if files else None
        return copy if copy and copy.expires > time.monotonic() else None

    def load(
        self, host: Host, origin: str, download: Download, *, patient: bool
    ) -> asyncio.Task[RobotsCopy]:
        """Pause the host until the file has come, or has failed.

        A `patient` caller waits out an outage, and sets aside a host whose Crawl-delay is
        excessive. Otherwise the origin's URLs fail.
        """
        loading = self._files.setdefault(host, _HostFiles()).loading
        if origin not in loading:
            self._dispatcher.expect_robots(host)
            task = self._tasks.start(self._load(host, origin, download, patient))
            task.add_done_callback(partial(self._unpause, host, origin))
            loading[origin], host.pauses[task] = task, f"the robots.txt of {host.name}"
        return loading[origin]

    async def wait_for(self, origin: str, download: Download) -> RobotsCopy:
        """For a request that did not wait in the dispatcher."""
        while True:
            host = self._dispatcher.roster.visit_unasked(hostname(origin))
            if copy := self.fresh_copy(host, origin):
                self._dispatcher.review(host)
                return copy
            loading = self.load(host, origin, download, patient=False)
            await asyncio.wait([loading])
            if not loading.cancelled():
                return loading.result()

    def _unpause(self, host: Host, origin: str, task: asyncio.Task[RobotsCopy]) -> None:
        del self._files[host].loading[origin], host.pauses[task]
        self._dispatcher.robots_came(host)

    async def _load(self, host: Host, origin: str, download: Download, patient: bool) -> RobotsCopy:
        copies = self._files[host].copies
        last, url = copies.get(origin), f"{origin}/robots.txt"
        fetched: _Fetched | None = None
        try:
            fetched = await self._fetch(host, url, download, self.policy.retries)
        except FetchError as error:
            copies[origin] = copy = next_copy(last, error)
            if isinstance(copy.verdict, FetchError):
                copy.verdict.__cause__ = without_frames(error.__cause__)
            # A resumed crawl must not fail a whole queue because it started during an outage.
            may_pass = error.retryable or (error.status or 0) >= 500
            is_known = host.state.good_origin == origin
            is_awaited = is_known or (self.policy.waits_for_new_hosts and error.status)
            if patient and may_pass and not last and is_awaited:
                probe = partial(self._fetch, host, url, download, 0)
                fetched = await self._outages.wait_until_back(host, probe, error)
        if fetched:
            rules, reply = fetched
            if self.on_fetched:
                await self.on_fetched(origin, rules, reply)
            copies[origin] = copy = next_copy(last, rules, status=reply.status)
            if self.policy.obey:
                self._take_crawl_delay(host, patient)
        return copy

    async def _fetch(self, host: Host, url: str, download: Download, retries: int) -> _Fetched:
        for _ in range(MAX_ROBOTS_HOPS + 1):
            rules, reply = await self._fetch_one_hop(host, url, download, retries)
            try:
                target = redirect_target(reply)
            except FetchError:
                target = None  # A robots.txt that leads nowhere is a missing one.
            if target is None:
                break
            url = target
        return rules, reply

    async def _fetch_one_hop(
        self, host: Host, url: str, download: Download, retries: int
    ) -> _Fetched:
        policy = self.policy
        for attempt in count():
            try:
                reply = await download(url)
                asks_again = reply.status == 429 and retry_after(reply) is not None
                if reply.status >= 500 or (asks_again and attempt < retries):
                    check_status(reply)
                return await self._rules_in(host, reply), reply
            except FetchError as error:
                if not error.retryable or attempt >= retries:
                    raise error.after_retries(attempt) from error.__cause__
            await asyncio.sleep(backoff_delay(attempt, policy.retry_base_delay))
        raise AssertionError

    async def _rules_in(self, host: Host, reply: Reply) -> RobotsRules:
        arguments = (reply, self.policy.user_agent, timeout_error(self.policy.timeout))
        if len(reply.body) > _LARGE_BYTES:  # Many of these in a row would time other requests out.
            self._dispatcher.expect_robots(host)  # It counts as a download, so few can pile up.
            with suppress(HelperDied):
                return await self._helpers.run(read_robots, *arguments, long=True)
        return read_robots(*arguments)

    def _take_crawl_delay(self, host: Host, patient: bool) -> None:
        verdicts = (copy.verdict for copy in self._files[host].copies.values())
        delay = max(rules.crawl_delay for rules in verdicts if isinstance(rules, RobotsRules))
        if delay > MAX_CRAWL_DELAY:
            if patient:
                self._dispatcher.set_aside(host, excessive_delay(delay))
        elif delay != host.state.crawl_delay:
            host.state.crawl_delay = delay
            self._dispatcher.save_soon(host)
