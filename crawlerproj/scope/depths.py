"""Under a depth limit, giving a page its shortest depth even if a longer path came first."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crawlerproj.frontier.model import Link

_LINKS_IN_MEMORY = 500_000


@dataclass(slots=True)
class _Page:
    link: Link
    urls: Sequence[str]
    is_redirect: bool = False


class FetchedPages:
    """The links of the latest pages. A host is crawled by depth, so only a slow or retried page
    can still bring a shorter path, and it comes soon.
    """

    def __init__(self) -> None:
        self._pages: OrderedDict[str, _Page] = OrderedDict()
        self._size = 0

    def add(self, link: Link, urls: Sequence[str]) -> None:
        self._keep(_Page(link, urls))

    def add_redirect(self, link: Link, target: str) -> None:
        self._keep(_Page(link, [target], is_redirect=True))

    def lift(self, url: str, depth: int) -> tuple[Link, Sequence[str]] | None:
        """If the page was fetched at a greater depth: its link at this one, and what it names."""
        page = self._pages.get(url)
        if page is None or page.link.depth <= depth:
            return None
        page.link = replace(page.link, depth=depth)
        # A redirect adds no depth, so its target counts as a link from one step up.
        return replace(page.link, depth=depth - page.is_redirect), page.urls

    def _keep(self, page: _Page) -> None:
        if page.link.url not in self._pages:
            self._size += len(page.urls) + 1
            self._pages[page.link.url] = page
        while self._size > _LINKS_IN_MEMORY:
            self._size -= len(self._pages.popitem(last=False)[1].urls) + 1
