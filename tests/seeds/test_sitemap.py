import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlerproj.seeds import looks_like_sitemap, sitemap, sitemap_places
from crawlerproj.seeds.sitemap import Sitemap, SitemapEntry, parse_sitemap

SITE = "http://a.test"
URL = f"{SITE}/sitemap.xml"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def urlset(*paths):
    entries = "".join(f"<url><loc>{SITE}{path}</loc></url>" for path in paths)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def paths(found):
    return [page.url.removeprefix(SITE) for page in found.pages]


TWO = urlset("/a", "/b")
BOTH = {
    "plain": DECLARATION + TWO,
    "blank line first": f"\ufeff\r\n{DECLARATION}{TWO}",
    "warning first": f"Warning: <b>headers already sent</b>{DECLARATION}{TWO}",
    "utf-16": TWO.encode("utf-16"),
    "gzip": gzip.compress(TWO.encode(), mtime=0),
    "gzip twice": gzip.compress(gzip.compress(TWO.encode(), mtime=0), mtime=0),
    "repeats and rubbish": urlset("/a#x", "/a", ":bad", "/b"),
    "cut short": urlset("/a", "/b", "/long")[:-23],
    "comment": TWO.replace("<url>", "<!-- <url><loc>/no</loc></url> --><url>"),
    "spaces": TWO.replace("<loc>", "<loc >\n  ").replace("</loc>", "\n</loc>"),
    "bare text": TWO.replace("<loc>", "\n").replace("</loc>", "<lastmod>2020</lastmod>"),
    "text beside loc": TWO.replace("<url>", "<url>/no"),
    "relative": TWO.replace(SITE, ""),
    "images": TWO.replace("<url>", "<url><image:image><image:loc>/no</image:loc></image:image>"),
    "prefix": "<s:urlset><s:url><s:loc>/a</s:loc></s:url><s:url><s:loc>/b</s:loc></s:url>",
    "text": f"\ufeff{SITE}/a\r\n\r\n# note\nword\n  {SITE}/b ",
    "rss": "<rss><link>/no</link><item><link>/a</link></item><item><link>/b</link></item>",
    "atom": '<feed><link href="/no"/><entry><link rel="edit" href="/no"/><link href="/a"/></entry>'
    "<entry><link href='/b' rel='alternate'/></entry></feed>",
}


@pytest.mark.parametrize("name", BOTH)
def test_forms(name):
    body = BOTH[name]
    found = parse_sitemap(body if isinstance(body, bytes) else body.encode(), URL)
    assert (paths(found), found.sitemaps, found.cut) == (["/a", "/b"], [], False)


@pytest.mark.parametrize("body", ["", " \n", "<urlset/>", f"<html>Not found\n{SITE}/\n</html>"])
def test_nothing_to_read(body):
    assert parse_sitemap(body.encode(), URL) == Sitemap()


def test_escapes():
    body = urlset("/?a&amp;b&#38;c", "/?a=1&copy=2", "/<![CDATA[?x&amp;y]]>", "/é")
    found = parse_sitemap(body.encode(), URL)
    assert paths(found) == ["/?a&b&c", "/?a=1&copy=2", "/?x&amp;y", "/%C3%A9"]


def test_declared_entities_are_not_expanded():
    body = '<!DOCTYPE urlset [<!ENTITY a "xx"><!ENTITY b "&a;&a;">]>' + urlset("/&b;")
    assert paths(parse_sitemap(body.encode(), URL)) == ["/&b;"]


def test_changefreq_belongs_to_its_entry():
    body = b"""<urlset><url><changefreq> Never </changefreq><loc>/a</loc></url>
        <url><loc>/b</loc></url><url><loc>/c</loc><changefreq>never</changefreq></url></urlset>"""
    assert parse_sitemap(body, URL).pages == [
        SitemapEntry(f"{SITE}/a", True),
        SitemapEntry(f"{SITE}/b", False),
        SitemapEntry(f"{SITE}/c", True),
    ]


def test_an_index_leaves_itself_out():
    entries = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in (URL, f"{SITE}/2.xml"))
    found = parse_sitemap(f"<sitemapindex>{entries}</sitemapindex>".encode(), URL)
    assert found == Sitemap(sitemaps=[f"{SITE}/2.xml"])


def test_more_entries_than_the_protocol_allows_are_read():
    found = parse_sitemap(urlset(*(f"/{n}" for n in range(60_000))).encode(), URL)
    assert (len(found.pages), found.cut) == (60_000, False)


@pytest.mark.parametrize(("count", "cut"), [(50, False), (51, True)])
def test_entry_limit(count, cut, monkeypatch):
    monkeypatch.setattr("crawlerproj.seeds.sitemap.MAX_SITEMAP_ENTRIES", 50)
    found = parse_sitemap(urlset(*(f"/{n}" for n in range(count))).encode(), URL)
    assert (len(found.pages), found.cut) == (50, cut)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limit_leaves_no_half_url(monkeypatch, pack):
    monkeypatch.setattr(sitemap, "MAX_SITEMAP_BYTES", 1000)
    found = parse_sitemap(pack(f"{SITE}/a\n{SITE}/{'b' * 100_000}\n".encode()), URL)
    assert (paths(found), found.cut) == (["/a"], True)


def test_a_cut_gzip_stream_is_read_as_far_as_it_goes():
    every = [f"/{n}" for n in range(1000)]
    found = parse_sitemap(gzip.compress(urlset(*every).encode())[:1500], URL)
    assert found.cut
    assert 100 < len(found.pages) < 1000
    assert paths(found) == every[: len(found.pages)]


PIECES = [b"<urlset>", b"<url>", b"<loc>", b"<![CDATA[", b"<!--", b"&#0;", b"\x1f\x8b", b"http://"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.binary() | st.sampled_from(PIECES)).map(b"".join))
def test_any_bytes(body):
    assert all(page.url.startswith("http") for page in parse_sitemap(body, URL).pages)


@pytest.mark.parametrize(
    ("start", "more"),
    [
        ("/?a=/b/", []),
        ("/docs/", ["/docs/sitemap.xml"]),
        ("/docs", ["/docs/sitemap.xml"]),
        ("/docs/index.html", ["/docs/sitemap.xml"]),
    ],
)
def test_where_a_sitemap_is_looked_for(start, more):
    paths = ["/sitemap.xml", "/sitemap_index.xml", *more]
    assert sitemap_places(f"http://a.test:81{start}") == [f"http://a.test:81{p}" for p in paths]


@pytest.mark.parametrize(
    ("body", "is_sitemap"),
    [
        (b'<?xml version="1.0"?><!-- made today --><urlset xmlns="x">', True),
        (gzip.compress(b"<sitemapindex>" + b" " * 100_000, mtime=0), True),
        (b'<rss version="2.0">', True),
        (b"\nhttp://a.test/\n", True),
        (b"<!doctype html><html><body><urlset>", False),
        (b"http://a.test/ is <b>down</b>", False),
        (b"", False),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_telling_a_sitemap_from_a_page(body, is_sitemap):
    assert looks_like_sitemap(body) is is_sitemap


@pytest.mark.parametrize(
    ("pages", "sitemaps"),
    [
        ([], ["/posts.xml", "/2.XML.gz", "/map.xml?page=2"]),
        (["/a", "/sitemap.html", "/data.xml", "/get?sitemap.xml"], ["/post-sitemap.xml"]),
    ],
)
def test_sitemaps_that_are_listed_as_pages(pages, sitemaps):
    found = parse_sitemap(urlset(*sitemaps, *pages).encode(), URL)
    assert (paths(found), found.sitemaps) == (pages, [SITE + path for path in sitemaps])
