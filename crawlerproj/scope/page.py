"""A response that a built-in spider has read."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from crawlerproj.core.parser import Document
from crawlerproj.core.result import ScrapeResult
from crawlerproj.frontier.model import Link
from crawlerproj.page.content import Content


@dataclass(slots=True)
class Page:
    link: Link
    row: ScrapeResult
    content: Content | None = None
    """None if it could not be read."""
    document: Document | None = None
    """None if it is no HTML page."""
    assets: Sequence[str] = ()
    """What it embeds, if the crawl wants that."""
    more_pages: Sequence[str] = ()
    """The links that only the search for assets finds."""
    is_stale: bool = False
    """Whether it was found to say nothing new, so that its links may be a trap's."""
    surplus_hosts: Container[str] = ()
    """The hosts of its links that DOMAIN_HOST_LIMIT has no room for."""

    @property
    def follow(self) -> Sequence[str]:
        usual = self.document.follow if self.document else ()
        return [*usual, *self.more_pages] if self.more_pages else usual
