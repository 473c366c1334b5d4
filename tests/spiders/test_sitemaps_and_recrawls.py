"""Sitemaps, and what a later run fetches again."""

import asyncio
import gzip

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.frontier.sqlite import SqliteReader
from crawlerproj.job import revisits
from tests.support import page, redirect, sequence, status


def urlset(*urls, frequency="daily"):
    entries = "".join(
        f"<url><loc>{u}</loc><changefreq>{frequency}</changefreq></url>" for u in urls
    )
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def index(*urls):
    entries = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
    return f"<sitemapindex>{entries}</sitemapindex>"


def cached(answer, header="ETag", value='"1"', condition="if-none-match"):
    def respond(request):
        if request.headers.get(condition) == value:
            return status(304)
        return page(*answer, title="Kept", headers={header: value})

    return respond


@ensureDeferred
async def test_sitemaps_of_every_form_add_pages_in_scope_once(crawl, serve):
    site = serve({"/": page("/a"), "*": page()}, hosts=2)
    elsewhere = site.url("/e", site.hosts[1])
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url('/index.xml')}",
        "/index.xml": index(*map(site.url, ["/index.xml", "/packed.xml.gz", "/moved"])),
        "/packed.xml.gz": gzip.compress(urlset(site.url("/b"), elsewhere).encode()),
        "/moved": redirect("/list.txt"),
        "/list.txt": f"{site.url('/c')}\n{site.url('/denied')}\n",
        "/sitemap.xml": urlset(site.url("/"), site.url("/a"), site.url("/d")),
    }
    ran = await crawl("site", start_url=site.url(), sitemap="1", deny="denied")
    assert ran.targets == ["/", "/a", "/b", "/c", "/d"]
    assert ran.skips == {elsewhere: "on another host", site.url("/denied"): "matches deny"}
    assert set(site.log.hits().values()) == {1}


@pytest.mark.parametrize(
    ("start", "home", "twin"),
    [
        ("www.site.test", "www.site.test", "site.test"),
        ("site.test", "www.site.test", "site.test"),
        ("site.test", "site.test", "www.site.test"),
    ],
)
@ensureDeferred
async def test_a_sitemap_may_spell_the_site_as_its_twin(crawl, serve, names, start, home, twin):
    def answer(request):
        if request.headers["host"].startswith(twin):
            return redirect(site.url(request.target, home), 301)
        return files.get(request.target) or page()

    site = serve({"*": answer})
    files = {
        "/robots.txt": "#",
        "/sitemap.xml": index(site.url("/pages.xml", twin)),
        "/pages.xml": urlset(site.url("/a", twin), site.url("/b", home), site.url("/c", "c.test")),
    }
    ran = await crawl("site", start_url=site.url("/", start), sitemap="1")
    fetched = {row["url"] for row in ran.rows if row["status"] == 200}
    assert fetched == {site.url(path, home) for path in ("/", "/a", "/b")}
    assert list(ran.skips) == [site.url("/c", "c.test")]


@ensureDeferred
async def test_a_list_is_merged_with_its_sitemap(crawl, serve):
    site = serve({"/old": redirect("/new"), "*": page("/not-followed")})
    site.routes["/sitemap.xml"] = urlset(site.url("/a"), site.url("/old"))
    ran = await crawl("urls", urls=f"{site.url('/a')} {site.url('/a')}", sitemap="1")
    assert ran.targets == ["/a", "/a", "/old"]
    assert ran.row("/old")["status"] == 200


@ensureDeferred
async def test_a_recrawl_asks_conditionally_and_counts_what_changed(crawl, serve):
    date = "Tue, 01 Dec 2026 00:00:00 GMT"
    site = serve(
        {
            "/": cached(["/dated", "/edited", "/gone", "/same"]),
            "/dated": cached([], "Last-Modified", date, "if-modified-since"),
            "/edited": sequence(page(), page("/new")),
            "/gone": sequence(page(), 404),
            "*": page(),
        }
    )
    first = await crawl("site", start_url=site.url())
    assert len((await crawl("site", start_url=site.url(), RECRAWL_AFTER="1h")).rows) == 5
    assert site.log.hits()["/"] == 1
    ran = await crawl("site", start_url=site.url(), RECRAWL_AFTER="0")
    assert "Recrawl:      1 new, 1 changed, 3 unchanged, 1 gone" in ran.summary
    assert ran.targets == ["/", "/dated", "/edited", "/gone", "/new", "/same"]
    assert (ran.row("/"), ran.row("/dated")) == (first.row("/"), first.row("/dated"))
    assert site.log.to("/")[1].headers["if-none-match"] == '"1"'
    assert site.log.to("/dated")[1].headers["if-modified-since"] == date


@ensureDeferred
async def test_a_stopped_recrawl_keeps_every_row_and_carries_on(crawl, serve):
    site = serve({"/": page("/a", "/b", "/c"), "*": page()})
    await crawl("site", start_url=site.url())
    ran = await crawl("site", start_url=site.url(), RECRAWL_AFTER="0", CLOSESPIDER_PAGECOUNT=2)
    assert ran.targets == ["/", "/a", "/b", "/c"]
    await crawl("site", start_url=site.url(), RECRAWL_AFTER="0")
    assert [site.log.hits()[path] for path in ran.targets] == [2, 2, 2, 2]
    await crawl("site", start_url=site.url(), RECRAWL_AFTER="0")
    assert [site.log.hits()[path] for path in ran.targets] == [3, 3, 3, 3]


@ensureDeferred
async def test_a_page_that_never_changes_is_not_recrawled(crawl, serve):
    site = serve({"/": page("/fixed"), "/fixed": page()})
    site.routes["/sitemap.xml"] = urlset(site.url("/fixed"), frequency="never")
    await crawl("site", start_url=site.url(), sitemap="1")
    ran = await crawl("site", start_url=site.url(), sitemap="1", RECRAWL_AFTER="0")
    assert (site.log.hits()["/"], site.log.hits()["/fixed"]) == (2, 1)
    assert ran.targets == ["/", "/fixed"]
    assert "Not asked:    1 (changefreq=never)" in ran.summary


@ensureDeferred
async def test_a_rechecked_list_keeps_one_row_an_entry_when_redirects_change(crawl, serve):
    moves = sequence(redirect("/a"), redirect("/a"), redirect("/b"), page(title="Here"))
    site = serve({"/": moves, "/a": page(title="A"), "/b": page(title="B")})
    for title in ("A", "A", "B", "Here"):
        ran = await crawl("urls", urls=site.url(), RECRAWL_AFTER="0")
        assert [(row["url"], row["title"]) for row in ran.rows] == [(site.url(), title)]


@ensureDeferred
async def test_only_failed_urls_are_retried(crawl, serve):
    site = serve({"/": page("/ok", "/bad"), "/ok": page(), "/bad": sequence(404, page("/ok2"))})
    await crawl("site", start_url=site.url())
    site.log.clear()
    ran = await crawl("site", start_url=site.url(), RETRY_FAILED=1)
    assert site.log.targets(robots=False) == ["/bad", "/ok2"]
    assert (ran.targets, ran.row("/bad")["status"]) == (["/", "/bad", "/ok", "/ok2"], 200)


@ensureDeferred
async def test_a_search_that_finds_nothing_stale_lets_a_lease_be_renewed(crawl, serve, monkeypatch):
    site = serve({"/": page("/1", "/2", "/3", "/4"), "*": page()})
    await crawl("site", start_url=site.url())
    records, took_a_break = SqliteReader.records, []

    def watched(self, *states):
        other_work = asyncio.Event()
        asyncio.get_running_loop().call_soon(other_work.set)
        yield from records(self, *states)
        took_a_break.append(other_work.is_set())

    monkeypatch.setattr(SqliteReader, "records", watched)
    monkeypatch.setattr(revisits, "_BATCH", 2)
    await crawl("site", start_url=site.url(), RECRAWL_AFTER="7d")
    assert took_a_break[:2] == [True, True]
