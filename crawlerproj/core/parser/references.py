"""A URL that a page or a style sheet names, and which attributes of which tags hold one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from crawlerproj.core.parser.limits import MAX_LABEL_CHARACTERS
from crawlerproj.core.parser.tokens import SPACE

ReferenceKind = Literal[
    "link",
    "frame",
    "refresh",
    "image",
    "script",
    "stylesheet",
    "font",
    "icon",
    "media",
    "preview",
    "other",
]
_PAGE_KINDS = frozenset({"link", "frame", "refresh"})

_URL_ATTRIBUTES: dict[str, dict[str, ReferenceKind]] = {
    "area": {"href": "link"},
    "frame": {"src": "frame"},
    "iframe": {"src": "frame"},
    "img": {"src": "image", "srcset": "image"},
    "source": {"src": "media", "srcset": "image"},
    "script": {"src": "script"},
    "video": {"src": "media", "poster": "image"},
    "audio": {"src": "media"},
    "track": {"src": "media"},
    "object": {"data": "other"},
    "embed": {"src": "other"},
    "image": {"href": "image", "xlink:href": "image"},
    "use": {"href": "image", "xlink:href": "image"},
    **{name: {"background": "image"} for name in ("body", "table", "td", "th")},
}
# Scripts move these attributes to their places, once the element comes into view.
_LAZY = re.compile(r"data-(?:lazy-|original-)?(src|srcset|poster)|data-(?:lazy|original)")
_PLAIN_URL = re.compile(r"[^{./]*+[./][^{]*+")
"""Neither a switch, such as "true", nor a template."""
_PREVIEWS = frozenset(
    {"og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"}
)
_LINK_RELATIONS: dict[str, ReferenceKind] = {
    "stylesheet": "stylesheet",
    "icon": "icon",
    "apple-touch-icon": "icon",
    "apple-touch-icon-precomposed": "icon",
    "mask-icon": "icon",
    "modulepreload": "script",
    "manifest": "other",
}
_PRELOADED_AS: dict[str, ReferenceKind] = {
    "style": "stylesheet",
    "script": "script",
    "font": "font",
    "image": "image",
    "audio": "media",
    "video": "media",
    "track": "media",
}
_PAGE_RELATIONS = frozenset(
    {"next", "prev", "previous", "first", "last", "up", "index", "contents"}
    | {"alternate", "canonical"}
)
_PAGE_TYPES = frozenset({"", "text/html", "application/xhtml+xml"})
_FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml"})
# A candidate's URL may hold commas. One at its end, or after its descriptors, ends the candidate.
_SRCSET_CANDIDATE = re.compile(rf"([^{SPACE},][^{SPACE}]*+)(?:(?<=,)|[^,]*+)")
_REFRESH = re.compile(
    r"\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*)", re.I | re.S | re.A
)
_OTHER_SCHEME = re.compile(r"[\0- ]*+(?!https?:)[a-z][a-z0-9+.-]*+:", re.IGNORECASE | re.ASCII)


@dataclass(slots=True)
class Reference:
    href: str
    """As the page wrote it, with character references decoded."""
    url: str | None
    """Absolute and with its fragment. None if it is not an http(s) URL."""
    kind: ReferenceKind
    text: str = ""
    """A link's text, or else its label or its image's. For an image, its `alt`."""
    rel: str = ""
    offset: int = field(default=0, compare=False)
    """In the file's text, of the tag or statement that holds it. 0 if that is not known."""

    @property
    def is_asset(self) -> bool:
        """Whether it is a part of the page, rather than another page."""
        return self.kind not in _PAGE_KINDS

    @property
    def is_malformed(self) -> bool:
        """Whether it is no URL at all. One with another scheme, such as mailto:, is a URL."""
        return self.url is None and not _OTHER_SCHEME.match(self.href)


def relations_of(attributes: Mapping[str, str]) -> list[str]:
    return attributes.get("rel", "")[:MAX_LABEL_CHARACTERS].lower().split()


def names_a_file(href: str) -> bool:
    """A browser fetches nothing for an asset's href that is empty or only a fragment."""
    return href.lstrip()[:1] not in "#"


def names_a_page(link: Mapping[str, str]) -> bool:
    """Whether the <link> with these attributes names a page, and not a feed, style or icon."""
    relations = relations_of(link)
    return (
        not _PAGE_RELATIONS.isdisjoint(relations)
        and _LINK_RELATIONS.keys().isdisjoint(relations)
        and link.get("type", "").partition(";")[0].strip().lower() in _PAGE_TYPES
    )


def refresh_of(meta: Mapping[str, str]) -> str:
    """The href that the <meta> with these attributes refreshes to, or ""."""
    refreshes = meta.get("http-equiv", "").strip().lower() == "refresh"
    return refresh_target(meta.get("content", "")) if refreshes else ""


def refresh_target(value: str) -> str:
    """The href in a refresh's "5; url=next.html", or "" if it only reloads."""
    found = _REFRESH.match(value)
    target = found[1] if found else ""
    if target.startswith(("'", '"')):
        return target[1:].partition(target[0])[0]
    return target


def hrefs_of(tag: str, attributes: Mapping[str, str]) -> Iterator[tuple[str, ReferenceKind]]:
    """What a start tag other than <a> names, apart from its `style`."""
    holders = _URL_ATTRIBUTES.get(tag)
    if tag == "link" and (link_kind := _kind_of_link(attributes)):
        holders = {"href": link_kind, "imagesrcset": "image"}
    elif tag == "input" and attributes.get("type", "").lower() == "image":
        holders = {"src": "image"}
    elif tag == "meta" and (target := refresh_of(attributes)):
        yield target, "refresh"
    elif tag == "meta" and _names_a_preview(attributes):
        holders = {"content": "preview"}
    if holders is None:
        return
    for name, value in attributes.items():
        if (lazy := _LAZY.fullmatch(name)) and _PLAIN_URL.fullmatch(value):
            name = lazy[1] or "src"
        if name not in holders:
            continue
        if name.endswith("srcset"):
            for candidate in _SRCSET_CANDIDATE.finditer(value):
                yield candidate[1].rstrip(","), "image"
        elif tag == "area" or names_a_file(value):
            yield value, holders[name]


def _names_a_preview(meta: Mapping[str, str]) -> bool:
    return (meta.get("property") or meta.get("name", "")).strip().lower() in _PREVIEWS


def _kind_of_link(attributes: Mapping[str, str]) -> ReferenceKind | None:
    """None for a <link> that names nothing to fetch, such as a preconnect or a pingback."""
    relations = relations_of(attributes)
    for relation in relations:
        if relation in _LINK_RELATIONS:
            return _LINK_RELATIONS[relation]
    if "preload" in relations or ("prefetch" in relations and "as" in attributes):
        return _PRELOADED_AS.get(attributes.get("as", "").lower(), "other")
    if names_a_page(attributes):
        return "link"
    return "other" if attributes.get("type", "").lower() in _FEED_TYPES else None
