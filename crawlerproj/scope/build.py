"""A site before it is deployed: a folder or a preview server, and the address that it will have."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, unquote

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.urls import has_scheme, origin, redact, repair, resolve, without_fragment

NO_BASE = "http://folder.invalid/"
"""The address of a folder that was given none. No host can have this name."""
BUILD_NOTE = "build"
_INDEX = "index.html"
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")


@dataclass
class Build:
    base: str
    """It ends with a slash, and so does `preview`."""
    folder: str | None = None
    preview: str | None = None
    _listings: dict[str, dict[str, os.DirEntry[str]]] = field(default_factory=dict)

    def path_of(self, url: str) -> str | None:
        """Return what follows the base, from its last slash on. None if the URL is not under it."""
        place, prefix = without_fragment(url).partition(":")[2], self.base.partition(":")[2][:-1]
        path = place[len(prefix) :]
        return path if place.startswith(prefix) and path[:1] in "/?" else None

    def is_in_folder(self, url: str) -> bool:
        return self.folder is not None and self.path_of(url) is not None

    def preview_url(self, url: str) -> str | None:
        """Return where the preview server has this URL, if that is the one to ask."""
        if self.preview and url == f"{origin(self.base)}/robots.txt":
            return f"{origin(self.preview)}/robots.txt"
        path = self.path_of(url)
        return self.preview + path.removeprefix("/") if self.preview and path is not None else None

    def published(self, url: str) -> str:
        """Return the address that a URL of the preview server will have. Any other stays."""
        if self.preview and f"{url.partition('?')[0]}/".startswith(self.preview):
            return self.base + url[len(self.preview) - 1 :].removeprefix("/")
        return url

    def published_text(self, text: bytes) -> bytes:
        """Return the text with the base wherever it names the preview server."""
        if not self.preview or origin(self.preview) == origin(self.base):
            return text
        place = re.escape(self.preview.partition(":")[2][:-1])
        address = rf"(?:https?:|(?<!:)){place}(?![\w.:@%~-])"
        return re.sub(address.encode(), lambda _: self.base[:-1].encode(), text)

    def file_of(self, url: str) -> str | None:
        """Return the file that a static host would give, relative to the folder."""
        path = (self.path_of(url) or "").partition("?")[0]
        names = [unquote(name, errors="surrogateescape") for name in path.split("/") if name]
        choices = [[*names, _INDEX]]
        if names and not path.endswith("/"):
            choices[:0] = [names, [*names[:-1], f"{names[-1]}.html"]]
        return next(("/".join(each) for each in choices if self._has(each)), None)

    def url_of(self, file: str) -> str:
        """Return a file's own URL. That of an index.html is its folder's."""
        path = file.removesuffix(_INDEX) if f"/{file}".endswith(f"/{_INDEX}") else file
        return self.base + quote(path, safe="/!$&'()*+,;=:@[]", errors="surrogateescape")

    def name_of(self, url: str) -> str:
        """Return the file whose own URL this is."""
        path = unquote((self.path_of(url) or "").partition("?")[0], errors="replace")
        return (path + _INDEX * path.endswith("/")).lstrip("/")

    def files(self) -> Iterator[str]:
        """Yield the folder's files, the shallowest first. A linked folder is not entered."""
        assert self.folder is not None
        for parent, folders, names in os.walk(self.folder, onerror=cannot_read):
            folders.sort()
            parts = Path(parent).relative_to(self.folder).parts
            yield from ("/".join((*parts, name)) for name in sorted(names))

    def pages(self) -> Iterator[str]:
        """Yield the URL of each HTML file."""
        files = (file for file in self.files() if file.lower().endswith(_PAGE_SUFFIXES))
        return (self.url_of(file) for file in files if self._has(file.split("/")))

    def _has(self, names: list[str]) -> bool:
        """Look each name up in its folder's listing, which has its exact case and no `..`."""
        assert self.folder is not None
        path, is_file = self.folder, False
        for name in names:
            if is_file or (entry := self._listing(path).get(name)) is None:
                return False
            if entry.is_symlink() and not self._leads_inside(entry.path):
                return False
            path, is_file = entry.path, entry.is_file()
        return is_file

    def _listing(self, path: str) -> dict[str, os.DirEntry[str]]:
        if path not in self._listings:
            entries = os.scandir(path) if Path(path).is_dir() else ()
            self._listings[path] = {entry.name: entry for entry in entries}
        return self._listings[path]

    def _leads_inside(self, link: str) -> bool:
        root = Path(self.folder or "").resolve()
        return Path(link).exists() and Path(link).resolve().is_relative_to(root)


def cannot_read(error: OSError) -> NoReturn:
    raise CrawlerError(f"cannot read {error.filename}: {error.strerror}") from error


def read_base(given: str) -> str:
    """Read the argument `base`. Raises `UsageError`."""
    url = repair(given) if has_scheme(given) else None
    if url is None or "?" in url or "#" in given:
        example = "such as https://docs.example.com/v2/"
        raise UsageError(f"base={redact(given)} must be the URL of a folder, {example}")
    return folder_url(url)


def folder_url(url: str) -> str:
    """Return the folder that a typed URL means: /v2 is /v2/, and so is /v2/index.html."""
    path = url.partition("?")[0]
    return (
        resolve(".", path if path.lower().endswith(("/", *_PAGE_SUFFIXES)) else f"{path}/") or url
    )
