"""Later runs of a job, where rules, redirects and servers have changed."""

from pytest_twisted import ensureDeferred

from tests.support import page, redirect, reset, sequence

TEN_PAGES = [f"/{n}" for n in range(10)]


def gated(request):
    if request.path == "/gate":
        return redirect("/", headers={"Set-Cookie": "pass=1"})
    if request.path == "/robots.txt":
        return None
    passed = "pass=1" in request.headers.get("cookie", "")
    return page(*TEN_PAGES, title="In") if passed else redirect("/gate")


@ensureDeferred
async def test_a_resumed_or_repeated_crawl_is_still_past_its_cookie_gate(crawl, serve):
    site = serve(gated)
    await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=4)
    for options in ({}, {"RECRAWL_AFTER": "0"}):
        ran = await crawl("site", start_url=site.url(), **options)
        assert ran.error is None
        inside = {row["url"] for row in ran.rows if row["title"] == "In"}
        assert inside == set(map(site.url, ["/", *TEN_PAGES]))


@ensureDeferred
async def test_a_mended_loop_leaves_one_row(crawl, serve):
    site = serve({"/": redirect("/")})
    assert "Redirect loop" in (await crawl("site", start_url=site.url())).error
    site.routes["/"] = page()
    ran = await crawl("site", start_url=site.url())
    assert [row["status"] for row in ran.rows] == [200]


@ensureDeferred
async def test_tighter_rules_apply_to_what_is_queued(crawl, serve):
    site = serve({"/": page("/trap/1", "/trap/2", "/a"), "*": page()})
    await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=1)
    ran = await crawl("site", start_url=site.url(), deny="/trap/")
    assert (ran.targets, list(ran.skips.values())) == (["/", "/a"], ["matches deny"] * 2)


@ensureDeferred
async def test_a_redirecting_entry_keeps_one_row_through_stops_retries_and_recrawls(crawl, serve):
    site = serve({"/a": redirect("/b"), "/b": sequence(404, page(title="B")), "/c": page()})
    listed = {"urls": f"{site.url('/c')} {site.url('/a')}", "CONCURRENT_REQUESTS": 1}
    assert (await crawl("urls", **listed)).row("/a")["status"] == 404
    ran = await crawl("urls", **listed, RETRY_FAILED=1, RECRAWL_AFTER="7d")
    assert ran.row("/a")["title"] == "B"
    ran = await crawl("urls", **listed, RECRAWL_AFTER="0", CLOSESPIDER_PAGECOUNT=1)
    assert ran.targets == ["/a", "/c"]
    ran = await crawl("urls", **listed, RECRAWL_AFTER="0")
    assert ran.targets == ["/a", "/c"]
    assert "0 new, 0 changed, 2 unchanged" in ran.summary


@ensureDeferred
async def test_a_recrawl_gets_on_under_a_host_limit(crawl, serve):
    site = serve({"/": page(*TEN_PAGES), "*": page()})
    await crawl("site", start_url=site.url())
    for _ in range(3):
        ran = await crawl("site", start_url=site.url(), RECRAWL_AFTER="0", HOST_PAGE_LIMIT=4)
    assert ([site.log.hits()[path] for path in ran.targets], ran.waiting) == ([2] * 11, [])


@ensureDeferred
async def test_pages_come_back_when_robots_txt_allows_them_again(crawl, serve):
    robots = sequence("", "User-agent: *\nDisallow: /", "")
    site = serve({"/robots.txt": robots, "/": page("/a"), "/a": page()})
    await crawl("site", start_url=site.url())
    assert "disallowed" in (await crawl("site", start_url=site.url(), RECRAWL_AFTER="0")).error
    assert (await crawl("site", start_url=site.url())).targets == ["/", "/a"]


@ensureDeferred
async def test_a_robots_txt_that_is_down_on_another_host_is_an_outage(crawl, serve):
    site = serve({"/": page("/a"), "/a": page(), "/r.txt": sequence("", *[500] * 6, "")}, hosts=2)
    site.routes["/robots.txt"] = redirect(site.url("/r.txt", site.hosts[1]))
    await crawl("site", start_url=site.url(), ALLOW_PRIVATE_HOSTS=1, CLOSESPIDER_PAGECOUNT=1)
    ran = await crawl("site", start_url=site.url(), ALLOW_PRIVATE_HOSTS=1)
    assert ran.row("/a")["status"] == 200


@ensureDeferred
async def test_a_robots_txt_that_never_answered_is_not_the_probe(crawl, serve):
    site = serve({"/": page("/a", "/b"), "*": reset()})
    ran = await crawl("site", start_url=site.url(), ROBOTSTXT_OBEY=0)
    assert (ran.targets, ran.error) == (["/", "/a", "/b"], None)


@ensureDeferred
async def test_a_failed_start_is_an_error_also_at_a_limit(crawl, serve):
    site = serve({"/": 404})
    assert "HTTP 404" in (await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=1)).error


@ensureDeferred
async def test_a_run_that_cannot_start_leaves_the_outputs_alone(crawl, serve, tmp_path):
    site = serve({"/": page()})
    await crawl("site", start_url=site.url())
    ran = await crawl("site", start_url=site.url(), RESULTS_CSV=str(tmp_path))
    assert (ran.targets, ran.error) == (["/"], f"cannot write {tmp_path}: Is a directory")


@ensureDeferred
async def test_the_twins_sitemap_hides_no_page(crawl, serve, names):
    site = serve({})
    wanted = site.url("/a", "www.shop.test")

    def answer(request):
        if request.path in ("/robots.txt", "/sitemap.xml"):
            return None if "www" in request.headers["host"] else wanted
        bare = not request.headers["host"].startswith("www.")
        return redirect(site.url("/", "www.shop.test")) if bare else page("/a")

    site.routes["*"] = answer
    ran = await crawl(
        "site",
        start_url=site.url("/", "shop.test"),
        sitemap="1",
        DOWNLOAD_DELAY=0.05,
        DOWNLOAD_SLOTS={"www.shop.test": {"delay": 0.3}},
    )
    assert wanted in [row["url"] for row in ran.rows]
