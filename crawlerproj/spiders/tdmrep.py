"""`tdmrep=1`: fetching the file in which each site reserves its text and data mining rights."""

from crawlerproj.core.urls import hostname, origin
from crawlerproj.frontier.keys import hop_key
from crawlerproj.frontier.model import TDM_PATH, Link, Purpose
from crawlerproj.items import Links
from crawlerproj.scope.scopes import Scope

_ORIGINS_IN_MEMORY = 50_000


class TdmFiles:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._asked: set[str] = set()

    def of_origin(self, source: Link) -> Links:
        if (url := origin(source.url) + TDM_PATH) in self._asked:
            return Links(())
        if len(self._asked) >= _ORIGINS_IN_MEMORY:
            self._asked.clear()
        self._asked.add(url)
        # Ahead of the pages, so that a crawl that is cut short has it too.
        link = Link(self._scope.key(url), url, source.host, purpose=Purpose.ASSET, priority=1)
        return Links([link])

    def redirect(self, source: Link, target: str) -> Links:
        """Follow it under a key of its own, since it often leads to a page, which is owed a row."""
        link = Link(hop_key(source.key, target), target, hostname(target), 0, source.url)
        link.chain, link.purpose, link.priority = (*source.chain, source.url), Purpose.ASSET, 1
        link.refusal = self._scope.action_refusal(target)
        return Links((), redirect=link)
