"""How far a crawl reaches: subdomains, a path, depth, sitemaps, assets and outside links."""

import time

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.jobs import find, read_job
from tests.spiders.test_sitemaps_and_recrawls import urlset
from tests.support import page, redirect, status


def typed(body, content_type):
    return status(200, {"Content-Type": content_type}, body)


@ensureDeferred
async def test_the_twin_is_named_and_subdomains_takes_it_in(crawl, serve, names):
    site = serve({"*": page()})
    twin, blog, other = (site.url("/a", f"{n}site.test") for n in ("www.", "blog.", "not"))
    site.routes["/"] = page(twin, blog, other)
    ran = await crawl("site", start_url=site.url("/", "site.test"))
    assert "links to www.site.test, another host: add --subdomains" in ran.summary
    ran = await crawl(
        "site", start_url=site.url("/", "site.test"), subdomains=1, ALLOW_PRIVATE_HOSTS=1
    )
    assert (len(ran.rows), ran.skips) == (3, {other: "on another host"})
    assert "Hint" not in ran.summary


@ensureDeferred
async def test_within_and_repeated_patterns(crawl, serve):
    site = serve({"*": page("/docs/a", "/docs/b", "/docs/c", "/docs2/", "/")})
    ran = await crawl("site", start_url=site.url("/docs/"), within="docs", deny=["/a$", "/b$"])
    assert ran.targets == ["/docs/", "/docs/c"]
    assert site.log.to("/docs/c")[0].headers["referer"] == site.url("/docs/")


@ensureDeferred
async def test_a_page_counts_at_its_shortest_depth(crawl, serve):
    def late(request):
        deadline = time.monotonic() + 20
        while not site.log.to("/x") and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.2)
        return page("/x")

    site = serve({"/": page("/slow", "/a"), "/slow": late, "/a": page("/b"), "/b": page("/x")})
    site.routes |= {"/x": page("/y"), "/y": page("/z")}
    ran = await crawl("site", start_url=site.url(), DEPTH_LIMIT=3, ADAPTIVE_THROTTLE=0)
    assert ran.targets == ["/", "/a", "/b", "/slow", "/x", "/y"]
    assert site.log.hits()["/x"] == 1


@ensureDeferred
async def test_odd_responses_end_as_rows(crawl, serve):
    site = serve({"/": page("/cut", "/999", headers={"Refresh": "2; url=/r"}), "/999": 999})
    site.routes |= {"/cut": typed("<title>a</title><meta", "text/html"), "/r": page()}
    ran = await crawl("site", start_url=site.url())
    assert [ran.row(each)["status"] for each in ("/cut", "/999", "/r")] == [200, 999, 200]
    assert len(site.log.to("/999")) == 1


@ensureDeferred
async def test_a_page_of_scripts_suggests_rendering(crawl, serve, tmp_path, caplog):
    script, menu = "<script src=/app.js></script>", "<a href=/a></a><a href=/b></a><a href=/c></a>"
    site = serve(
        {
            "/": f"{menu}<a href=/d></a>{'word ' * 50}{script}",
            "/a": f"<noscript>Please enable JavaScript</noscript>{script}",
            "/b": f"{menu}<div id=app></div>{script}",
            "/c": f"{menu}A short page{script}",
            "/d": "A short page<script type=application/ld+json>{}</script>",
        }
    )
    for _ in range(2):  # The second run fetches nothing.
        summary = (await crawl("site", start_url=site.url())).summary
        assert "Almost empty: 2 (pages of little but scripts: try --render)" in summary
    export(str(tmp_path / "job"), str(tmp_path / "rows.csv"), Selection())
    assert "almost empty but for their scripts: 2" in caplog.text


@pytest.mark.parametrize(
    ("start", "place"),
    [("/map.xml", "/map.xml"), ("/", "/sitemap_index.xml"), ("/docs/", "/docs/sitemap.xml")],
)
@ensureDeferred
async def test_a_sitemap_is_found(crawl, serve, start, place):
    site = serve({start: page(), "/hidden": page()})
    site.routes[place] = urlset(site.url("/hidden"))
    ran = await crawl("site", start_url=site.url(start), sitemap=1, WARC_ENABLED=0)
    assert ran.targets == sorted([start, "/hidden"])
    assert set(site.log.hits().values()) == {1}
    assert "itemap:" not in ran.summary


@ensureDeferred
async def test_a_sitemap_on_another_host_is_held_to_the_scope(crawl, serve):
    site = serve({"/": page(), "/a": page()}, hosts=2)
    site.routes["/robots.txt"] = f"Sitemap: {site.url('/map.xml', site.hosts[1])}"
    site.routes["/map.xml"] = urlset(site.url("/a"), outside := site.url("/b", site.hosts[1]))
    ran = await crawl("site", start_url=site.url(), sitemap=1, ALLOW_PRIVATE_HOSTS=1)
    assert (ran.targets, ran.skips) == (["/", "/a"], {outside: "on another host"})


@pytest.mark.parametrize(
    ("sitemap", "remark"),
    [(404, "(HTTP 404: Not Found)"), (urlset("http://other.test/"), "(nothing in scope: http://")],
)
@ensureDeferred
async def test_the_summary_says_why_no_sitemap_helped(crawl, serve, sitemap, remark):
    site = serve({"/": page(), "/sitemap.xml": sitemap})
    ran = await crawl("site", start_url=site.url(), sitemap=1)
    assert f"{site.url('/sitemap.xml')} {remark}" in ran.summary


@ensureDeferred
async def test_assets_are_fetched_once_at_any_depth_and_archived(crawl, serve, tmp_path):
    site = serve({"/": page("/p", "/q"), "*": typed("x", "image/png")}, hosts=2)
    far = site.url("/far.js", site.hosts[1])
    site.routes["/p"] = site.routes["/q"] = f"""<link rel=stylesheet href=/css/a.css>
        <link rel=preconnect href=/no><script src={far}></script><a href=/e.jpg>large</a>
        <picture><source srcset="/l.jpg, /c_fill,w_5/x.jpg 2x"><img src=/e.jpg></picture>
        <p style="background: url('/bg.png')"><a href=/deeper>on</a>"""
    site.routes["/css/a.css"] = typed('@import "b.css"; /* url(/old.gif) */', "text/css")
    site.routes["/css/b.css"] = typed("p {background: url(i.png)}", "text/css")
    ran = await crawl("site", start_url=site.url(), assets=1, DEPTH_LIMIT=1, ALLOW_PRIVATE_HOSTS=1)
    assets = "/bg.png /c_fill,w_5/x.jpg /css/a.css /css/b.css /css/i.png /e.jpg /far.js /l.jpg"
    assert (
        ran.targets == sorted(site.log.targets(robots=False)) == ["/", *assets.split(), "/p", "/q"]
    )
    reader = read_job(str(tmp_path / "job"))
    assert find(reader, far).visit.capture
    reader.close()


@ensureDeferred
async def test_the_tdmrep_file_is_archived_and_gives_no_row(crawl, serve, tmp_path):
    site = serve({"/.well-known/tdmrep.json": typed("[]", "application/json"), "*": page()})
    ran = await crawl("urls", urls=[site.url("/a"), site.url("/b")], tdmrep=1)
    assert ran.targets == ["/a", "/b"]
    reader = read_job(str(tmp_path / "job"))
    assert find(reader, site.url("/.well-known/tdmrep.json")).visit.capture
    reader.close()


@ensureDeferred
async def test_outside_links_are_only_checked(crawl, serve, tmp_path):
    site, dead = serve({"/r": redirect("/end"), "/end": page("/no")}, hosts=2), serve({}, hosts=3)
    dead.stop()
    moved, gone = site.url("/r", site.hosts[1]), dead.url("/gone", dead.hosts[2])
    site.routes |= {"/": page(moved, gone, "/a"), "/a": page(moved)}
    ran = await crawl("site", start_url=site.url(), outside=1, DEPTH_LIMIT=1, ALLOW_PRIVATE_HOSTS=1)
    assert site.log.targets(site.hosts[1]) == ["/robots.txt", "/r", "/end"]
    assert (ran.row("/end")["status"], ran.row("/gone")["status"]) == (200, None)
    assert (ran.error, ran.waiting) == (None, [])
    reader = read_job(str(tmp_path / "job"))
    assert find(reader, site.url("/end", site.hosts[1])).visit.capture is None
    reader.close()
