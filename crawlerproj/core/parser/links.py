"""From the hrefs that a page wrote to absolute URLs."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crawlerproj.core.urls import STRIPPED_FROM_HREF, origin, resolve, resolve_plain

_LONGEST_CACHED = 400
_CACHED_FOLDERS = 32
_CACHED_IN_A_FOLDER = 2048
# An href that needs more of the base than its folder: "#top", "?page=2", "https:" and the like.
_NEEDS_WHOLE_BASE = re.compile(r"[\0- ?#]|\Z|[^:/]*+:(?!//)")
_WITH_PLAIN_FRAGMENT = re.compile(r"([^\0- #]*+)(#[\w.:-]*+)", re.ASCII)


class Base:
    """What a page's links are relative to."""

    def __init__(self, page_url: str, base_href: str | None, encoding: str) -> None:
        is_plain = page_url.startswith(("http://", "https://")) and resolve_plain(page_url, "", "")
        url = page_url if is_plain else resolve(page_url, "about:blank") or "about:blank"
        self.url = (base_href and resolve(base_href, url, encoding=encoding)) or url
        self._encoding = encoding
        self._address = self.url.partition("#")[0] if self.url != "about:blank" else ""
        path = self.url.partition("#")[0].partition("?")[0]
        self._in_folder = _folder(path[: path.rfind("/") + 1], encoding)

    def resolve(self, href: str) -> str | None:
        """An href that is empty or only a fragment names the base itself."""
        # Only for speed: a manual has many links to each page, which differ only in the fragment.
        plain = _WITH_PLAIN_FRAGMENT.fullmatch(href) if "#" in href else None
        if plain and (address := self._in_folder[plain[1]] if plain[1] else self._address):
            return address + plain[2]
        return self._in_folder[href] or resolve(href, self.url, encoding=self._encoding)

    def link(self, href: str) -> str | None:
        """As `resolve`, but an href that is empty or only a fragment is no link."""
        return None if href.lstrip(STRIPPED_FROM_HREF)[:1] in "#" else self.resolve(href)

    def links(self, hrefs: Iterable[str]) -> list[str]:
        """The `link` of each href that has one, in order and without repeats."""
        known = self._in_folder
        return list(filter(None, {known[href] or self.link(href): None for href in hrefs}))


class _Folder(dict[str, str | None]):
    """The URL of each href, for all pages of one folder: they share most of their links.

    None means that the whole base must decide.
    """

    def __init__(self, url: str, encoding: str) -> None:
        self._url, self._root, self._encoding = url, origin(url), encoding
        self._room = _LONGEST_CACHED - len(url) if url else 0

    def __missing__(self, href: str) -> str | None:
        if len(href) >= self._room:
            return None
        url = resolve_plain(href, self._root, self._url)
        if url is None and not _NEEDS_WHOLE_BASE.match(href):
            url = resolve(href, self._url, encoding=self._encoding)
        if len(self) >= _CACHED_IN_A_FOLDER:
            self.clear()
        self[href] = url
        return url


_folder = lru_cache(maxsize=_CACHED_FOLDERS)(_Folder)
