"""The URLs in one line or cell of a list, without what people write around them."""

import re
from collections.abc import Callable

from crawlerproj.core.urls import repair, unwrap

_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(r"\]\(\s*+<?(https?://(?:[^\s()<>]++|\([^\s()]*+\))++)", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])\s++")
_LABEL = re.compile(r"[^/]{0,200}?(?:[:\]]|\s[-–—])\s++(?=<?https?://)", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(r"(?<=\s)#(?:\s|$)")
_NEXT_URL = re.compile(r"[\s,;|](?=[\"']?https?://)", re.IGNORECASE)
_FIRST_WORD = re.compile(r"(\S++)\s(.*)", re.DOTALL)
_FILE_TYPE = re.compile(r"\.(?!com|org|net)[a-z][a-z0-9]{1,4}\Z", re.IGNORECASE)


def has_scheme(cell: str) -> bool:
    return bool(_SCHEME.match(cell) or (cell.startswith("[") and _MARKDOWN_LINK.search(cell)))


def is_url(cell: str) -> bool:
    return has_scheme(cell) or repair(cell) is not None


def urls_in(text: str, on_note: Callable[[str], None]) -> list[str]:
    """Text without a URL comes back as it is, to get an error row. `on_note` gets dropped words."""
    if links := _MARKDOWN_LINK.findall(text):
        return links
    text = _TRAILING_COMMENT.split(text, maxsplit=1)[0]
    if (mark := _LABEL.match(text) or _BULLET.match(text)) and _starts_with_url(text[mark.end() :]):
        text = text[mark.end() :]
    urls = [text := unwrap(text)]
    if text.count("://") > 1:
        parts = [url.strip(" \t,;|\"'") for url in _NEXT_URL.split(text)]
        # After a "?", a comma and another URL are part of the query.
        if has_scheme(parts[0]) and (text.split() != [text] or "?" not in parts[0]):
            urls = parts
    return [_without_note(url, on_note) for url in urls if url]


def _starts_with_url(text: str) -> bool:
    return has_scheme(text[1:]) or any(map(is_url, text.split(maxsplit=1)[:1]))


def _without_note(text: str, on_note: Callable[[str], None]) -> str:
    if not (split := _FIRST_WORD.match(text)):
        return text
    url, words = unwrap(split[1].rstrip(",;:")), split[2]
    is_note = url != split[1] or "\t" in text or not _goes_on(url, words)
    if not (is_note and is_url(url)):
        return text
    on_note(words.strip())
    return url


def _goes_on(url: str, words: str) -> bool:
    """Whether the words after a space are more URL: "/a b.pdf", "/New York", "?q=red shoes"."""
    _, slash, name = url.rpartition("://")[2].rpartition("/")
    if not slash or not name or _FILE_TYPE.search(name):
        return False
    if _FILE_TYPE.search(words):
        return True
    return words[:1].isalnum() and (
        "?" in url or name[0].isupper() or not set("/=#").isdisjoint(words)
    )
