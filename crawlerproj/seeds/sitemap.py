"""Reading a sitemap: XML, an index, an RSS or Atom feed or plain text, gzipped or not.

XML is scanned for the few elements that matter and not parsed. So a bare "&" or a cut file loses
no other entry, and no entity that a file declares is ever expanded.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from itertools import islice

from crawlerproj.core.charset import decode_html
from crawlerproj.core.urls import hostname, origin, request_target, resolve, without_fragment

MAX_SITEMAP_BYTES = 50 * 1024 * 1024
MAX_SITEMAP_ENTRIES = 500_000
"""Ten times what the Sitemaps protocol allows, which real sites do exceed."""
NEVER_CHANGES_SECONDS = 30 * 24 * 3600
"""For this long after a fetch, a page with changefreq=never is not fetched again."""

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_LAYERS = 2
_SNIFFED_BYTES = 16 * 1024
_CDATA = r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)"
_COMMENT_OR_CDATA = re.compile(rf"<!--.*?(?:-->|\Z)|{_CDATA}", re.DOTALL)
_ROOT = re.compile(r"<([\w.-]++:|)(urlset|sitemapindex|rss|feed|html)[\s/>]", re.IGNORECASE)
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,8}|#x[0-9a-fA-F]{1,8});")
_TEXT_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)", re.IGNORECASE)
_XML_FILE = re.compile(r"[^?]*\.xml(?:\.gz)?(?:\?|$)", re.IGNORECASE)
_TRANSLATION = re.compile(r"<[\w.-]++:link(?=[^<>]*?\shreflang)(\s[^<>]*+)>")
_ATTRIBUTE = re.compile(r"""\s(href|rel)\s*+=\s*+["']([^"']*+)""")


@dataclass(slots=True)
class SitemapEntry:
    url: str
    never_changes: bool = False


@dataclass(slots=True)
class Sitemap:
    pages: list[SitemapEntry] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    """The further sitemaps that an index names."""
    translations: list[str] = field(default_factory=list)
    """What its entries name in <xhtml:link>."""
    cut: bool = False
    """Whether a limit, or damage to the gzip stream, ended the reading."""

    def rename_host(self, old: str, new: str) -> None:
        """Move the pages of one host to another."""
        for page in self.pages:
            if hostname(page.url) == old:
                page.url = page.url.replace(old, new, 1)


def sitemap_places(start_url: str) -> list[str]:
    """Where a site may keep a sitemap that robots.txt does not name, the likeliest first."""
    folder, _, name = request_target(start_url).partition("?")[0].rpartition("/")
    paths = ["/sitemap.xml", "/sitemap_index.xml", f"{folder}/sitemap.xml"]
    if name and "." not in name:
        # People type /docs for /docs/.
        paths.append(f"{folder}/{name}/sitemap.xml")
    return [origin(start_url) + path for path in dict.fromkeys(paths)]


def looks_like_sitemap(body: bytes) -> bool:
    """Whether a body starts like something that `parse_sitemap` reads, and not like a page."""
    text = _decode(_unpack(body, _SNIFFED_BYTES)[0])
    if root := _ROOT.search(text):
        return root[2].lower() != "html"
    return "<" not in text and _TEXT_LINE.match(text) is not None


def parse_sitemap(body: bytes, url: str) -> Sitemap:
    """The entries of the sitemap at `url`, absolute and without fragments or repeats."""
    body, cut = _unpack(body, MAX_SITEMAP_BYTES)
    sitemap = Sitemap(cut=cut)
    text = _decode(body)
    # A server's warning can come before the XML, so the first character does not decide.
    entries = xml_entries(text) if _ROOT.search(text) else _text_entries(text, cut)
    seen = {url}
    for number, (is_sitemap, entry) in enumerate(entries):
        if number == MAX_SITEMAP_ENTRIES:
            sitemap.cut = True
            break
        target = entry.url and without_fragment(resolve(entry.url, url) or "")
        if not target or target in seen:
            continue
        seen.add(target)
        if is_sitemap:
            sitemap.sitemaps.append(target)
        else:
            sitemap.pages.append(SitemapEntry(target, entry.never_changes))
    _move_listed_sitemaps(sitemap)
    if "hreflang" in text:
        tags = islice(_TRANSLATION.finditer(_COMMENT_OR_CDATA.sub("", text)), MAX_SITEMAP_ENTRIES)
        urls = (resolve(_unescape(_atom_link(tag[1])), url) or url for tag in tags)
        sitemap.translations = [
            u for u in dict.fromkeys(map(without_fragment, urls)) if u not in seen
        ]
    return sitemap


def _move_listed_sitemaps(sitemap: Sitemap) -> None:
    """Some indexes list their sitemaps as pages: XML files only, or some that are named so."""
    files = [page.url for page in sitemap.pages if _XML_FILE.match(request_target(page.url))]
    if len(files) < len(sitemap.pages):
        files = [url for url in files if "sitemap" in request_target(url).lower()]
    moved = set(files)
    sitemap.sitemaps += files
    sitemap.pages = [page for page in sitemap.pages if page.url not in moved]


def _decode(body: bytes) -> str:
    return decode_html(body, None)[0].lstrip().lstrip("\ufeff")


def _unpack(body: bytes, limit: int) -> tuple[bytes, bool]:
    """The body within the size limit, and whether some is missing. Names and headers can lie."""
    cut = False
    for _ in range(_GZIP_LAYERS):
        if not body.startswith(_GZIP_MAGIC):
            break
        unpacked = bytearray()
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
                while len(unpacked) <= limit and (chunk := stream.read1(1 << 16)):
                    unpacked += chunk
        except (OSError, EOFError, zlib.error):
            cut = True
        body = bytes(unpacked)
    return body[:limit], cut or len(body) > limit


def _text_entries(text: str, cut: bool) -> Iterator[tuple[bool, SitemapEntry]]:
    for line in _TEXT_LINE.finditer(text):
        if not cut or line.end() < len(text):
            yield False, SitemapEntry(line[1])


def xml_entries(text: str) -> Iterator[tuple[bool, SitemapEntry]]:
    """Each entry as it is written, and whether it is a sitemap."""
    root = _ROOT.search(text)
    if root is None or root[2].lower() == "html":
        return
    # Another prefix than the root's, as in <image:loc>, is not ours.
    prefix, kind = root[1][:100], root[2].lower()
    names = "item|entry|link" if kind in ("rss", "feed") else "url|sitemap|loc|changefreq"
    element = rf"<(?:{re.escape(prefix)})?({names})(\s[^<>]*+|)>([^<]*+)(?=<)"
    text = _COMMENT_OR_CDATA.sub(_escape_cdata, text)

    # An entry that has no <loc> may hold its URL as bare text.
    parent, location, bare, never = "", "", "", False
    for found in re.finditer(element, text, re.IGNORECASE):
        name, value = found[1].lower(), found[3].strip()
        if name == "changefreq":
            never = value.lower() == "never"
        elif name not in ("loc", "link"):
            if location or bare:
                yield parent == "sitemap", SitemapEntry(_unescape(location or bare), never)
            parent, location, never = name, "", False
            bare = value if value.lower().startswith(("http://", "https://", "/")) else ""
        elif parent and not location:
            location = value or _atom_link(found[2])
    if location or bare:
        yield parent == "sitemap", SitemapEntry(_unescape(location or bare), never)


def _unescape(text: str) -> str:
    return _REFERENCE.sub(lambda reference: unescape(reference[0]), text)


def _escape_cdata(found: re.Match[str]) -> str:
    """CDATA as ordinary text, and a comment as nothing."""
    return (found[1] or "").replace("&", "&amp;").replace("<", "&lt;")


def _atom_link(source: str) -> str:
    attributes: dict[str, str] = dict(_ATTRIBUTE.findall(source))
    return attributes.get("href", "") if attributes.get("rel", "alternate") == "alternate" else ""
