"""Limits that keep one page from filling the memory."""

from crawlerproj.core.failures import FailureKind, failure

MAX_TAGS = 4_000_000
MAX_ATTRIBUTES = 10_000
MAX_LINKS = 250_000
MAX_LINK_CHARACTERS = 64_000_000
MAX_CSS_CHARACTERS = 5_000_000


def check_tag_count(html: str) -> None:
    if len(html) > MAX_TAGS and html.count("<") > MAX_TAGS:
        raise failure(FailureKind.TOO_LARGE, f"more than {MAX_TAGS:,} tags")


def check_attribute_count(attributes: int) -> None:
    if attributes > MAX_ATTRIBUTES:
        raise failure(FailureKind.TOO_LARGE, f"a tag with more than {MAX_ATTRIBUTES:,} attributes")


def check_css_size(characters: int) -> None:
    if characters > MAX_CSS_CHARACTERS:
        raise failure(FailureKind.TOO_LARGE, f"more than {MAX_CSS_CHARACTERS:,} characters of CSS")


def check_link_count(links: int, base_url: str = "") -> None:
    if links > MAX_LINKS:
        raise failure(FailureKind.TOO_LARGE, f"more than {MAX_LINKS:,} links")
    # Each link repeats the base, so a small page with a long <base> could fill the memory.
    if links * len(base_url) > MAX_LINK_CHARACTERS:
        raise failure(FailureKind.TOO_LARGE, f"links of over {MAX_LINK_CHARACTERS:,} characters")
