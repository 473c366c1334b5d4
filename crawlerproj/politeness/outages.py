"""Riding out a host's outage without spending its URLs' retries."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from crawlerproj.core.failures import FetchError, http_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.core.urls import origin
from crawlerproj.politeness.backoff import backoff_delay
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Host, WithdrawnError

logger = logging.getLogger(__name__)

FAILURES_IN_A_ROW = 10
OVERLOADED = frozenset({429, 502, 503, 504})
"""Statuses that may speak of the whole host, and not of the URL."""
_MAX_PROBE_WAIT = 30.0

Download = Callable[[str], Awaitable[Reply]]
"""One request, with no retry or redirect. It raises `FetchError`."""
_Answer = TypeVar("_Answer")


@dataclass(frozen=True, slots=True)
class Setback:
    """A request that got no answer, or was told that its host is `overloaded`."""

    url: str
    overloaded: bool
    failures: int
    """Its own so far."""
    last_try: bool
    stays_queued: bool
    """Whether it is left for another run if the host stays down, rather than failing."""


@dataclass(slots=True)
class Health:
    """What a host's answers and failures have shown."""

    probe_urls: dict[str, str]
    """For each origin that has answered, the first URL that did: as a rule, its robots.txt."""
    failures_in_a_row: int = 0
    waited_out: bool = False
    """Whether an outage has outlasted our patience, and its URLs now fail one by one."""
    accepts_connections: bool = True
    probing: asyncio.Task[bool] | None = None
    """Runs from the moment that the host is suspected to be down until it answers."""


class Outages:
    """Tells a host that is down from URLs that fail, by probing a URL that has answered.

    A host is down while it gives no answer, or only says that it is overloaded.
    If the first probe is answered, the failures were the URLs' own. If not, probes go on with
    backoff for `patience` seconds, and then the host is set aside.
    """

    def __init__(
        self, dispatcher: Dispatcher, tasks: BackgroundTasks, *, base_delay: float, patience: float
    ) -> None:
        self._dispatcher = dispatcher
        self._tasks = tasks
        self._base_delay = base_delay
        self._patience = patience
        self._health: WeakKeyDictionary[Host, Health] = WeakKeyDictionary()

    def health_of(self, host: Host) -> Health:
        if (health := self._health.get(host)) is None:
            known = host.state.good_origin
            health = self._health[host] = Health({known: f"{known}/robots.txt"} if known else {})
        return health

    def note_answer(self, host: Host, head: Reply, *, may_repeat: bool) -> None:
        """Note a response of any status. A request that we `may_repeat` can serve as a probe."""
        health = self.health_of(host)
        health.accepts_connections = True
        if head.status in OVERLOADED:
            return
        health.failures_in_a_row, health.waited_out = 0, False
        if may_repeat:
            health.probe_urls.setdefault(origin(head.url), head.url)

    async def explains(self, host: Host, setback: Setback, download: Download) -> bool:
        """Say whether a request failed because its host was down. If so, it is back by now.

        Raises `WithdrawnError` if the host stays down and is set aside.
        """
        health = self.health_of(host)
        if origin(setback.url) not in health.probe_urls or health.waited_out:
            return False
        health.failures_in_a_row += 1
        if health.probing is None and _looks_down(host, health, setback):
            probe = partial(_probe, download, _probe_url(host, health, setback))
            health.probing = self._tasks.start(self._was_down(host, probe, setback.stays_queued))
            host.pauses[health.probing] = _seems_down(host)
            health.probing.add_done_callback(partial(self._end_probing, host))
        if (probing := health.probing) is None:
            return False
        await asyncio.wait([probing])
        if host.gone or probing.cancelled():
            raise WithdrawnError
        return probing.result()

    async def wait_until_back(
        self,
        host: Host,
        probe: Callable[[], Awaitable[_Answer]],
        error: FetchError,
        *,
        set_aside: bool = True,
    ) -> _Answer | None:
        """Return the first answer to `probe`, or None if the host stayed down.

        The calling task must be among the host's `pauses`.
        """
        if task := asyncio.current_task():
            host.pauses[task] = _seems_down(host)
        logger.warning(
            "%s is down (%s): paused, and probed for up to %gs (OUTAGE_PATIENCE)",
            *(host.name, error.text, self._patience),
        )
        deadline, failed_probes = time.monotonic() + self._patience, 0
        while (left := deadline - time.monotonic()) > 0:
            wait = min(backoff_delay(failed_probes, self._base_delay), _MAX_PROBE_WAIT, left)
            self._dispatcher.hold(host, wait, "an outage")
            try:
                answer = await probe()
            except FetchError as failure:
                error, failed_probes = failure, failed_probes + 1
            else:
                logger.warning("%s answers again", host.name)
                host.clock.throttle.gap = 0.0
                return answer
        self.health_of(host).waited_out = True
        if set_aside:
            self._dispatcher.set_aside(host, f"down for {self._patience:g}s, {error.text}")
        return None

    async def _was_down(
        self, host: Host, probe: Callable[[], Awaitable[Reply]], set_aside: bool
    ) -> bool:
        try:
            await probe()
            return False
        except FetchError as error:
            if not (error.unanswered or error.status in OVERLOADED):
                return False
            return await self.wait_until_back(host, probe, error, set_aside=set_aside) is not None

    def _end_probing(self, host: Host, task: asyncio.Task[bool]) -> None:
        del host.pauses[task]
        self.health_of(host).probing = None
        self._dispatcher.review(host)


def _seems_down(host: Host) -> str:
    return f"{host.name}, which seems to be down (OUTAGE_PATIENCE)"


async def _probe(download: Download, url: str) -> Reply:
    reply = await download(url)
    if reply.status in OVERLOADED:
        raise http_error(reply.status)
    return reply


def _probe_url(host: Host, health: Health, setback: Setback) -> str:
    """A web server often goes on serving robots.txt while the application behind it is down."""
    others_fail = health.failures_in_a_row > setback.failures
    if setback.overloaded and others_fail and host.state.good_page:
        return host.state.good_page
    return health.probe_urls[origin(setback.url)]


def _looks_down(host: Host, health: Health, setback: Setback) -> bool:
    if health.failures_in_a_row >= FAILURES_IN_A_ROW:
        return True
    # A slow crawl can use up a URL's retries before the count is reached.
    if not setback.last_try or health.failures_in_a_row < setback.failures:
        return False
    if health.failures_in_a_row > setback.failures:  # Other URLs fail too.
        return True
    if setback.overloaded:
        return setback.failures > 1
    return host.has_waiting or not health.accepts_connections
