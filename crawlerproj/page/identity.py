"""Whether two responses are the same page."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from crawlerproj.core.canonical import canonical
from crawlerproj.core.parser import Outline
from crawlerproj.core.url_families import FORGERY_TOKEN_NAME
from crawlerproj.core.urls import request_target

_TELLING_META = ("description", "robots", "tdm-reservation")
_FORGERY_TOKEN = re.compile(
    rf"([?&;][\w-]{{0,30}}(?:{FORGERY_TOKEN_NAME.pattern})[\w-]{{0,30}}=)[^&#\n]*", re.IGNORECASE
)
_WORD = re.compile(rb"[\w:.+/=-]+")
_DIGIT = re.compile(rb"\d")
_LARGEST_TEMPLATE = 256 * 1024


class Identity(NamedTuple):
    digest: str
    """Of what a reader gets: the text, and the URLs that the page links to and embeds."""
    template: str
    """Of the body without its own address, times and numbers, which an error page may show."""


def identity_of(url: str, body: bytes, outline: Outline | None) -> Identity:
    """Return a body's identity. Only a page has an `outline`."""
    said = body if outline is None else _as_read(outline).encode(errors="replace")
    if len(body) <= _LARGEST_TEMPLATE:
        target = request_target(url)
        for spelling in {target, unquote(target), target.partition("?")[0]} - {"/"}:
            body = body.replace(spelling.encode(errors="replace"), b"/")
        body = _WORD.sub(lambda word: b"" if _DIGIT.search(word[0]) else word[0], body)
    return Identity(xxh3_64_hexdigest(said), xxh3_64_hexdigest(body))


def _as_read(outline: Outline) -> str:
    urls = [_spelled(each.url) if each.url else each.href for each in outline.references]
    meta = [content for name, content in outline.meta if name in _TELLING_META]
    named = _FORGERY_TOKEN.sub(r"\1", "\n".join([*urls, *outline.lazy_sources]))
    labels = [each.text for each in outline.references if each.is_asset]
    return "\n".join([" ".join(outline.text().split()), named, *labels, *meta])


def _spelled(url: str) -> str:
    """Return the URL without session ids and tracking, but with its fragment."""
    address, mark, fragment = url.partition("#")
    return canonical(address) + mark + fragment
