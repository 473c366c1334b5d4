"""One response, decoded once, and all that is read from it."""

import re
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from w3lib.encoding import html_encoding

from crawlerproj.core.charset import decode_html, looks_like_html
from crawlerproj.core.failures import FetchError, parse_errors
from crawlerproj.core.parser import (
    Document,
    Outline,
    Reference,
    read_document,
    read_outline,
    reader_of_file,
)
from crawlerproj.core.parser.references import refresh_target
from crawlerproj.core.reading import HUGE_PAGE_BYTES
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import resolve_header, route_of, without_fragment
from crawlerproj.http.content_coding import decode_body
from crawlerproj.page.identity import Identity, identity_of
from crawlerproj.page.kept_outlines import pack_outline
from crawlerproj.page.phrases import phrases_of

if TYPE_CHECKING:
    from crawlerproj.core.helpers.pool import HelperPool
    from crawlerproj.page.fingerprint import Fingerprint
    from crawlerproj.page.main_content import MainContent

MAX_DECOMPRESSED_BYTES = 512 << 20

_FEW_WORDS, _FEW_LINKS = 30, 3
_SCRIPTS = re.compile(
    r"<script\b(?![^<>]{0,200}type=.?application/(?:ld\+)?json)"
    r"|\s(?:on(?:load|error|pageshow|focus|toggle)|srcdoc)\s*=",
    re.IGNORECASE,
)
_EMPTY_ROOT = re.compile(r"<(div(?=\s+id=)|main|\w{1,20}-root)\b[^<>]{0,200}>\s*+</\1>", re.I)
_NAMING_QUERY = re.compile(r"\?(\w+)=(?!\d+$)([^&?]+)$")
_TEXT_TYPES = frozenset({"text/plain", "text/markdown", "text/x-markdown", "text/x-rst"})
_PDF_TYPES = ("application/pdf", "application/x-pdf")
_TEXT_SUFFIXES = (".txt", ".md", ".markdown", ".rst")


class Content:
    """The readings of one response, each computed when it is first asked for.

    A reading is None or empty if the response is not of its kind. Any of them raises `FetchError`
    if the body is broken, passes a limit or cannot be parsed. The status is not judged here.
    """

    def __init__(
        self,
        reply: Reply,
        *,
        parser: str = "auto",
        marks_actions: bool = False,
        body: bytes | None = None,
    ) -> None:
        """A caller that has already undone the reply's Content-Encoding gives that `body`."""
        self.reply = reply
        self._parser = parser
        self._marks_actions = marks_actions
        self._body = body

    def __getstate__(self) -> dict[str, Any]:
        """Send a helper process the body once, and none of the readings."""
        reply = self.reply
        head = Reply(reply.url, reply.status, reply.headers, truncated=reply.truncated)
        return vars(
            Content(head, parser=self._parser, marks_actions=self._marks_actions, body=self.body)
        )

    async def read_ahead(self, helpers: "HelperPool", *readings: str) -> None:
        """Compute the named readings on any core, and keep them. May also raise `HelperDied`."""
        if self.is_html or (self.names_files and "assets" in readings):
            long = len(self.body) > HUGE_PAGE_BYTES
            vars(self).update(await helpers.run(_read, self, readings, long=long))

    @property
    def body(self) -> bytes:
        """The body without its Content-Encoding."""
        if self._body is None:
            self._body = decode_body(self.reply, MAX_DECOMPRESSED_BYTES)
        return self._body

    @cached_property
    def is_html(self) -> bool:
        """Whether it is a page: by its Content-Type, or without one by how its body starts."""
        reply = self.reply
        return reply.declares_html or (not reply.media_type and looks_like_html(self.body))

    @property
    def names_files(self) -> bool:
        """Whether it is a style sheet, a script or another file that may have `references`."""
        return reader_of_file(self.reply.url, self.reply.media_type) is not None

    @property
    def is_pdf(self) -> bool:
        if self.reply.media_type in _PDF_TYPES:
            return True
        return may_be_pdf(self.reply.content_type) and self.body.startswith(b"%PDF-")

    @property
    def html(self) -> str | None:
        return self._decoded[0] if self.is_html else None

    @property
    def source(self) -> str:
        """The text of a page, or of a file that has `references`."""
        return self._decoded[0]

    @cached_property
    def document(self) -> Document | None:
        """A page's row fields and the links to follow. It is the quickest reading."""
        if not self.is_html:
            return None
        html, encoding = self._decoded
        with self._parsing():
            document = read_document(
                html,
                self.reply.url,
                backend=self._parser,
                encoding=encoding,
                mark_actions=self._marks_actions,
            )
        refresh = self.refresh_header
        if refresh and refresh.url and not refresh.href.startswith("#"):
            document.follow = list(dict.fromkeys([*document.follow, without_fragment(refresh.url)]))
        return document

    @cached_property
    def outline(self) -> Outline | None:
        """All that a page's markup says. Most of the readings below come from it."""
        if not self.is_html:
            return None
        html, encoding = self._decoded
        with self._parsing():
            return read_outline(html, self.reply.url, backend=self._parser, encoding=encoding)

    @cached_property
    def packed_outline(self) -> bytes | None:
        return pack_outline(self.outline) if self.outline else None

    @cached_property
    def references(self) -> list[Reference]:
        """The URLs that a page or another file names, in order and with repeats."""
        if not self.is_html and (read := reader_of_file(self.reply.url, self.reply.media_type)):
            with self._parsing():
                return read(self._decoded[0], self.reply.url)
        return self.outline.references if self.outline else []

    @property
    def refresh_header(self) -> Reference | None:
        """Where a Refresh header sends the visitor."""
        href = refresh_target(self.reply.header("refresh") or "")
        return Reference(href, resolve_header(href, self.reply.url), "refresh") if href else None

    @cached_property
    def assets(self) -> list[str]:
        """The URLs of the files that a page or a style sheet needs, without repeats."""
        urls = (each.url for each in self.references if each.is_asset and each.url)
        return list(dict.fromkeys(map(without_fragment, urls)))

    @cached_property
    def more_pages(self) -> list[str]:
        """The pages that it names and `document` does not, such as those of SVG and `srcdoc`."""
        known = set(self.document.follow if self.document else ())
        links = (each for each in self.references if not each.is_asset and each.href[:1] not in "#")
        urls = dict.fromkeys(without_fragment(each.url) for each in links if each.url)
        return [url for url in urls if url not in known]

    @cached_property
    def routes(self) -> list[str]:
        """The URLs with a hash route that a page links to, or moves to.

        If `#/guide?id=setup` names an element of the view `#/guide`, then `?id=` is for anchors.
        """
        links = filter(None, [*self.references, self.refresh_header])
        found = [(each.url, route) for each in links if each.url and (route := route_of(each.url))]
        here, anchors = _view_of(route_of(self.reply.url)), (self.outline or Outline()).anchors
        for_anchors = {
            anchor[1]
            for _, route in found
            if _view_of(route) == here and (anchor := _NAMING_QUERY.search(route))
            if unquote(anchor[2]) in anchors
        }
        cut = partial(_NAMING_QUERY.sub, lambda query: "" if query[1] in for_anchors else query[0])
        return list({without_fragment(url) + route_of(cut(route)): None for url, route in found})

    @cached_property
    def has_scripts(self) -> bool:
        """Whether a browser may show what a page's markup does not."""
        return _SCRIPTS.search(self.html or "") is not None

    @property
    def is_shell(self) -> bool:
        """Whether it is a page that is almost empty but for its scripts."""
        if not (self.document and self.document.word_count < _FEW_WORDS and self.has_scripts):
            return False
        return len(self.document.follow) < _FEW_LINKS or bool(_EMPTY_ROOT.search(self.html or ""))

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What any response says about itself, in its markup or else in its headers."""
        from crawlerproj.page.metadata import read_metadata  # A crawl starts sooner without it.

        return read_metadata(self.reply, self.outline or Outline())

    @cached_property
    def phrases(self) -> frozenset[int] | None:
        """What a page says, for trap detection. None also if it passes a limit."""
        try:
            outline = self.outline
        except FetchError:
            return None  # Its row may be good all the same.
        with self._parsing():
            return phrases_of(outline, self.reply.url) if outline else None

    @cached_property
    def identity(self) -> Identity:
        """What tells whether another response is the same page."""
        return identity_of(self.reply.url, self.body, self.outline)

    @cached_property
    def fingerprint(self) -> "Fingerprint | None":
        """What finds a page's near-duplicates."""
        from crawlerproj.page.fingerprint import fingerprint

        return fingerprint(self.outline) if self.outline else None

    @cached_property
    def text(self) -> str | None:
        """A page's main content as plain text, or a text file's content."""
        with self._parsing():
            return self._main_content.text() if self._main_content else self._file_text

    @cached_property
    def markdown(self) -> str | None:
        """The same as Markdown. It needs the `text` extra."""
        with self._parsing():
            return self._main_content.markdown() if self._main_content else self._file_text

    @property
    def markdown_anchors(self) -> dict[str, str]:
        """The fragment in `markdown` that stands for each of a page's anchors."""
        with self._parsing():
            return self._main_content.markdown_anchors() if self._main_content else {}

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        """The text of a page or a style sheet, and the name of its encoding."""
        body = self.body
        with self._parsing():
            return decode_html(body, self.reply.content_type)

    @cached_property
    def _file_text(self) -> str | None:
        if not is_text_file(self.reply.url, self.reply.content_type):
            return None
        # Without "<", no text in the file passes for a <meta> tag.
        encoding = html_encoding(self.reply.content_type, self.body.replace(b"<", b" "))
        return self.body.decode(encoding, "replace").removeprefix("\ufeff")

    @cached_property
    def _main_content(self) -> "MainContent | None":
        from crawlerproj.page.main_content import MainContent  # A crawl needs no lxml.

        if self._file_text is not None or self.html is None:
            return None
        return MainContent(self.html, self.reply.url)

    def _parsing(self) -> parse_errors:
        return parse_errors(self.reply.status)


def _view_of(route: str) -> str:
    return route.partition("?")[0].strip("#/!")


def _read(content: Content, readings: tuple[str, ...]) -> dict[str, object]:
    return {name: getattr(content, name) for name in readings}


def may_be_html(content_type: str | None) -> bool:
    """Whether a response of this type is worth reading for its HTML."""
    head = _head_with(content_type)
    return head.declares_html or not head.media_type


def may_be_pdf(content_type: str | None) -> bool:
    """Whether a response of this type is worth a look for a PDF."""
    media_type = _head_with(content_type).media_type
    return media_type in ("", *_PDF_TYPES) or media_type.endswith(("/octet-stream", "download"))


def is_text_file(url: str, content_type: str | None) -> bool:
    """Whether it is plain text or Markdown. Without a telling type, the name decides."""
    media_type = _head_with(content_type).media_type
    if media_type in ("", "application/octet-stream"):
        return urlsplit(url).path.lower().endswith(_TEXT_SUFFIXES)
    return media_type in _TEXT_TYPES


def _head_with(content_type: str | None) -> Reply:
    return Reply("", 200, [("Content-Type", content_type or "")])
