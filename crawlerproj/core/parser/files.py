"""The URLs in files other than pages: style sheets, scripts, SVG pictures and manifests."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from crawlerproj.core.parser.css import css_references
from crawlerproj.core.parser.limits import check_link_count
from crawlerproj.core.parser.outline import read_outline
from crawlerproj.core.parser.references import Reference
from crawlerproj.core.parser.scripts import imports_of
from crawlerproj.core.urls import resolve

_NAMES_ANOTHER_FILE = re.compile(r"""(?:href\s*+=|url\(|@import)[\s"']*+(?!#|data:)""")
_LARGEST_MANIFEST = 1_000_000


def reader_of_file(url: str, media_type: str) -> Callable[[str, str], list[Reference]] | None:
    """Return what lists the URLs in a file, given its text and its URL. Most kinds have none."""
    if media_type == "text/css":
        return css_references
    if media_type == "image/svg+xml":
        return _svg_references
    if media_type.endswith(("javascript", "ecmascript")):
        return _script_references
    if media_type.endswith("json") or url.partition("?")[0].endswith(".webmanifest"):
        return _manifest_references
    return None


def _svg_references(svg: str, url: str) -> list[Reference]:
    return read_outline(svg, url).references if _NAMES_ANOTHER_FILE.search(svg) else []


def _script_references(script: str, url: str) -> list[Reference]:
    imports = list(imports_of(script))
    check_link_count(len(imports), url)
    return [Reference(href, resolve(href, url), "script", offset=at) for href, at in imports]


def _manifest_references(text: str, url: str) -> list[Reference]:
    """List the pictures of a web app manifest. Other JSON gives none."""
    with suppress(ValueError, AttributeError, TypeError, KeyError, RecursionError):
        manifest = json.loads(text) if len(text) <= _LARGEST_MANIFEST and '"src"' in text else {}
        hrefs = [
            picture["src"]
            for holder in (manifest, *manifest.get("shortcuts", ()))
            for picture in (*holder.get("icons", ()), *holder.get("screenshots", ()))
        ]
        return [Reference(href, resolve(href, url), "icon") for href in hrefs if href]
    return []
