"""The URLs that a run has yet to scrape, handed out so that no host holds up another."""

import math
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from crawlerproj.core.progress import Progress
from crawlerproj.core.result import ScrapeResult
from crawlerproj.core.summary import Summary
from crawlerproj.core.urls import hostname, redact
from threaded_baseline.common.downloads import Download
from threaded_baseline.common.options import ScraperOptions
from threaded_baseline.common.sitemaps import SitemapSearch
from threaded_baseline.common.url_table import UrlTable
from threaded_baseline.common.visitor import Visitor

TICK_SECONDS = 0.05
"""How often a scraper must call `take` while nothing finishes."""
_URLS_IN_A_ROW = 16
"""With no delay, an origin keeps its place for this many, so that its connection is reused."""
_MAX_OPEN_ORIGINS = 10_000
"""More than this would push each other out of the robots.txt cache and the cookie jar."""


@dataclass(eq=False, slots=True)
class _OpenOrigin:
    name: str
    position: int = 0
    """In the table, of the last URL that was handed out."""
    under_way: int = 0
    finished: int = 0


class Backlog:
    """Origins are served in rotation, and each has no more than its share of URLs under way.

    A URL under way may be waiting, for its host's delay or for a retry. So while connections are
    idle, more URLs are started, up to `room`. Only one thread or task may use a backlog.
    """

    def __init__(self, entries: Iterable[str], options: ScraperOptions) -> None:
        """Takes in the whole list, so that its last host starts as early as its first."""
        if isinstance(entries, str):
            raise TypeError("give a list of URLs, not one string")
        self.visitor = Visitor(options)
        self.summary = Summary()
        self.room = 200 + 3 * options.concurrency
        """More URLs than connections, since one that waits for a delay or a retry holds none."""
        self.stopped = False
        """A signal handler may set this."""
        self._failed = 0
        with ExitStack() as files:
            self._table = UrlTable((self.visitor.admit(each), redact(each)) for each in entries)
            files.callback(self._table.close)
            self.sitemaps = None
            if options.sitemap:
                self.sitemaps = SitemapSearch(self.visitor, self._table, self.summary)
                files.callback(self.sitemaps.close)
            self._files = files.pop_all()
        self._wanted = 0
        """URLs to have under way, until the next tick."""
        self._next_tick = 0.0
        self._unopened = self._table.origins()
        self._open_origins = 0
        self._rotation: OrderedDict[_OpenOrigin, None] = OrderedDict()
        self._under_way: dict[Download, _OpenOrigin] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()

    def take(self) -> Iterator[Download]:
        """The downloads to start now. Each must be given back to `finish`."""
        if (now := time.monotonic()) >= self._next_tick:
            self._next_tick = now + TICK_SECONDS
            self._wanted = min(self._enough_for_every_connection(), self.room)
        while len(self._under_way) < self._wanted:
            for name in islice(self._unopened, _MAX_OPEN_ORIGINS - self._open_origins):
                self._rotation[_OpenOrigin(name)] = None
                self._open_origins += 1
            if not self._rotation:
                return
            origin, _ = self._rotation.popitem(last=False)
            if origin.under_way >= self._share():
                continue  # `finish` puts it back in the rotation.
            if download := self._next_of(origin):
                origin.under_way += 1
                self._under_way[download] = origin
                self._rotation[origin] = None
                yield download
            elif not origin.under_way:
                self._open_origins -= 1

    def finish(self, download: Download, row: ScrapeResult) -> Iterator[ScrapeResult]:
        """The rows to report: one for each entry that has this URL, and none for a sitemap."""
        origin = self._under_way.pop(download)
        origin.under_way -= 1
        origin.finished += 1
        self._rotation[origin] = None
        if origin.finished % _URLS_IN_A_ROW and not self.visitor.options.domain_delay:
            self._rotation.move_to_end(origin, last=False)
        if not self.sitemaps or self.sitemaps.is_page(download):
            yield self._counted(row)
            for entry in self._table.repeats(download.hops[0]):
                yield self._counted(replace(row, url=entry, links_found=list(row.links_found)))
        if self.sitemaps and origin.name:
            self.sitemaps.finish(origin.name, download, row)

    def progress(self) -> Progress:
        """Another thread may call this."""
        done = self.summary.succeeded + self._failed
        return Progress(done, self._table.size - done, self._failed, self._held_by())

    def _idle_connections(self) -> int:
        return self.visitor.options.concurrency - len(self.visitor.connected)

    def _enough_for_every_connection(self) -> int:
        """The more URLs are under way for each connection, the more it takes to fill one."""
        under_way, connections = len(self._under_way), self.visitor.options.concurrency
        return under_way + self._idle_connections() * max(1, under_way // connections)

    def _share(self) -> int:
        """No origin may fill the room, or take the last connections while others have work."""
        connections, origins = self.visitor.options.concurrency, self._open_origins
        left_to_others = min(origins - 1, connections // 2)
        return min(math.ceil(self.room / 2 / origins), connections - left_to_others)

    def _next_of(self, origin: _OpenOrigin) -> Download | None:
        if self.sitemaps and (sitemap := self.sitemaps.next_of(origin.name)):
            return sitemap
        if (found := self._table.next_of(origin.name, origin.position)) is None:
            if self.sitemaps and not origin.under_way:
                self.sitemaps.conclude(origin.name)
            return None
        origin.position = found.position
        if self.sitemaps:
            return self.sitemaps.page(found)
        return Download(self.visitor, found.url, found.entry)

    def _counted(self, row: ScrapeResult) -> ScrapeResult:
        self.summary.add(row.url, row.status, row.error, row.duration_ms)
        self._failed += row.error is not None
        return row

    def _held_by(self) -> str | None:
        """The politeness rule that leaves connections unused just now, if one does."""
        delay, times = self.visitor.options.domain_delay, self.visitor.known.times
        names = (hostname(download.url) for download in list(self._under_way))
        name = next((n for n in names if n in times and times[n].seconds_left(delay)), None)
        if name is None or not self._idle_connections():
            return None
        host = times[name]
        if host.paused_until > time.monotonic():
            return f"a Retry-After from {name}"
        if host.crawl_delay > delay:
            return f"the {host.crawl_delay:g}s Crawl-delay of {name} (robots.txt)"
        return f"the {delay:g}s delay (--domain-delay)"
