"""The full pass over a page: the URLs that it names, its anchors, its metadata and its text."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from crawlerproj.core.failures import parse_errors
from crawlerproj.core.parser.css import CssReader
from crawlerproj.core.parser.entities import decode_attribute, decode_text
from crawlerproj.core.parser.limits import (
    MAX_LABEL_CHARACTERS,
    MAX_LINKS,
    check_link_count,
    check_page_size,
)
from crawlerproj.core.parser.links import Base
from crawlerproj.core.parser.references import (
    Reference,
    ReferenceKind,
    hrefs_of,
    names_a_file,
    relations_of,
)
from crawlerproj.core.parser.scopes import Scopes
from crawlerproj.core.parser.scripts import imports_of, is_url_specifier
from crawlerproj.core.parser.stdlib import texts_and_tags
from crawlerproj.core.parser.tags import Tag, read_tag
from crawlerproj.core.parser.tokens import choose_backend, outline_pattern, preprocessed

_HEADING_TAGS = frozenset(f"{slash}h{level}" for slash in ("", "/") for level in range(1, 7))
_LINE_BREAKING = ("br", "p", "div", "li", "dd", "dt", "td", "th")
_LINE_BREAKING_TAG = re.compile(rf"</?(?:{'|'.join(_LINE_BREAKING)})\b[^<>]*+>", re.IGNORECASE)
_ANY_TAG = re.compile(r"</?[a-zA-Z][^<>]*+>")
_WRAPPED_TEXT = re.compile(r"(?:<[a-z][^<>]*+>){1,4}([^<]*+)(?:</[a-z]++>){1,4}")
_MOST_NESTED_FRAMES = 3
_PERMALINK_SIGNS = "¶🔗\u200b "


@dataclass(slots=True)
class Outline:
    references: list[Reference] = field(default_factory=list)
    """In page order, with repeats."""
    anchors: set[str] = field(default_factory=set)
    """What a #fragment may name: every `id`, and the `name` of every <a>."""
    title: str | None = None
    description: str | None = None
    canonical: str | None = None
    language: str | None = None
    first_heading: str | None = None
    """The first <h1> with text, or without one the first heading of the highest rank."""
    meta: list[tuple[str, str]] = field(default_factory=list)
    """Each <meta>'s name, property or http-equiv in lower case, and its content."""
    item_properties: dict[str, str] = field(default_factory=dict)
    """Microdata: the first `content` or `datetime` of each `itemprop`."""
    json_scripts: list[str] = field(default_factory=list)
    """The content of each <script> of a JSON type, such as JSON-LD."""
    lazy_sources: list[str] = field(default_factory=list)
    """The values of `data-src` and the like, from which scripts load pictures."""
    translations: list[str] = field(default_factory=list)
    """The URLs of its <link hreflang>."""
    remapped: list[str] = field(default_factory=list)
    """The URLs for which its import map has others loaded."""
    has_scripts: bool = False
    asks_for_password: bool = False
    markup: list[str] = field(default_factory=list, repr=False)
    """The text in pieces that still hold simple tags. It is seldom wanted: see `text`."""
    unlinked_markup: list[str] = field(default_factory=list, repr=False)

    def text(self, *, with_links: bool = True) -> str:
        """Return the title and the text that a browser shows, with a line end for each tag."""
        markup = self.markup if with_links else self.unlinked_markup
        return decode_text(_ANY_TAG.sub("\n", "\n".join(markup)))


def read_outline(html: str, url: str, *, backend: str = "auto", encoding: str = "utf-8") -> Outline:
    """Read a page in one pass. Raises FetchError if it passes a limit or cannot be read."""
    choose_backend(backend)
    with parse_errors():
        return _read(html, url, backend, encoding, _MOST_NESTED_FRAMES)


def _read(html: str, url: str, backend: str, encoding: str, frames_left: int) -> Outline:
    check_page_size(html)
    reader = _OutlineReader()
    reader.read(html, backend)
    outline = reader.outline
    base = Base(url, reader.base_href, encoding)
    check_link_count(len(outline.references), base.url)
    for reference in outline.references:
        reference.url = base.resolve(reference.href)
    for offset, srcdoc in reader.inline_frames if frames_left else ():
        framed = _read(srcdoc, base.url, backend, encoding, frames_left - 1).references
        outline.references += [replace(r, offset=offset) for r in framed if names_a_file(r.href)]
        check_link_count(len(outline.references), base.url)
    for hrefs in (outline.translations, outline.remapped):
        check_link_count(len(hrefs), base.url)
        hrefs[:] = filter(None, map(base.resolve, hrefs))
    if reader.canonical_href:
        outline.canonical = base.resolve(reader.canonical_href)
    descriptions = (content for name, content in outline.meta if name == "description")
    outline.description = next(descriptions, None)
    return outline


class _OutlineReader:
    """Fills an outline but for its absolute URLs, which wait for a <base> that may come late."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.base_href: str | None = None
        self.canonical_href: str | None = None
        self.inline_frames: list[tuple[int, str]] = []
        """The offset and the `srcdoc` of each <iframe> that has one."""
        self._offset = 0
        self._scopes = Scopes()
        self._css = CssReader()
        self._link: Reference | None = None
        self._link_markup: list[str] = []
        self._heading: str | None = None
        self._heading_markup: list[str] = []
        self._best_heading = "h7"

    def read(self, html: str, backend: str) -> None:
        if backend == "auto":
            self._read_with_tokenizer(html)
        else:
            for found in texts_and_tags(html):
                if isinstance(found, str):
                    self._take_markup(found)
                else:
                    self._take(found)
        self._end_link()
        self._end_heading()

    def _read_with_tokenizer(self, html: str) -> None:
        outline = self.outline
        for found in outline_pattern().finditer(preprocessed(html)):
            stretch, href, content, token = found.groups()
            if stretch:
                self._take_markup(stretch)
            if href and not self._scopes.inert:
                if self._link:
                    self._end_link()
                if self._heading:
                    self._heading_markup.append(content)
                href = decode_attribute(href) if "&" in href else href
                text = _visible_text(content)
                outline.references.append(Reference(href, None, "link", text, "", found.end(1)))
                outline.markup.append(content)
            elif token and (tag := read_tag(token)):
                self._offset = found.end(1)
                self._take(tag)

    def _take_markup(self, markup: str) -> None:
        if self._scopes.inert:
            return
        self.outline.markup.append(markup)
        (self._link_markup if self._link else self.outline.unlinked_markup).append(markup)
        if self._heading:
            self._heading_markup.append(markup)

    def _take(self, tag: Tag) -> None:
        name, attributes = tag.name, tag.attributes
        if "id" in attributes:
            self.outline.anchors.add(attributes["id"])
        if name in Scopes.TAGS:
            self._scopes.take(tag)
        if self._scopes.inert:
            return
        if name == "a":
            self._start_link(tag)
        elif name == "/a":
            self._end_link()
        elif name in _HEADING_TAGS:
            self._end_heading()
            if name[0] == "h" and name < self._best_heading:
                self._heading = name
        elif name.removeprefix("/") in _LINE_BREAKING:
            self._take_markup(" ")
        else:
            self._take_metadata(tag)
        if attributes and name != "a":
            self._take_embedded(tag)
        if tag.content:
            self._take_raw_text(tag)
        if "style" in attributes:
            self._add_references(self._css.hrefs(attributes["style"]))
        if "itemprop" in attributes:
            self._take_item_property(tag)

    def _take_raw_text(self, tag: Tag) -> None:
        if tag.name == "style":
            self._add_references(self._css.hrefs(tag.content))
        elif tag.name == "script":
            kind = tag.attributes.get("type", "").strip().lower()
            if "json" in kind:
                self.outline.json_scripts.append(tag.content)
            elif kind == "importmap":
                self._take_import_map(tag.content)
            elif kind in ("", "module", "text/javascript") and "src" not in tag.attributes:
                self._add_references((href, "script") for href, _ in imports_of(tag.content))
        else:
            self.outline.markup.append(tag.content_as_markup)
            self.outline.unlinked_markup.append(tag.content_as_markup)

    def _take_import_map(self, text: str) -> None:
        with suppress(ValueError, AttributeError, TypeError, KeyError, RecursionError):
            for name, href in json.loads(text)["imports"].items():
                if is_url_specifier(name):
                    self.outline.remapped.append(name)
                if not href.endswith("/"):  # That is a prefix of URLs.
                    self._add_references([(href, "script")])

    def _take_item_property(self, tag: Tag) -> None:
        if value := tag.attributes.get("content") or tag.attributes.get("datetime"):
            for name in tag.attributes["itemprop"][:MAX_LABEL_CHARACTERS].split():
                self.outline.item_properties.setdefault(name, value)

    def _take_metadata(self, tag: Tag) -> None:
        name, attributes, outline = tag.name, tag.attributes, self.outline
        if name == "meta":
            keys = filter(None, map(attributes.get, ("name", "property", "http-equiv")))
            for key in {key.strip().lower(): None for key in keys}:
                outline.meta.append((key, attributes.get("content", "").strip()))
        elif name == "title" and outline.title is None and self._scopes.may_hold_the_title:
            outline.title = decode_text(tag.content).strip()
        elif name == "base" and self.base_href is None and not self._scopes.templates:
            self.base_href = attributes.get("href")
        elif name == "link" and "href" in attributes:
            if self.canonical_href is None and "canonical" in relations_of(attributes):
                self.canonical_href = attributes["href"]
            if "hreflang" in attributes:
                outline.translations.append(attributes["href"])
        elif name == "script":
            outline.has_scripts |= "json" not in attributes.get("type", "").lower()
        elif name == "input":
            outline.asks_for_password |= attributes.get("type", "").lower() == "password"
        elif name == "iframe" and "srcdoc" in attributes:
            self.inline_frames.append((self._offset, attributes["srcdoc"]))
        elif name == "html" and outline.language is None:
            language = attributes.get("lang") or attributes.get("xml:lang", "")
            outline.language = language.strip() or None

    def _take_embedded(self, tag: Tag) -> None:
        if hrefs := list(islice(hrefs_of(tag.name, tag.attributes), MAX_LINKS + 1)):
            self._add_references(hrefs, _label(tag), _relations(tag))
        for name, value in tag.attributes.items():
            if name.endswith(("-src", "-srcset")):
                self.outline.lazy_sources.append(value)
        if self._link and not self._link.text:
            self._link.text = _label(tag)

    def _add_references(
        self, hrefs: Iterable[tuple[str, ReferenceKind]], label: str = "", rel: str = ""
    ) -> None:
        self.outline.references += [
            Reference(href, None, kind, label, rel, self._offset) for href, kind in hrefs
        ]
        check_link_count(len(self.outline.references))

    def _start_link(self, tag: Tag) -> None:
        self._end_link()
        attributes = tag.attributes
        if "name" in attributes:
            self.outline.anchors.add(attributes["name"])
        if (href := attributes.get("href", attributes.get("xlink:href"))) is not None:
            self._link = Reference(href, None, "link", _label(tag), _relations(tag), self._offset)
            self.outline.references.append(self._link)

    def _end_link(self) -> None:
        if self._link:
            self._link.text = _visible_text("".join(self._link_markup)) or self._link.text
            self._link, self._link_markup = None, []

    def _end_heading(self) -> None:
        if self._heading:
            if text := _visible_text("".join(self._heading_markup)).strip(_PERMALINK_SIGNS):
                self.outline.first_heading, self._best_heading = text, self._heading
            self._heading, self._heading_markup = None, []


def _label(tag: Tag) -> str:
    label = tag.attributes.get("aria-label") or tag.attributes.get("alt")
    return " ".join(label[:MAX_LABEL_CHARACTERS].split()) if label else ""


def _relations(tag: Tag) -> str:
    return " ".join(relations_of(tag.attributes)) if "rel" in tag.attributes else ""


def _visible_text(text: str) -> str:
    """Of markup that holds only text and tags that end at their first ">"."""
    if "<" in text:
        simple = _WRAPPED_TEXT.fullmatch(text)
        text = simple[1] if simple else _ANY_TAG.sub("", _LINE_BREAKING_TAG.sub(" ", text))
    return " ".join((decode_text(text) if "&" in text else text)[:MAX_LABEL_CHARACTERS].split())
