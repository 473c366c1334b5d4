"""The `html.parser` setting: the standard library, and not `tokens`, cuts the page into tags.

It is the tests' independent check on `tokens`. In Python 3.11 it departs from the standard on
`<!-->`, `--!>`, `<script>` in a script's comment, `</script x>`, `</plaintext>`, `</>`, references
to control codes or of over 4,300 digits, and stray quotes or `=` in a tag.
"""

from collections.abc import Iterator
from html import escape
from html.parser import HTMLParser

from crawlerproj.core.parser.entities import decode_attribute
from crawlerproj.core.parser.limits import check_attribute_count
from crawlerproj.core.parser.tags import SHOWN_RAW_TEXT, Tag
from crawlerproj.core.parser.tokens import preprocessed

_Attributes = list[tuple[str, str | None]]
_SLICE_CHARACTERS = 1 << 20


def texts_and_tags(html: str) -> Iterator[str | Tag]:
    """Yield the page's tags and, as markup, its texts. A comment or a doctype is an empty text."""
    parser, html = _Parser(), preprocessed(html)
    for start in range(0, len(html), _SLICE_CHARACTERS):  # Or all tags would be held at once.
        parser.feed(html[start : start + _SLICE_CHARACTERS])
        yield from parser.found
        parser.found.clear()
    parser.close()
    yield from parser.found


class _Parser(HTMLParser):
    # Python's releases differ in which elements hold no markup.
    CDATA_CONTENT_ELEMENTS = ("script", "style", "title", *SHOWN_RAW_TEXT)  # type: ignore[misc]

    def __init__(self) -> None:
        super().__init__()
        self.found: list[str | Tag] = []
        self._text: list[str] = []
        self._raw_element: Tag | None = None

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        self._end_text()
        found = Tag(tag, self._attributes(attrs), False, "")
        if tag in self.CDATA_CONTENT_ELEMENTS:
            self._raw_element = found
        else:
            self.found.append(found)

    def handle_startendtag(self, tag: str, attrs: _Attributes) -> None:
        self._end_text()
        self.found.append(Tag(tag, self._attributes(attrs), True, ""))

    def handle_endtag(self, tag: str) -> None:
        self._end_text()
        self.found.append(Tag(f"/{tag}", {}, False, ""))

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_comment(self, data: str) -> None:
        self._end_text()

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Read "<![foo]>" as a comment. Older releases raise an error."""
        return self.parse_bogus_comment(i)

    def close(self) -> None:
        """Let what is left open run to the end. Older releases take quadratic time to undo it."""
        if self._raw_element:
            self._text.append(self.rawdata)
        elif self.rawdata in ("<", "</") or not self.rawdata.startswith("<"):
            super().close()
        self._end_text()

    def _end_text(self) -> None:
        text, self._text = "".join(self._text), []
        if self._raw_element:
            self.found.append(self._raw_element._replace(content=text))
            self._raw_element = None
        else:
            self.found.append(escape(text, quote=False))

    def _attributes(self, attrs: _Attributes) -> dict[str, str]:
        """Give the first value of each. Older releases would read "?a=1&copy=2" with a "©"."""
        check_attribute_count(len(attrs))
        source = self.get_starttag_text() or ""
        if "&" in source:
            undecoded = _AttributeParser()
            undecoded.feed(source.replace("&", "&amp;"))
            attrs = [(name, value and decode_attribute(value)) for name, value in undecoded.attrs]
        attributes: dict[str, str] = {}
        for name, value in attrs:
            attributes.setdefault(name, value or "")
        return attributes


class _AttributeParser(HTMLParser):
    attrs: _Attributes

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        self.attrs = attrs
