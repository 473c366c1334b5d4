"""Name look-ups: cached, shared between requests, and each on a thread of its own."""

import asyncio
import os
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from crawlerproj.core.failures import FetchError, connection_error
from crawlerproj.http.addresses import is_loopback, parse_address
from crawlerproj.http.faults import check_descriptors

FOUND_SECONDS = 300.0
NOT_FOUND_SECONDS = 10.0
MAX_NAMES = 20_000
MAX_THREADS = 512
"""A look-up cannot be stopped, so its thread outlives a request that gave up on it."""

Lookup = Callable[[str], list[str]]
"""Blocks, and gives a name's addresses or raises `socket.gaierror`."""

_NO_SUCH_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))


def system_lookup(host: str) -> list[str]:
    if host.rstrip(".").endswith(".localhost"):  # RFC 6761. Not every C library knows it.
        return ["127.0.0.1", "::1"]
    try:
        # As bytes, since Python's IDNA codec refuses some names that resolve.
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        # Without a free descriptor, glibc may call any name unknown. Then this raises instead.
        os.close(os.open(os.devnull, os.O_RDONLY))
        raise
    return [str(address[0]) for *_, address in found]


class LookupFailedError(FetchError):
    """The resolver gave neither addresses nor "no such name", so the fault may be its own."""

    def __init__(self, how: str, name: str) -> None:
        super().__init__(connection_error(f"DNS look-up {how}: {name}").text, retryable=True)
        self.name = name


@dataclass
class _Flight:
    started: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    outcome: list[str] | Exception = field(default_factory=list)


class Resolver:
    def __init__(self, lookup: Lookup = system_lookup) -> None:
        self.answers = 0
        """Look-ups that have given addresses or "no such name"."""
        self._lookup = lookup
        # The oldest first. No addresses means that there is no such name.
        self._cache: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()
        self._flights: dict[str, _Flight] = {}
        self._queue: OrderedDict[str, _Flight] = OrderedDict()

    async def resolve(self, host: str, timeout: float) -> list[str]:
        """At least one address, in the order to try them, or a `FetchError`.

        `timeout` runs from when the look-up has a thread: our own load is not the host's fault.
        """
        expiry, addresses = self._cache.get(host, (0.0, []))
        if expiry <= time.monotonic():
            addresses = [host] if parse_address(host) else await self._ask(host, timeout)
        if not addresses:
            raise connection_error(f"host not found: {host}")
        return addresses[:]

    def prefer(self, host: str, address: str) -> None:
        """Have an address that worked tried first from now on."""
        _, addresses = self._cache.get(host, (0.0, []))
        addresses.sort(key=lambda other: other != address)

    def answered_names(self) -> list[str]:
        """A few. The oldest are the least likely to be in the name server's own cache."""
        names = (name for name in self._cache if not is_loopback(name))
        return list(islice(names, 3))

    async def ask_again(self, host: str, timeout: float) -> None:
        """Past the cache, to see whether `answers` grows."""
        with suppress(FetchError):
            await self._ask(host, timeout)

    async def _ask(self, host: str, timeout: float) -> list[str]:
        flight = self._flights.get(host)
        if flight is None:
            flight = self._flights[host] = self._queue[host] = _Flight()
            self._start_queued()
        await flight.started.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await flight.ended.wait()
        if not flight.ended.is_set():
            raise LookupFailedError("timed out", host)
        if isinstance(flight.outcome, Exception):
            check_descriptors(flight.outcome)
            raise LookupFailedError("failed", host) from flight.outcome
        return flight.outcome

    def _start_queued(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue and len(self._flights) - len(self._queue) < MAX_THREADS:
            host, flight = self._queue.popitem(last=False)
            flight.started.set()
            try:
                # A daemon, unlike an executor's thread, does not delay the end of the process.
                threading.Thread(target=self._look_up, args=(loop, host), daemon=True).start()
            except RuntimeError as error:
                loop.call_soon(self._land, host, error)

    def _look_up(self, loop: asyncio.AbstractEventLoop, host: str) -> None:
        outcome: list[str] | Exception
        try:
            outcome = _alternate_families(self._lookup(host))
        except socket.gaierror as error:
            outcome = [] if error.errno in _NO_SUCH_NAME else error
        except Exception as error:
            outcome = error
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self._land, host, outcome)

    def _land(self, host: str, outcome: list[str] | Exception) -> None:
        flight = self._flights.pop(host)
        flight.outcome = outcome
        flight.ended.set()
        if isinstance(outcome, list):
            self.answers += not is_loopback(host)
            seconds = FOUND_SECONDS if outcome else NOT_FOUND_SECONDS
            self._cache[host] = (time.monotonic() + seconds, outcome)
            self._cache.move_to_end(host)
            if len(self._cache) > MAX_NAMES:
                self._cache.popitem(last=False)
        self._start_queued()


def _alternate_families(addresses: list[str]) -> list[str]:
    """So that a broken IPv6 route costs one attempt, not one for each address (RFC 8305)."""
    families: dict[bool, list[str]] = {}
    for address in dict.fromkeys(addresses):
        families.setdefault(":" in address, []).append(address)
    return [address for pair in zip_longest(*families.values()) for address in pair if address]
