"""Finding an origin's sitemaps, and the pages in them."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from crawlerproj.core.content_coding import decode_body
from crawlerproj.core.failures import FetchError
from crawlerproj.core.output import printable
from crawlerproj.core.reply import BodyPlan, Reply
from crawlerproj.core.sitemap import MAX_SITEMAP_BYTES, Sitemap, SitemapEntry, parse_sitemap
from crawlerproj.core.urls import hostname
from threaded_baseline.rules.steps import Line, Walk
from threaded_baseline.rules.walk import Fetch, Walker

MAX_SITEMAPS = 50_000
"""For one origin. One index may list as many, and a chain of indexes must end."""

logger = logging.getLogger(__name__)


def read_sitemaps(
    walker: Walker, root: str, queue: Callable[[str, list[SitemapEntry]], Line]
) -> Walk[None]:
    """Give `queue` the URL of each sitemap of an origin, and its pages on that hostname."""
    host, usual = hostname(root), f"{root}/sitemap.xml"
    listed: list[str] = []
    with suppress(FetchError):  # The origin's rows report it.
        listed = (yield from walker.robots(root)).sitemaps
    waiting = deque(dict.fromkeys([*listed, usual]))
    seen = set(waiting)
    while waiting:
        url = waiting.popleft()
        try:
            sitemap = yield from walker.follow(url, Fetch(_read, _whole, MAX_SITEMAP_BYTES))
        except FetchError as error:
            if url in listed or url != usual or (error.status or 0) >= 500:
                _warn(url, f"not read: {error.text}")
            continue
        if sitemap.cut:
            _warn(url, "read only in part: it is damaged or over the protocol's limits")
        yield queue(url, [page for page in sitemap.pages if hostname(page.url) == host])
        for child in sitemap.sitemaps:
            if child in seen or hostname(child) not in (host, hostname(url)):
                continue
            if len(seen) >= MAX_SITEMAPS:
                _warn(url, f"leads to more than {MAX_SITEMAPS} sitemaps")
                break
            seen.add(child)
            waiting.append(child)


def _whole(head: Reply) -> BodyPlan:
    return BodyPlan.WHOLE


def _read(reply: Reply) -> Sitemap:
    return parse_sitemap(decode_body(reply, MAX_SITEMAP_BYTES), reply.url)


def _warn(url: str, problem: str) -> None:
    logger.warning("%s", printable(f"sitemap {url} {problem}"))
