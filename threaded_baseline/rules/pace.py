"""When each host may next be sent a request."""

import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass


@dataclass(slots=True)
class _Host:
    last_sent: float = -math.inf
    unsent: int = 0
    """Turns that were taken by requests that are still connecting."""
    crawl_delay: float = 0.0
    paused_until: float = -math.inf


class Pace:
    """Thread-safe. The gap is timed from the send, so a slow connect cannot shorten it."""

    def __init__(self) -> None:
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._lock = threading.Lock()

    def take_turn(self, host: str, delay: float) -> float:
        """Return 0, and then `sent` must follow; or else the seconds after which to ask again."""
        with self._lock:
            state, now = self._hosts[host], time.monotonic()
            last_sent = now if state.unsent else state.last_sent
            wait = max(last_sent + max(delay, state.crawl_delay), state.paused_until) - now
            if wait > 0:
                return wait
            state.unsent += 1
            return 0.0

    def sent(self, host: str) -> None:
        with self._lock:
            state = self._hosts[host]
            state.unsent -= 1
            state.last_sent = time.monotonic()

    def obey_crawl_delay(self, host: str, seconds: float) -> None:
        with self._lock:
            state = self._hosts[host]
            state.crawl_delay = max(state.crawl_delay, seconds)

    def pause(self, host: str, seconds: float) -> None:
        with self._lock:
            state = self._hosts[host]
            state.paused_until = max(state.paused_until, time.monotonic() + seconds)

    def reason(self, host: str, delay: float) -> str | None:
        """What keeps a host waiting, for the progress display."""
        with self._lock:
            state = self._hosts[host]
        if state.paused_until > time.monotonic():
            return f"a Retry-After from {host}"
        if state.crawl_delay > delay:
            return f"the {state.crawl_delay:g}s Crawl-delay of {host} (robots.txt)"
        return f"the {delay:g}s delay (--domain-delay)" if delay else None
