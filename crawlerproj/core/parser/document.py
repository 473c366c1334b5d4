"""What a crawl needs of a page: its row's fields, and the links to follow."""

from dataclasses import dataclass, field
from typing import TypedDict

from crawlerproj.core.failures import parse_errors
from crawlerproj.core.parser.entities import decode_text
from crawlerproj.core.parser.flatten import flatten
from crawlerproj.core.parser.limits import check_link_count, check_page_size
from crawlerproj.core.parser.links import Base
from crawlerproj.core.parser.marks import marked_links
from crawlerproj.core.parser.tokens import choose_backend
from crawlerproj.core.parser.words import count_words, has_blank_reference

REPORTED_LINKS = 100


@dataclass(slots=True)
class Document:
    title: str | None
    word_count: int
    links: list[str]
    """The row's `links_found`."""
    follow: list[str]
    """Every URL that a crawl follows, without fragments or repeats."""
    marked: dict[str, str] = field(default_factory=dict)
    """With `mark_actions`, the URLs of `follow` whose links are marked as more than a plain link:
    "data-method", "data-confirm" or "nofollow"."""


class ParsedPage(TypedDict):
    title: str | None
    word_count: int
    links: list[str]


def parse_page(html: str, base_url: str, *, backend: str = "auto") -> ParsedPage:
    """A page's title, word count and first 100 links."""
    document = read_document(html, base_url, backend=backend)
    return {"title": document.title, "word_count": document.word_count, "links": document.links}


def read_document(
    html: str,
    base_url: str,
    *,
    backend: str = "auto",
    encoding: str = "utf-8",
    mark_actions: bool = False,
) -> Document:
    """Read a page. Raises FetchError if it passes a limit or cannot be read."""
    choose_backend(backend)
    with parse_errors():
        check_page_size(html)
        page = flatten(html, backend, every_attribute=mark_actions)
        base = Base(base_url, page.base, encoding)
        check_link_count(len(page.hrefs) + len(page.other_hrefs), base.url)
        # Decoding is slow, and only a reference such as &nbsp; can change the word count.
        text = decode_text(page.text) if has_blank_reference(page.text) else page.text
        urls = base.links(page.hrefs)
        followed = urls + base.links(page.other_hrefs)
        return Document(
            title=page.title,
            word_count=count_words(text),
            links=urls[:REPORTED_LINKS],
            follow=list({url.partition("#")[0]: None for url in followed}),
            marked=marked_links(page.clickable, base) if mark_actions else {},
        )
