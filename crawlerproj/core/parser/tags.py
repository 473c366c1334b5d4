"""One token of a page as a tag with its attributes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.core.parser.entities import decode_attribute
from crawlerproj.core.parser.limits import MAX_ATTRIBUTES, check_attribute_count
from crawlerproj.core.parser.tokens import ATTRIBUTE, TAG, preprocessed

SHOWN_RAW_TEXT = ("textarea", "xmp", "plaintext")
_LONGEST_CACHED = 400


class Tag(NamedTuple):
    name: str
    """In lower case. An end tag's starts with "/"."""
    attributes: Mapping[str, str]
    """The first value of each, decoded."""
    self_closing: bool
    content: str
    """Of an element that holds no markup, such as <title> or <style>. Not decoded."""

    @property
    def content_as_markup(self) -> str:
        has_references = self.name in ("title", "textarea")
        content = self.content if has_references else self.content.replace("&", "&amp;")
        return content.replace("<", "&lt;")


def read_tag(token: str) -> Tag | None:
    """`token` comes without its "<". None if it is empty, or the page ends within the tag."""
    return _remembered(token) if len(token) < _LONGEST_CACHED else _read_tag(token)


def _read_tag(token: str) -> Tag | None:
    token = preprocessed(token)
    found = TAG.match(token)
    if found is None or found[3] is None:
        return None
    name = found[1].lower()
    attributes: dict[str, str] = {}
    if name[0] != "/":
        if len(found[2]) > MAX_ATTRIBUTES:
            check_attribute_count(ATTRIBUTE.subn("", found[2], MAX_ATTRIBUTES + 1)[1])
        for key, value in ATTRIBUTE.findall(found[2]):
            unquoted = value[1:-1] if value.startswith(("'", '"')) else value
            attributes.setdefault(
                key.lower(), decode_attribute(unquoted) if "&" in value else unquoted
            )
    return Tag(name, attributes, found[3].endswith("/>"), token[found.end() :])


# The pages of a site share most of their tags.
_remembered = lru_cache(maxsize=4096)(_read_tag)
