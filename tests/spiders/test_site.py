"""Which URLs a site crawl fetches, and the rows that it gives."""

import re

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.core.result import FIELDS
from crawlerproj.job.committer import LINKS_PER_CALL
from tests.support import page, redirect, status


@ensureDeferred
async def test_every_reachable_url_is_fetched_once(crawl, serve):
    site = serve(
        {
            "/": page("/a", "/a#top", "/b?y=2&x=1", "#here", title="Home", text="one two"),
            "/a": page("/", "b?x=1&y=2&utm_source=feed", "/missing"),
            "/b": page("/a"),
        }
    )
    ran = await crawl("site", start_url=site.url())
    assert ran.targets == ["/", "/a", "/b?y=2&x=1", "/missing"]
    assert sorted(site.log.targets(robots=False)) == ran.targets
    home = ran.row("/")
    assert tuple(home) == FIELDS
    assert (home["status"], home["title"], home["word_count"]) == (200, "Home", 2)
    assert home["links_found"] == [site.url("/a"), site.url("/a#top"), site.url("/b?y=2&x=1")]
    assert ran.row("/missing")["error"] == "HTTP 404: Not Found"
    assert ran.error is None
    assert "Total URLs:   4\nSucceeded:    3\nFailed:       1 (HTTP errors)\n" in ran.summary


@ensureDeferred
async def test_links_past_the_reported_hundred_are_followed(crawl, serve):
    site = serve({"/": page(*(f"/{n}" for n in range(1, 151))), "*": page()})
    ran = await crawl("site", start_url=site.url())
    assert len(ran.row("/")["links_found"]) == 100
    assert site.log.hits()["/150"] == 1
    assert len(ran.rows) == 151


@ensureDeferred
async def test_every_link_of_a_very_long_list_is_accounted_for(crawl, serve):
    links = [f"/{n}" for n in range(2 * LINKS_PER_CALL + 1)]
    site = serve({"/": page(*links), "*": page()})
    ran = await crawl("site", start_url=site.url(), deny=r"/\d*[1-9]0{0,2}$")
    assert ran.targets == sorted(["/", *links[::1000]])
    assert len(ran.skips) == len(links) - len(links[::1000])


@ensureDeferred
async def test_frames_areas_and_refreshes_are_crawled_but_not_listed(crawl, serve):
    home = '<meta http-equiv=refresh content="0;url=/r"><iframe src=/i></iframe><area href=/m>'
    site = serve({"/": home, "/i": "<frameset><frame src=/f></frameset>", "*": page()})
    ran = await crawl("site", start_url=site.url())
    assert ran.targets == ["/", "/f", "/i", "/m", "/r"]
    assert ran.row("/")["links_found"] == []


@ensureDeferred
async def test_no_request_leaves_the_host(crawl, serve):
    site = serve({}, hosts=2)
    linked, redirected = (site.url(path, site.hosts[1]) for path in ("/linked", "/redirected"))
    site.routes |= {"/": page(linked, "/away"), "/away": redirect(redirected)}
    ran = await crawl("site", start_url=site.url(), ALLOW_PRIVATE_HOSTS=1)
    assert site.log.on(site.hosts[1]) == []
    assert ran.skips == {linked: "on another host", redirected: "on another host"}
    assert (ran.row("/away")["status"], ran.row("/away")["links_found"]) == (302, [redirected])
    assert "Skipped:      2 (on another host)" in ran.summary


@ensureDeferred
async def test_subdomains_and_the_twin_are_other_hosts(crawl, serve, names):
    site = serve({})
    others = [site.url("/", "docs.shop.test"), site.url("/", "www.shop.test")]
    site.routes["/"] = page(*others)
    ran = await crawl("site", start_url=site.url("/", "shop.test"))
    assert sorted(ran.skips) == others
    assert {request.headers["host"] for request in site.log} == {f"shop.test:{site.port}"}


@ensureDeferred
async def test_a_start_url_that_moves_to_its_twin_is_followed(crawl, serve, names, caplog):
    site = serve({})

    def answer(request):
        if not request.headers["host"].startswith("www."):
            return redirect(site.url(request.target, "www.shop.test"), 301)
        return None if request.path == "/robots.txt" else page("/a")

    site.routes["*"] = answer
    ran = await crawl("site", start_url=site.url("/", "shop.test"))
    assert [(row["url"], row["status"]) for row in ran.rows] == [
        (site.url("/", "shop.test"), 301),
        (site.url("/", "www.shop.test"), 200),
        (site.url("/a", "www.shop.test"), 200),
    ]
    assert "redirects to www.shop.test" in caplog.text
    assert ran.error is None


@ensureDeferred
async def test_a_start_url_that_moves_elsewhere_names_the_url_to_use(crawl, serve):
    site = serve({}, hosts=2)
    there = site.url("/new", site.hosts[1])
    site.routes["/"] = redirect(there)
    ran = await crawl("site", start_url=site.url())
    assert ran.error == f"{site.url()} redirects to another host: use start_url={there}"
    assert site.log.on(site.hosts[1]) == []


@ensureDeferred
async def test_a_failed_start_is_an_error_and_is_tried_again_by_the_next_run(crawl, serve):
    site = serve({"/": 403})
    assert "HTTP 403" in (await crawl("site", start_url=site.url())).error
    site.routes |= {"/": page("/a"), "/a": page()}
    ran = await crawl("site", start_url=site.url())
    assert (ran.error, ran.targets) == (None, ["/", "/a"])


@ensureDeferred
async def test_a_forbidden_start_is_an_error(crawl, serve):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /", "/": page()})
    assert "disallowed by robots.txt" in (await crawl("site", start_url=site.url())).error
    assert site.log.targets() == ["/robots.txt"]


@ensureDeferred
async def test_allow_and_deny_spare_the_start_url_and_can_change_between_runs(crawl, serve):
    site = serve({"/": page("/docs/a", "/docs/old", "/shop"), "*": page()})
    ran = await crawl("site", start_url=site.url(), allow="/docs/", deny="old$")
    assert ran.targets == ["/", "/docs/a"]
    assert sorted(ran.skips.values()) == ["does not match allow", "matches deny"]
    ran = await crawl("site", start_url=site.url(), deny="old$")
    assert ran.targets == ["/", "/docs/a", "/shop"]
    assert max(site.log.hits()[path] for path in ran.targets) == 1


@ensureDeferred
async def test_a_cookie_gate_is_passed(crawl, serve):
    def gated(request):
        return (
            page(title="In") if "pass=1" in request.headers.get("cookie", "") else redirect("/gate")
        )

    gate = redirect("/a", headers={"Set-Cookie": "pass=1"})
    site = serve({"/": page("/a"), "/a": gated, "/gate": gate})
    ran = await crawl("site", start_url=site.url())
    assert site.log.targets(robots=False) == ["/", "/a", "/gate", "/a"]
    assert [(row["status"], row["title"]) for row in ran.rows][1:] == [
        (302, None),
        (302, None),
        (200, "In"),
    ]


@ensureDeferred
async def test_loops_and_dead_redirects_are_error_rows(crawl, serve):
    def onward(request):
        return redirect(f"/hop?n={int(request.target.partition('=')[2]) + 1}")

    routes = {"/": page("/loop", "/hop?n=0", "/nowhere"), "/loop": redirect("/loop")}
    site = serve({**routes, "/hop": onward, "/nowhere": status(302)})
    ran = await crawl("site", start_url=site.url())
    errors = {row["url"]: row["error"].partition(":")[0] for row in ran.rows if row["error"]}
    assert errors == {
        site.url("/loop"): "Redirect loop",
        site.url("/hop?n=20"): "Redirect loop",
        site.url("/nowhere"): "Bad redirect",
    }
    assert site.log.hits()["/loop"] == 2


@ensureDeferred
async def test_a_redirect_to_a_seen_page_does_not_fetch_it_again(crawl, serve):
    site = serve({"/": page("/old"), "/old": redirect("/", 301)})
    assert (await crawl("site", start_url=site.url())).targets == ["/", "/old"]
    assert site.log.hits()["/"] == 1


@ensureDeferred
async def test_shallow_pages_come_first(crawl, serve):
    site = serve({"/": page("/a", "/b"), "/a": page("/a1"), "/a1": page("/a2"), "*": page()})
    await crawl("site", start_url=site.url(), CONCURRENT_REQUESTS=1)
    assert site.log.targets(robots=False) == ["/", "/a", "/b", "/a1", "/a2"]


@ensureDeferred
async def test_another_start_url_is_refused(crawl, serve):
    site = serve({"*": page()})
    await crawl("site", start_url=site.url("/a"))
    ran = await crawl("site", start_url=site.url("/b"))
    assert f"its start is {site.url('/a')}" in ran.error
    assert ran.targets == ["/a"]


@pytest.mark.parametrize("is_old_job", [False, True])
@ensureDeferred
async def test_a_name_of_a_session_may_choose_a_page(crawl, serve, monkeypatch, is_old_job):
    targets = ["/faq?cfid=1", "/faq?cfid=2", "/koan?zenid=1", "/koan?zenid=2"]
    site = serve({"/": page(*targets), "*": page(targets[0])})
    if is_old_job:
        with monkeypatch.context() as patch:  # Job formats 1 and 2 dropped these from every key.
            patch.setattr("crawlerproj.core.canonical.NOISE", re.compile("(cfid|zenid)=.*"))
            assert len((await crawl("site", start_url=site.url())).rows) == 3
    ran = await crawl("site", start_url=site.url(), RECRAWL_AFTER=0)
    assert ran.targets == ["/", *targets]
    assert [site.log.hits()[target] for target in targets] == [1 + is_old_job, 1] * 2
