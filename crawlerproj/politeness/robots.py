"""robots.txt, by RFC 9309, with Crawl-delay."""

import math
import re
import time
import zlib
from dataclasses import dataclass

from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.core.urls import request_target, resolve
from crawlerproj.http.content_coding import decode_body
from crawlerproj.politeness.path_rules import PathRules
from crawlerproj.politeness.robots_file import values_for

MAX_ROBOTS_BYTES = 1024 * 1024
"""Rules past this size are ignored. The RFC asks for at least 500 KiB."""
MAX_ROBOTS_HOPS = 5
ROBOTS_SECONDS = 24 * 3600.0
"""How long a copy is used before it is fetched again."""
ROBOTS_RETRY_SECONDS = 600.0
"""How soon a fetch that failed is tried again."""
MAX_CRAWL_DELAY = 600.0
"""A host that asks for more is not crawled at all, because the crawl would never end."""

_MAX_INFLATED_BYTES = 32 * MAX_ROBOTS_BYTES
_BROWSER_LIKE = re.compile(r"compatible;\s*([A-Za-z0-9_-]+)", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z0-9_-]+")


class RobotsRules:
    """One origin's rules for one crawler. With no text, everything is allowed."""

    __slots__ = ("_paths", "_signals", "_sitemaps", "_url", "crawl_delay")

    def __init__(self, text: str = "", user_agent: str = "", url: str = "") -> None:
        values = values_for(text, product_token(user_agent))
        allowed = values["allow"]
        # As for Google, allowing a folder's index page allows the folder's own URL.
        folders = [
            f"{path.removesuffix('index.html')}$"
            for path in allowed
            if path.endswith("/index.html")
        ]
        self._paths = PathRules(allowed + folders, values["disallow"])
        self._sitemaps = _pack(values["sitemap"])
        self._signals = _pack(values["content-signal"] + values["content-usage"])
        self._url = url
        self.crawl_delay = max(map(_seconds, values["crawl-delay"]), default=0.0)

    @property
    def sitemaps(self) -> list[str]:
        return [found for line in _unpack(self._sitemaps) if (found := resolve(line, self._url))]

    @property
    def content_signals(self) -> list[str]:
        """The values of our Content-Signal and Content-Usage lines: "search=yes, ai-train=no".

        One that starts with a path pattern, like "/blog/ ai-train=no", is about those URLs only.
        """
        return _unpack(self._signals)

    def check(self, url: str) -> None:
        """Raise `FetchError` unless `url` may be fetched."""
        if self.crawl_delay > MAX_CRAWL_DELAY:
            raise failure(FailureKind.DISALLOWED, excessive_delay(self.crawl_delay))
        target = request_target(url)
        if not self._paths.allows(target) and target.partition("?")[0] != "/robots.txt":
            raise FetchError(FailureKind.DISALLOWED.value)


def _pack(lines: list[str]) -> bytes:
    """A file may have thousands of these lines, and they are seldom asked for."""
    return zlib.compress("\n".join(lines).encode(errors="replace"), 1) if lines else b""


def _unpack(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split("\n") if packed else []


def _seconds(value: str) -> float:
    try:
        seconds = float(value)
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < math.inf else 0.0


@dataclass(frozen=True, slots=True)
class RobotsCopy:
    """What is remembered of an origin's robots.txt: its rules, or the error of its URLs."""

    verdict: RobotsRules | FetchError
    expires: float
    """On the clock of `time.monotonic`."""


def next_copy(
    last: RobotsCopy | None, outcome: RobotsRules | FetchError, *, status: int | None = None
) -> RobotsCopy:
    """What to remember after a fetch of robots.txt, whose last response had `status`.

    A failure or a 429 says nothing about the rules, so the last good ones stay in force.
    """
    now = time.monotonic()
    if isinstance(outcome, RobotsRules) and status != 429:
        return RobotsCopy(outcome, now + ROBOTS_SECONDS)
    if last and isinstance(last.verdict, RobotsRules):
        outcome = last.verdict
    elif isinstance(outcome, FetchError):
        outcome = outcome.of_robots()
    return RobotsCopy(outcome, now + min(ROBOTS_RETRY_SECONDS, ROBOTS_SECONDS))


def excessive_delay(seconds: float) -> str:
    return f"Crawl-delay of {seconds:g}s is over the limit of {MAX_CRAWL_DELAY:g}s"


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows us by: `MyBot` in `Mozilla/5.0 (compatible; MyBot/1.0)`."""
    if browser_like := _BROWSER_LIKE.search(user_agent):
        return browser_like[1]
    token = _TOKEN.search(user_agent)
    return token[0] if token else ""


def plan_robots_body(head: Reply) -> BodyPlan:
    return BodyPlan.AS_MUCH_AS_FITS


def read_robots(reply: Reply, user_agent: str, timeout_failure: FetchError) -> RobotsRules:
    """The rules in the last response of a robots.txt fetch, whose status is under 500.

    A 4xx or a redirect that was not followed allows everything. A body that the time limit cut
    may lack rules, so it raises `timeout_failure`.
    """
    if not 200 <= reply.status < 300:
        return RobotsRules()
    if reply.truncated == "time":
        raise timeout_failure
    body = decode_body(reply, _MAX_INFLATED_BYTES)
    if reply.truncated or len(body) > MAX_ROBOTS_BYTES:
        # Half a rule could mean something else than the whole one.
        body = body[: max(body.rfind(end, 0, MAX_ROBOTS_BYTES) for end in b"\r\n") + 1]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return RobotsRules(body.decode("utf-16", "replace"), user_agent, reply.url)
    # Bytes that are not UTF-8 are kept, to match the same bytes escaped in a URL.
    return RobotsRules(body.decode("utf-8", "surrogateescape"), user_agent, reply.url)
