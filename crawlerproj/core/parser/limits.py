"""Limits that keep one page or style sheet from filling the memory."""

from crawlerproj.core.failures import FailureKind, failure

MAX_TAGS = 4_000_000
MAX_CHARACTER_REFERENCES = 4_000_000
MAX_ATTRIBUTES = 10_000
MAX_LINKS = 250_000
MAX_LINK_CHARACTERS = 64_000_000
MAX_CSS_CHARACTERS = 5_000_000
MAX_CSS_BRACKETS = 500_000
MAX_LABEL_CHARACTERS = 100_000
"""Of a link's text, a heading, an `alt` or a `rel`. The rest is not read."""


def check_count(count: int, most: int, things: str) -> None:
    """Raise a `Too large` error for more than `most` things."""
    if count > most:
        raise failure(FailureKind.TOO_LARGE, f"more than {most:,} {things}")


def check_page_size(html: str) -> None:
    if len(html) > MAX_TAGS:
        check_count(html.count("<"), MAX_TAGS, "tags")
    if len(html) > MAX_CHARACTER_REFERENCES:
        check_count(html.count("&"), MAX_CHARACTER_REFERENCES, "character references")


def check_attribute_count(attributes: int) -> None:
    check_count(attributes, MAX_ATTRIBUTES, "attributes in a tag")


def check_css_size(characters: int, brackets: int) -> None:
    check_count(characters, MAX_CSS_CHARACTERS, "characters of CSS")
    check_count(brackets, MAX_CSS_BRACKETS, "brackets in CSS")


def check_link_count(links: int, base_url: str = "") -> None:
    check_count(links, MAX_LINKS, "links")
    # Each link repeats the base, so a small page with a long <base> could fill the memory.
    if links * len(base_url) > MAX_LINK_CHARACTERS:
        raise failure(FailureKind.TOO_LARGE, f"links of over {MAX_LINK_CHARACTERS:,} characters")
