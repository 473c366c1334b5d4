"""What a walk can yield to the schedule."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

from crawlerproj.core.failures import FetchError
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.core.result import ScrapeResult

T = TypeVar("T")


@dataclass(eq=False, kw_only=True)
class Request(Generic[T]):
    """One GET. The walk that yields it goes on when an engine has called `receive`."""

    url: str
    headers: Callable[[], dict[str, str]]
    """Called as the request goes, for the newest cookies."""
    timeout: float
    max_size: int
    plan: Callable[[Reply], BodyPlan]
    read: Callable[[Reply], T]
    holds_line: bool
    """Whether the rest of the line has to wait for the answer, as for robots.txt."""
    on_send: Callable[[], None] | None = None
    duration_ms: int = 0
    _outcome: T | FetchError = field(init=False)

    def sent(self) -> None:
        """Start the host's delay. Only the first call counts."""
        on_send, self.on_send = self.on_send, None
        if on_send:
            on_send()

    @contextmanager
    def under_way(self) -> Iterator[None]:
        """Goes around the network part."""
        start = time.monotonic()
        try:
            yield
        finally:
            self.duration_ms = round((time.monotonic() - start) * 1000)
            self.sent()

    def receive(self, answer: Reply | FetchError) -> None:
        """Decode and parse. This is the CPU work, and any thread may do it."""
        try:
            self._outcome = answer if isinstance(answer, FetchError) else self.read(answer)
        except FetchError as error:
            self._outcome = error

    def result(self) -> T:
        if isinstance(self._outcome, FetchError):
            raise self._outcome
        return self._outcome


@dataclass(frozen=True)
class Sleep:
    """Go on after this long, holding no connection and no worker."""

    seconds: float


@dataclass(frozen=True)
class Line:
    """Walks that queue for one host. Each starts when the one before has sent its request."""

    walks: "Iterator[Walk[None]]"


Step: TypeAlias = Request[Any] | Sleep | Line | ScrapeResult
Walk: TypeAlias = Generator[Step, None, T]
