"""Finding in a body all that decides where a crawl goes next.

Helper processes import this, so it must stay out of `spiders`, which loads Scrapy.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawlerproj.core.charset import decode_html
from crawlerproj.core.failures import parse_errors
from crawlerproj.core.parser import Document, Reference, css_references, read_outline
from crawlerproj.core.reading import read_page
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import without_fragment
from crawlerproj.scope.phrases import phrases_of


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
        if head.media_type == "text/css":
            with parse_errors():
                references = css_references(body.decode("utf-8-sig", "replace"), head.url)
            return Contents(assets=_assets(references))
        found = Contents(read_page(head, body, self.backend, self.marks_actions))
        if not (self.finds_assets or with_phrases):
            return found
        with parse_errors():
            text, encoding = decode_html(body, head.content_type)
            if with_phrases:
                found.phrases = phrases_of(text, head.url)
            if self.finds_assets:
                outline = read_outline(text, head.url, backend=self.backend, encoding=encoding)
                found.assets = _assets(outline.references)
        return found


def _assets(references: Iterable[Reference]) -> list[str]:
    return list(
        {without_fragment(each.url): None for each in references if each.is_asset and each.url}
    )
