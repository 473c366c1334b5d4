"""Finding in a body all that decides where a crawl goes next.

Helper processes import this, so it must stay out of `spiders`, which loads Scrapy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from crawlerproj.core.parser import Document
from crawlerproj.core.reply import Reply
from crawlerproj.page.content import Content


@dataclass(slots=True)
class Contents:
    document: Document | None = None
    assets: Sequence[str] = ()
    phrases: frozenset[int] | None = None


@dataclass(frozen=True, slots=True)
class BodyReader:
    """It may run in a helper process, so it holds only settings."""

    backend: str
    finds_assets: bool = False
    marks_actions: bool = False

    def wants(self, reply: Reply) -> bool:
        """Whether a response that is no page has something to find."""
        return self.finds_assets and reply.media_type == "text/css" and reply.status < 300

    def read(self, head: Reply, body: bytes, with_phrases: bool = False) -> Contents:
        """Raises `FetchError`."""
        content = Content(head, parser=self.backend, marks_actions=self.marks_actions, body=body)
        assets = content.assets if self.finds_assets else ()
        return Contents(content.document, assets, content.phrases if with_phrases else None)
