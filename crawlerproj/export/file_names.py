"""The path of a URL's Markdown file. It mirrors the URL, and is safe on any file system."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote, urlsplit

from crawlerproj.core.urls import route_of

_MAX_NAME_BYTES, _MAX_PATH_BYTES = 80, 180
_PAGE_SUFFIX = re.compile(r"\.(x?html?|md)$", re.IGNORECASE)
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
# Windows drops a last dot, and a first one could make `..` or `.git`. A dash looks like an option.
_UNSAFE_ENDS = re.compile(r"^[.-]|\.$")
_LIKE_OUR_FILES = re.compile(r"(\.md|^llms\.txt)$")


def paths_for(url: str, home_host: str | None) -> list[str]:
    """Return the paths that the URL's file may have, best first. Other hosts get a folder each."""
    parts = urlsplit(url)
    if route := route_of(url):
        path, _, query = route.lstrip("#!").partition("?")
        parts = parts._replace(path=f"{parts.path}/{path}", query=query or parts.query)
    *folders, name = (unquote(segment) for segment in parts.path.split("/"))
    if parts.hostname != home_host:
        folders.insert(0, parts.netloc)
    name = _PAGE_SUFFIX.sub("", name) or "index"
    name = _safe(f"{name}_{unquote(parts.query)}" if parts.query else name)
    folders = [_safe(folder) for folder in folders if folder]
    folders = [f"{each}_" if _LIKE_OUR_FILES.search(folded(each)) else each for each in folders]
    while len((path := "/".join([*folders, name])).encode()) > _MAX_PATH_BYTES:
        folders.pop()
    mark = hashlib.sha256(url.encode()).hexdigest()
    return [f"{path}.md", f"{path}~{mark[:8]}.md", f"{name}~{mark[:32]}.md"]


def folded(path: str) -> str:
    """Return what two paths share if any file system takes them for one."""
    return unicodedata.normalize("NFKC", path).upper().casefold()


def _safe(name: str) -> str:
    letters = unicodedata.normalize("NFKC", name)
    name = "".join(c if c in "-.=" or unicodedata.category(c)[0] in "LMN" else "_" for c in letters)
    name = _UNSAFE_ENDS.sub("_", name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore"))
    return f"_{name}" if _DEVICE.match(name) else name
