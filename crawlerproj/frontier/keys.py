"""The keys that say which links are one piece of work. They are stored, so they never change."""

from xxhash import xxh3_128_digest

from crawlerproj.core.canonical import canonical, canonical_view


def page_key(url: str) -> bytes:
    """In a crawl, URLs with one canonical form are one page."""
    return digest(canonical(url))


def route_key(url: str) -> bytes:
    return digest(canonical_view(url))


def entry_key(url: str) -> bytes:
    """In a list, a user who gives two spellings of a page wants both checked."""
    return digest(f"entry {url}")


def sitemap_key(url: str) -> bytes:
    return digest(f"sitemap {url}")


def hop_key(source: bytes, url: str) -> bytes:
    """For a redirect that must be followed even if its target was seen."""
    return digest(f"hop {source.hex()} {url}")


def exchange_name(method: str, url: str, body: bytes, key: bytes = b"") -> str:
    """Name the value that says where the answer to this request is archived.

    A link's `key` tells apart requests that differ only in their headers or cookies.
    """
    return f"archived:{xxh3_128_digest(digest(f'{method} {url}{key.hex()}') + body).hex()}"


def digest(text: str) -> bytes:
    return xxh3_128_digest(text.encode("utf-8", "surrogatepass"))
