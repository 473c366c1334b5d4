"""Reading a page, within limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from crawlerproj.core.errors import describe
from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.parser.backends import load_backend
from crawlerproj.core.parser.content import Content
from crawlerproj.core.parser.flatten import flatten
from crawlerproj.core.parser.links import Base, refresh_target
from crawlerproj.core.parser.words import count_words
from crawlerproj.core.urls import without_fragment

REPORTED_LINKS = 100
MAX_TAGS = 4_000_000
MAX_LINKS = 250_000
MAX_LINK_CHARACTERS = 64_000_000

_Parsed = TypeVar("_Parsed")


@dataclass(slots=True)
class Document:
    title: str | None
    word_count: int
    links: list[str]
    """The row's `links_found`."""
    follow: list[str]
    """Every URL that a crawl follows, without fragments or repeats."""


class ParsedPage(TypedDict):
    title: str | None
    word_count: int
    links: list[str]


def parse_page(html: str, base_url: str, *, backend: str = "auto") -> ParsedPage:
    """A page's title, word count and first 100 links."""
    document = read_document(html, base_url, backend=backend)
    return {"title": document.title, "word_count": document.word_count, "links": document.links}


def read_document(
    html: str, base_url: str, *, backend: str = "auto", encoding: str = "utf-8"
) -> Document:
    """Read a page. Raises FetchError if it passes a limit or the back end fails."""
    content = _parse(html, load_backend(backend).read)
    base = _base(content, base_url, encoding)
    urls = base.resolve_all(content.hrefs)
    followed = urls + base.resolve_all(_other_hrefs(content))
    return Document(
        title=content.title and content.title.strip(),
        word_count=count_words(content.text),
        links=urls[:REPORTED_LINKS],
        follow=list({url.partition("#")[0]: None for url in followed}),
    )


def anchors(
    html: str, base_url: str, *, backend: str = "auto", encoding: str = "utf-8"
) -> list[tuple[str, str]]:
    """Each URL of `Document.follow`, with the first link text that the page gives it, or ""."""
    content, labels = _parse(html, load_backend(backend).read_with_labels, anchor_ends=True)
    base = _base(content, base_url, encoding)
    unlabelled = [(href, "") for href in _other_hrefs(content)]
    found: dict[str, str] = {}
    for href, label in [*zip(content.hrefs, labels, strict=True), *unlabelled]:
        if url := without_fragment(base.resolve(href) or ""):
            found[url] = found.get(url) or label
    return list(found.items())


def _parse(html: str, read: Callable[[str], _Parsed], *, anchor_ends: bool = False) -> _Parsed:
    if len(html) > MAX_TAGS and html.count("<") > MAX_TAGS:
        raise failure(FailureKind.TOO_LARGE, f"more than {MAX_TAGS:,} tags")
    flat = flatten(html, anchor_ends=anchor_ends)
    if len(flat) > MAX_LINKS and sum(map(flat.count, ("<a", "<base", "<meta"))) > MAX_LINKS:
        raise failure(FailureKind.TOO_LARGE, f"more than {MAX_LINKS:,} links")
    try:
        return read(flat)
    except Exception as error:
        raise failure(FailureKind.PARSE, describe(error)) from error


def _base(content: Content, page_url: str, encoding: str) -> Base:
    base = Base(page_url, content.base, encoding)
    # Each link repeats the base, so a small page with a long <base> could fill the memory.
    links = len(content.hrefs) + len(content.embedded) + len(content.refreshes)
    if links * len(base.url) > MAX_LINK_CHARACTERS:
        raise failure(FailureKind.TOO_LARGE, f"links of over {MAX_LINK_CHARACTERS:,} characters")
    return base


def _other_hrefs(content: Content) -> list[str]:
    return [*content.embedded, *map(refresh_target, content.refreshes)]
