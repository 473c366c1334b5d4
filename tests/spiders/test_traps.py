"""Traps end by themselves, and sites that only resemble them stay whole."""

from heapq import heappop, heappush
from urllib.parse import quote

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.core.reply import Reply
from crawlerproj.frontier.model import Link
from crawlerproj.page.content import Content
from crawlerproj.scope.page import Page
from crawlerproj.scope.trap_watch import TrapWatch
from tests.spiders.endless_sites import (
    HONEST,
    LISTED,
    REAL,
    TRAPS,
    html,
    months_of_days,
    tokens,
    with_real_pages,
)
from tests.support import page


def routes(answer):
    return {"/robots.txt": "", "*": lambda request: answer(request.target)}


class Values(dict):
    set = dict.__setitem__

    async def get(self, names):
        return {name: self[name] for name in names if name in self}


async def walk(answer, limit):
    """A crawl in the frontier's order, with no network. Returns the fetched and the cut targets."""
    watch, root = TrapWatch(Values()), "http://site.test"
    queue, seen = [(0, 0, 0, Link(b"", f"{root}/", "site.test"))], {f"{root}/"}
    fetched, cut = [], []
    while queue and len(fetched) < limit:
        link = heappop(queue)[-1]
        target = link.url.removeprefix(root)
        if await watch.refusal(link, is_revisit=False):
            cut.append(target)
            continue
        fetched.append(target)
        reply = Reply(link.url, 200, [("Content-Type", "text/html")], answer(target).encode())
        content, is_checked = Content(reply), watch.wants_phrases(link)
        urls = [url for url in content.document.follow if url.startswith(root)]
        links = [Link(b"", u, link.host, link.depth + 1, link.url) for u in urls if u not in seen]
        read = Page(link, None, content, content.document)
        if not link.depth:
            await watch.note_start(read)
        elif watch.is_stale(read, has_phrases=is_checked):
            watch.suspect(links, link)
        else:
            watch.vouch_for(urls)
        for each in links:
            seen.add(each.url)
            heappush(queue, (-each.priority, each.depth, len(seen), each))
    return fetched, cut


@pytest.mark.parametrize("trap", TRAPS)
@ensureDeferred
async def test_a_trap_ends_and_the_real_pages_are_fetched(trap):
    fetched, cut = await walk(TRAPS[trap], 500)
    assert len(fetched) < 500
    assert set(REAL) <= set(fetched)
    assert cut


@ensureDeferred
async def test_a_trap_that_makes_up_lists_ends_too():
    fetched, _ = await walk(with_real_pages(months_of_days), 1000)
    assert len(fetched) < 700


@ensureDeferred
async def test_each_real_page_does_not_feed_a_login_trap():
    def answer(target):
        if target.startswith("/login"):
            return html(f"Log in for {target}", f"/login?next={quote(target, safe='')}")
        return html(f"Story {target}", f"/login?next={target}", *(f"/{n}" for n in range(100)))

    fetched, _ = await walk(answer, 500)
    assert 101 < len(fetched) < 150


@pytest.mark.parametrize("make", HONEST + LISTED)
@ensureDeferred
async def test_an_honest_site_stays_whole(make):
    answer, pages = make(400)
    fetched, cut = await walk(answer, 10_000)
    assert (len(fetched), cut) == (pages, [])


@pytest.mark.parametrize("make", LISTED)
@ensureDeferred
async def test_every_entry_of_a_list_is_fetched(crawl, serve, make):
    answer, pages = make(240)
    site = serve(routes(answer))
    ran = await crawl("site", start_url=site.url())
    assert (len(site.log.hits()), ran.skips) == (pages + 1, {})


@ensureDeferred
async def test_every_entry_of_a_sitemap_is_fetched(crawl, serve):
    items = [f"/item/{token}" for token in tokens(240)]
    site = serve(routes(lambda target: "<div id=app></div><script src=/app.js></script>"))
    site.routes["/sitemap.xml"] = "\n".join(map(site.url, items))
    await crawl("site", start_url=site.url(), sitemap="1")
    assert set(items) <= set(site.log.hits())


@ensureDeferred
async def test_short_runs_add_up_and_the_cut_can_be_lifted(crawl, serve):
    site = serve(routes(TRAPS["calendar"]))
    for _ in range(4):
        ran = await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=60)
    assert (ran.waiting, bool(ran.skips)) == ([], True)
    assert f"Trap:         {site.url('/cal?*')} ({len(ran.skips)} skipped" in ran.summary
    assert "TRAP_DETECTION=0" in ran.summary
    assert set(site.log.hits().values()) == {1, len(site.log.to("/robots.txt"))}
    again = await crawl("site", start_url=site.url(), RECRAWL_AFTER=0)
    assert again.targets == ran.targets
    site.routes["*"] = page()
    lifted = await crawl("site", start_url=site.url(), TRAP_DETECTION=0)
    assert (len(lifted.rows), lifted.skips) == (len(ran.rows) + len(ran.skips), {})


@ensureDeferred
async def test_a_domain_gets_only_so_many_hosts(crawl, serve, names):
    site = serve({"/robots.txt": ""})
    site.routes["/"] = lambda request: page(
        *(site.url("/", f"{n}.{request.headers['host'].partition(':')[0]}") for n in range(4))
    )
    start = {"start_url": site.url("/", "farm.test"), "ALLOW_PRIVATE_HOSTS": 1}
    await crawl("web", **start, DOMAIN_HOST_LIMIT=6, CLOSESPIDER_PAGECOUNT=1)
    ran = await crawl("web", **start, DOMAIN_HOST_LIMIT=6)
    assert len({request.headers["host"] for request in site.log}) == len(ran.rows) == 7
    assert set(ran.skips.values()) == {"its domain is at DOMAIN_HOST_LIMIT"}
    assert "Cut short by: DOMAIN_HOST_LIMIT" in ran.summary
    assert len((await crawl("web", **start, DOMAIN_HOST_LIMIT=9)).rows) == 10
