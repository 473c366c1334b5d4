"""URLs that no page names: their answers are archived, for exports and audits, but give no rows."""

from crawlerproj.core.urls import hostname, origin
from crawlerproj.frontier.keys import hop_key
from crawlerproj.frontier.model import MISSING_PATH, TDM_PATH, Link, Purpose
from crawlerproj.items import Links
from crawlerproj.scope.filters import OFFSITE
from crawlerproj.scope.scopes import Scope

_ORIGINS_IN_MEMORY = 50_000


class Probes:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._asked: set[str] = set()

    def tdm_file(self, source: Link) -> Links:
        """Ask for the file in which a site reserves its text and data mining rights."""
        if (url := origin(source.url) + TDM_PATH) in self._asked:
            return Links(())
        if len(self._asked) >= _ORIGINS_IN_MEMORY:
            self._asked.clear()
        self._asked.add(url)
        # Ahead of the pages, so that a crawl that is cut short has it too.
        link = Link(self._scope.key(url), url, source.host, purpose=Purpose.ASSET, priority=1)
        return Links([link])

    def missing_page(self, root: str) -> Link:
        """Ask for a page that cannot exist, to learn what the site's soft 404s look like."""
        url = root.removesuffix("/") + MISSING_PATH
        return Link(
            self._scope.key(url), url, hostname(url), refusal=self._scope.url_filter.denial(url)
        )

    def redirect(self, source: Link, target: str) -> Links:
        """Follow it under a key of its own, since it often leads to a page, which is owed a row."""
        link = Link(hop_key(source.key, target), target, hostname(target), 0, source.url)
        link.chain, link.purpose, link.priority = (*source.chain, source.url), source.purpose, 1
        has_left = link.is_page and not self._scope.covers_host(link.host, link.host)
        link.refusal = OFFSITE if has_left else self._scope.action_refusal(target)
        return Links((), redirect=link)
