"""What a sample web answers to each request."""

import re
from typing import NamedTuple

from crawlerproj.samplesite.pages import Pages
from crawlerproj.samplesite.web import Fault

SLOW_SECONDS = 0.5
SITEMAP_URLS = 50_000
"""The most that the sitemap protocol allows in one file."""

_MOVED = b"?edition=2"
_SITEMAP_PART = re.compile(rb"/sitemap-(\d{1,9})\.xml")
_XML = b"""<?xml version="1.0" encoding="UTF-8"?>
<%b xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
%b</%b>
"""


class Response(NamedTuple):
    status: int
    body: bytes = b""
    headers: bytes = b"Content-Type: text/html; charset=utf-8\r\n"
    delay: float = 0.0


RESET = Response(0)
"""Not a response: the connection is reset."""
_NOT_FOUND = Response(404, b"<!doctype html><title>Not found</title><p>There is no such page.")
_SERVER_ERROR = Response(500, b"<!doctype html><title>Error</title><p>This page always fails.")


def respond(pages: Pages, host: int, target: bytes) -> Response:
    path = target.partition(b"?")[0]
    page = pages.page_at(host, path)
    if page is None:
        return _for_crawlers(pages, host, path)
    match pages.web.fault(page):
        case Fault.NOT_FOUND:
            return _NOT_FOUND
        case Fault.SERVER_ERROR:
            return _SERVER_ERROR
        case Fault.RESET:
            return RESET
        case Fault.REDIRECT if target != path + _MOVED:
            return Response(301, headers=b"Location: %b%b\r\n" % (path, _MOVED))
        case Fault.SLOW:
            return Response(200, pages.html(page), delay=SLOW_SECONDS)
        case _:
            return Response(200, pages.html(page))


def _for_crawlers(pages: Pages, host: int, path: bytes) -> Response:
    origin = pages.origins[host]
    if path == b"/robots.txt":
        rules = b"User-agent: *\nDisallow: /private/\n\nSitemap: %b/sitemap.xml\n" % origin
        return Response(200, rules, b"Content-Type: text/plain\r\n")
    listed = pages.web.pages_of(host)
    if path == b"/sitemap.xml" and len(listed) > SITEMAP_URLS:
        starts = range(0, len(listed), SITEMAP_URLS)
        parts = [b"%b/sitemap-%d.xml" % (origin, start) for start in starts]
        return _sitemap(b"sitemapindex", b"sitemap", parts)
    if part := _SITEMAP_PART.fullmatch(path):
        listed = listed[int(part[1]) :][:SITEMAP_URLS]
    elif path != b"/sitemap.xml":
        return _NOT_FOUND
    return _sitemap(b"urlset", b"url", [pages.url(page) for page in listed])


def _sitemap(root: bytes, entry: bytes, urls: list[bytes]) -> Response:
    entries = b"".join(b"<%b><loc>%b</loc></%b>\n" % (entry, url, entry) for url in urls)
    return Response(200, _XML % (root, entries, root), b"Content-Type: application/xml\r\n")
