"""What a crawl needs of a page: its row's fields, and the links to follow."""

from dataclasses import dataclass, field
from typing import TypedDict

from crawlerproj.core.failures import parse_errors
from crawlerproj.core.parser.backends import Backend, load_backend
from crawlerproj.core.parser.flatten import FlatPage, flatten
from crawlerproj.core.parser.limits import check_link_count, check_tag_count
from crawlerproj.core.parser.links import Base
from crawlerproj.core.parser.marks import marked_links
from crawlerproj.core.parser.outline import read_outline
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
    parser = load_backend(backend)
    with parse_errors():
        check_tag_count(html)
        page = flatten(html, every_attribute=mark_actions)
        base = Base(base_url, page.base, encoding)
        check_link_count(len(page.hrefs) + len(page.other_hrefs), base.url)
        title, text = _title_and_text(parser, page)
        urls = base.links(page.hrefs)
        followed = urls + base.links(page.other_hrefs)
        return Document(
            title=title and title.strip(),
            word_count=count_words(text),
            links=urls[:REPORTED_LINKS],
            follow=list({url.partition("#")[0]: None for url in followed}),
            marked=marked_links(page.clickable, base) if mark_actions else {},
        )


def _title_and_text(parser: Backend, page: FlatPage) -> tuple[str | None, str]:
    """Most pages need no parser: only a reference such as &nbsp; can change the word count."""
    title, text = page.title, page.text
    if title and ("&" in title or not title.isprintable()):
        title = parser.title_and_text(f"<title>{title}</title> ")[0]
    return title, parser.title_and_text(text)[1] if has_blank_reference(text) else text


def anchors(
    html: str, base_url: str, *, backend: str = "auto", encoding: str = "utf-8"
) -> list[tuple[str, str]]:
    """Each URL of `Document.follow`, with the first link text that the page gives it, or ""."""
    found: dict[str, str] = {}
    for link in read_outline(html, base_url, backend=backend, encoding=encoding).references:
        if link.url and not link.is_asset and link.href.strip()[:1] not in "#":
            url = link.url.partition("#")[0]
            found[url] = found.get(url) or link.text
    return list(found.items())
