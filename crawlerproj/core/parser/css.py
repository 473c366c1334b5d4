"""The URLs in a style sheet."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crawlerproj.core.parser.limits import check_css_size, check_link_count
from crawlerproj.core.parser.references import Reference, ReferenceKind, names_a_file
from crawlerproj.core.urls import resolve

_MAY_NAME_A_URL = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
# Fonts and pictures in data: URLs make the largest style sheets, and need no parsing.
_EMBEDDED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]{1000,}+")
_TAKE_URLS_AS_STRINGS = frozenset({"url", "image-set", "-webkit-image-set"})
# None: the URL in these rules is only a name.
_KIND_IN_RULE: dict[str, ReferenceKind | None] = {
    "import": "stylesheet",
    "font-face": "font",
    "namespace": None,
    "document": None,
    "-moz-document": None,
}
_LONGEST_CACHED = 200_000


def css_references(css: str, url: str) -> list[Reference]:
    """List what the style sheet at `url` imports and embeds. Raises FetchError past a limit."""
    hrefs = CssReader().hrefs(css)
    check_link_count(len(hrefs), url)
    return [Reference(href, resolve(href, url), kind) for href, kind in hrefs]


class CssReader:
    """Reads a style sheet, or all the CSS of one page, which shares one limit."""

    def __init__(self) -> None:
        self._characters = 0

    def hrefs(self, css: str) -> list[tuple[str, ReferenceKind]]:
        """List the unresolved URLs in a style sheet or in the value of a `style` attribute."""
        if not _MAY_NAME_A_URL.search(css):
            return []
        css = _EMBEDDED_FILE.sub(";base64,", css)
        self._characters += len(css)
        check_css_size(self._characters, brackets=sum(map(css.count, "([{")))
        return _remembered(css) if len(css) < _LONGEST_CACHED else _hrefs(css)


def _hrefs(css: str) -> list[tuple[str, ReferenceKind]]:
    return [(href, kind) for href, kind in _walk(css) if kind and names_a_file(href)]


# Many sites repeat one long <style> on every page.
_remembered = lru_cache(maxsize=32)(_hrefs)


def _walk(css: str) -> Iterator[tuple[str, ReferenceKind | None]]:
    """Without recursion, so that brackets may nest to any depth."""
    import tinycss2  # A plain crawl never needs it.

    tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
    pending: list[tuple[Iterator[Any], ReferenceKind | None, bool]] = [
        (iter(tokens), "image", False)
    ]
    while pending:
        siblings, outer_kind, strings_are_urls = pending.pop()
        rule = ""
        for token in siblings:
            kind = _KIND_IN_RULE.get(rule, outer_kind)
            if token.type == "at-keyword":
                rule = token.lower_value
            elif token.type == "literal" and token.value == ";":
                rule = ""
            elif token.type == "url" or (
                token.type == "string" and (strings_are_urls or rule == "import")
            ):
                yield token.value, kind
            elif token.type == "function" or token.type.endswith("block"):
                pending.append((siblings, outer_kind, strings_are_urls))
                if token.type == "function":
                    takes_strings = token.lower_name in _TAKE_URLS_AS_STRINGS
                    pending.append((iter(token.arguments), kind, takes_strings))
                else:
                    pending.append((iter(token.content), kind or outer_kind, False))
                break
