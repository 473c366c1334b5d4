"""Turning the URLs that a response names into links: queued, or refused with a reason."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from crawlerproj.core.canonical import canonical
from crawlerproj.core.urls import hostname, origin
from crawlerproj.frontier.keys import hop_key
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.scope.actions import ACTION, is_marked_action
from crawlerproj.scope.depths import FetchedPages
from crawlerproj.scope.domain_hosts import TOO_MANY_HOSTS
from crawlerproj.scope.filters import OFFSITE
from crawlerproj.scope.page import Page
from crawlerproj.scope.scopes import Scope, WebScope

logger = logging.getLogger(__name__)

_RECENT_URLS = 100_000
_LINKS_AT_A_TIME = 2000
_TIGHT_DEPTH_LIMIT = 100
"""Above it, a limit is there to end traps, and a page or two of depth do not matter."""


class Discovery:
    def __init__(self, scope: Scope, start_url: str | None) -> None:
        assert isinstance(scope, WebScope)
        self._scope = scope
        self._start_host = hostname(start_url or "")
        self._fetched = FetchedPages() if 0 < scope.limits.depth <= _TIGHT_DEPTH_LIMIT else None
        # Most links repeat, as menus do. These two generations of URL to least depth spare them
        # the key and the store. Forgetting one costs time only.
        self._recent: dict[str, int] = {}
        self._older: dict[str, int] = {}
        self._recent_assets: set[str] = set()

    def checks_for_traps(self, link: Link) -> bool:
        """Decide whether the link's page is one that trap detection looks at."""
        return self._scope.traps is not None and self._scope.traps.wants_phrases(link)

    async def examine(self, page: Page, *, for_traps: bool) -> None:
        """Note in the page what speaks against its links."""
        traps, domain_hosts = self._scope.traps, self._scope.domain_hosts
        if traps and self._start_host and not page.link.depth:
            await traps.note_start(page)
        elif traps:
            page.is_stale = traps.is_stale(page, has_phrases=for_traps)
        if domain_hosts and (hosts := self._other_hosts(page)):
            # Before they are queued, or each would be asked for its robots.txt.
            page.surplus_hosts = await domain_hosts.refused_among(hosts)

    def links_on(self, page: Page) -> Iterable[Link]:
        """Return a link for each new URL that the page names, with any refusal."""
        source = page.link
        assets = self._assets(source, page.assets) if page.assets else []
        if source.purpose is Purpose.ASSET and not self._is_also_a_page(source):
            return assets
        if not page.is_stale:
            self._scope.vouch_for(page.follow)
        if len(page.follow) <= _LINKS_AT_A_TIME:
            return assets + self._follow(page, page.follow)
        return chain(assets, self._many_pages(page))

    def redirect(self, source: Link, target: str) -> Link:
        """Return the link to a redirect's target: at the same depth, and with its chain."""
        scope, host = self._scope, hostname(target)
        chain = (*source.chain, source.url)
        returning = canonical(target) in map(canonical, chain)
        key = hop_key(source.key, target) if returning else scope.key(target)
        link = Link(key, target, host, source.depth, source.url, chain, purpose=source.purpose)
        link.priority = source.priority
        if self._scope.traps:
            self._scope.traps.note_redirect(source)
        if source.purpose is Purpose.ASSET:
            link.refusal = scope.asset_refusal(target)
        elif source.purpose is Purpose.OUTSIDE:
            scope.judge(link, self._start_host)
        elif source.depth:
            scope.judge(link, source.host)
        elif not scope.covers_host(host, host):
            link.refusal = OFFSITE
        elif refusal := scope.action_refusal(target):
            link.refusal = refusal
        elif not scope.covers_host(host, source.host):
            # The user asked for this page, wherever on the site it has moved.
            logger.warning("%s redirects to %s: crawling that host", source.url, host)
        if link.purpose is Purpose.OUTSIDE and scope.place_refusal(target, host, host) is None:
            # The site may live on this twin of its host. A mere check must not stand for a page.
            link.key = hop_key(source.key, target)
        if self._fetched and link.purpose is Purpose.PAGE:
            self._fetched.add_redirect(source, target)
        return link

    def _other_hosts(self, page: Page) -> list[str]:
        """Return the hosts, other than its own, to which the page's new links would lead."""
        scope, source = self._scope, page.link
        own, hosts = f"{origin(source.url)}/", dict[str, None]()
        for url in page.follow:
            if not url.startswith(own) and url not in self._recent:
                host = hostname(url)
                if host not in hosts and not scope.link_refusal(
                    url, host, source.depth + 1, source.host
                ):
                    hosts[host] = None
        return list(hosts)

    def _follow(self, page: Page, urls: Sequence[str]) -> list[Link]:
        source, actions = page.link, []
        if marked := page.document and page.document.marked:
            acting = {url for url in urls if url in marked and is_marked_action(url, marked[url])}
            actions = [self._action(source, url) for url in acting]
            urls = [url for url in urls if url not in acting]
        if self._fetched:
            links = self._at_shortest_depths(self._fetched, source, urls)
        else:
            links = self._pages(source, urls)
        if page.surplus_hosts:
            for link in links:
                if link.host in page.surplus_hosts:
                    link.refusal = link.refusal or TOO_MANY_HOSTS
        if page.is_stale and self._scope.traps:
            self._scope.traps.suspect(
                (each for each in links if each.purpose is Purpose.PAGE), source
            )
        return links + actions

    def _action(self, source: Link, url: str) -> Link:
        key, depth = self._scope.key(url), source.depth + 1
        return Link(key, url, hostname(url), depth, source.url, refusal=ACTION)

    def _at_shortest_depths(
        self, fetched: FetchedPages, source: Link, urls: Sequence[str]
    ) -> list[Link]:
        """With the links of each fetched page that these bring nearer to the start."""
        # A shorter path may have been found while the page was on its way.
        first_url = (*source.chain, source.url)[0]
        depth = min(
            source.depth, *(self._recent.get(url, source.depth) for url in (first_url, source.url))
        )
        source = replace(source, depth=depth)
        fetched.add(source, urls)
        links, pages = [], deque([(source, urls)])
        while pages:
            links += (found := self._pages(*pages.popleft()))
            pages += filter(None, (fetched.lift(link.url, link.depth) for link in found))
        return links

    def _pages(self, source: Link, urls: Iterable[str]) -> list[Link]:
        if len(self._recent) >= _RECENT_URLS:
            self._older, self._recent = self._recent, {}
        recent, older, make_key = self._recent, self._older, self._scope.key
        depth = source.depth + 1
        unknown = depth + 1
        links = []
        for url in urls:
            if recent.get(url, unknown) <= depth:
                continue
            if (least := older.get(url, unknown)) <= depth:
                recent[url] = least
                continue
            link = Link(make_key(url), url, hostname(url), depth, source.url)
            self._scope.judge(link, source.host)
            # A site's other twin is offsite only as seen from this one.
            if link.refusal is not OFFSITE or link.host not in self._scope.named_hosts:
                recent[url] = depth
            links.append(link)
        return links

    def _many_pages(self, page: Page) -> Iterator[Link]:
        """A long list is made as it is stored, in parts, so that other requests do not wait."""
        for start in range(0, len(page.follow), _LINKS_AT_A_TIME):
            yield from self._follow(page, page.follow[start : start + _LINKS_AT_A_TIME])

    def _assets(self, source: Link, urls: Iterable[str]) -> list[Link]:
        if len(self._recent_assets) >= _RECENT_URLS:
            self._recent_assets.clear()
        scope, links = self._scope, []
        for url in urls:
            if url not in self._recent_assets:
                self._recent_assets.add(url)
                link = Link(scope.key(url), url, hostname(url), source.depth + 1, source.url)
                link.purpose, link.refusal = Purpose.ASSET, scope.asset_refusal(url)
                links.append(link)
        return links

    def _is_also_a_page(self, asset: Link) -> bool:
        """A URL is fetched once, so one that was first met as an asset must do for a page too."""
        source_host = hostname(asset.referrer or "")
        return not self._scope.link_refusal(asset.url, asset.host, asset.depth, source_host)
