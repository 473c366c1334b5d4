"""A recrawl never costs good data, and its changes are true."""

import json
import secrets
import time
import zipfile
from itertools import count

import pytest
from pytest_twisted import ensureDeferred

from crawlerproj.archive import open_archive
from crawlerproj.export.job import Selection, export
from crawlerproj.spiders.site import SiteSpider
from tests.spiders.conftest import target
from tests.support import page, redirect, reset, sequence, status
from tests.support.cli import read_jsonl

PATHS = [f"/p{n}" for n in range(39)]
AGAIN = {"RECRAWL_AFTER": 0}
CHALLENGE = '<title>Wait</title><script id="anubis_challenge">{}</script><h1>Not a bot?</h1>'


def edition(name, **others):
    """The answers of a site of 40 pages. `others` are by path, without its slash."""

    def answer(request):
        if request.path[1:] in others:
            return others[request.path[1:]]
        links = PATHS if request.path == "/" else ["/"]
        return page(*links, title=f"Page {request.path}", text=f"The {name} edition")

    return answer


def maintenance(request):
    when = f"{time.time():.3f}, request {secrets.token_hex(8)}"
    return page("help.html", title="Back soon", text=f"{request.target} is closed at {when}")


QUEUE = count()
BAD_DAYS = {
    "500": ({"*": 500}, "HTTP 500"),
    "403": ({"*": 403}, "HTTP 403"),
    "login": ({"*": lambda r: redirect(f"/login?next={r.path}"), "/login": page()}, "login"),
    "sign-on": ({"*": lambda r: redirect(f"/gate?to={r.path}"), "/gate": page()}, "redirects to"),
    "sign-on with a ticket": ({"*": lambda r: redirect(f"/gate/{secrets.token_hex()}")}, "gate/*"),
    "sign-on with a number": ({"*": lambda r: redirect(f"/sso/{time.time()}?next=/")}, "sso/*"),
    "robots": ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt"),
    "maintenance": ({"*": page(title="Back soon")}, "the same page"),
    "maintenance that echoes": ({"*": maintenance}, "the same page"),
    "maintenance that counts": ({"*": lambda r: page(text=f"{next(QUEUE)} wait")}, "the same page"),
    "challenge": ({"*": CHALLENGE}, "Challenge page"),
}


@pytest.fixture
def site(serve):
    return serve({"/robots.txt": "", "*": edition("first")})


@pytest.fixture
def exported(tmp_path):
    def rows(**selection):
        export(str(tmp_path / "job"), str(tmp_path / "out.jsonl"), Selection(**selection))
        return {target(row["url"]): row for row in read_jsonl(tmp_path / "out.jsonl")}

    return rows


@pytest.fixture
def changes(exported):
    return lambda: {path: row["change"] for path, row in exported(changed=True).items()}


@pytest.mark.parametrize("archiving", [True, False])
@pytest.mark.parametrize("day", BAD_DAYS)
@ensureDeferred
async def test_a_bad_day_fails_the_round_and_changes_no_row(
    crawl, site, exported, changes, day, archiving
):
    run = {"start_url": site.url(), "WARC_ENABLED": archiving, "RETRY_TIMES": 0}
    await crawl("site", **run)
    before, (routes, cause) = exported(), BAD_DAYS[day]
    site.routes |= routes
    site.log.clear()
    for _ in range(2):
        # Without a delay, a busy machine sends many requests before it has judged the first.
        ran = await crawl("site", **run, **AGAIN, DOWNLOAD_DELAY=0.02)
        assert cause in ran.error
        assert (exported(), changes(), len(ran.rows)) == (before, {}, 40)
    assert len(site.log) < 50
    site.routes |= {"/robots.txt": "", "*": edition("second")}
    assert (await crawl("site", **run)).error is None
    assert changes() == dict.fromkeys(before, "changed")


@pytest.mark.parametrize("day", ["403", "maintenance", "sign-on"])
@ensureDeferred
async def test_a_bad_day_may_begin_in_the_middle_of_a_round(crawl, site, exported, day):
    await crawl("site", start_url=site.url())
    requests, good, bad = count(), edition("second"), BAD_DAYS[day][0]["*"]
    site.routes["*"] = lambda request: good if next(requests) < 15 else bad
    assert (await crawl("site", start_url=site.url(), **AGAIN)).error
    assert {row["title"] for row in exported().values()} == {f"Page {p}" for p in ["/", *PATHS]}


@ensureDeferred
async def test_a_site_of_one_page_keeps_it(crawl, serve):
    site = serve({"/robots.txt": "", "/": page(title="Only")})
    await crawl("site", start_url=site.url())
    for routes in ({"/": 403}, {"/robots.txt": "User-agent: *\nDisallow: /"}):
        site.routes |= routes
        ran = await crawl("site", start_url=site.url(), **AGAIN)
        assert ran.error and ran.row("/")["title"] == "Only"


@pytest.mark.parametrize("code", [301, 302])
@ensureDeferred
async def test_a_site_that_has_moved_is_no_failure(crawl, site, code):
    await crawl("site", start_url=site.url())
    site.routes["*"] = lambda request: (
        page(title=request.path) if "new" in request.path else redirect(f"/new{request.path}", code)
    )
    ran = await crawl("site", start_url=site.url(), **AGAIN)
    assert (ran.error, len(ran.rows), ran.row("/p7")["status"]) == (None, 80, code)


@pytest.mark.parametrize("answer", [403, page(title="Sold out"), redirect("/")])
@ensureDeferred
async def test_nor_is_a_large_part_that_answers_alike(crawl, site, answer):
    await crawl("site", start_url=site.url())
    site.routes |= dict.fromkeys(PATHS[:30], answer)
    for limit in (1, 0):  # The second run begins with them.
        ran = await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=limit, **AGAIN)
    assert (ran.error, ran.waiting) == (None, [])


@ensureDeferred
async def test_one_pages_failure_leaves_its_good_version(crawl, site, exported, changes, tmp_path):
    await crawl("site", start_url=site.url())
    before = exported(text=True)
    failures = {"p1": 500, "p3": 403, "p5": reset(), "p7": redirect("/login"), "p9": CHALLENGE}
    site.routes["*"] = edition("first", p11=404, p13=410, **failures)
    site.routes["/robots.txt"] = "User-agent: *\nDisallow: /p15"
    ran = await crawl("site", start_url=site.url(), **AGAIN)
    assert ran.error is None
    assert "Kept:         5 " in ran.summary and "32 unchanged, 3 gone" in ran.summary
    assert changes() == {"/p11": "gone", "/p13": "gone", "/p15": "gone"}
    kept, after = [f"/{name}" for name in failures], exported(text=True)
    assert [after[path] for path in kept] == [before[path] for path in kept]
    assert {ran.row(path)["status"] for path in kept} == {200}
    with open_archive(tmp_path / "job") as archive:
        assert all("first edition" in archive.get(site.url(path)).text() for path in kept)
    export(str(tmp_path / "job"), str(tmp_path / "site.wacz"), Selection())
    pages = zipfile.ZipFile(tmp_path / "site.wacz").read("pages/pages.jsonl").splitlines()[1:]
    assert set(map(site.url, kept)) <= {json.loads(line)["url"] for line in pages}

    site.routes["*"] = edition("second")
    site.log.clear()
    ran = await crawl("site", start_url=site.url(), RETRY_FAILED=1)
    checks = {"/", "/p38"}  # The last answers are held until a page that worked has been seen.
    assert set(site.log.targets(robots=False)) - checks == {*kept, "/p11", "/p13"}
    assert "Kept" not in ran.summary
    assert changes() == dict.fromkeys([*kept, "/p11", "/p13"], "changed") | {"/p15": "gone"}


@ensureDeferred
async def test_a_lists_row_reports_the_failure_and_its_archive_keeps_the_page(
    crawl, serve, tmp_path
):
    site = serve({"/": sequence(page(text="Here"), 500)})
    for _ in range(3):
        ran = await crawl("urls", urls=site.url(), **AGAIN)
    assert (ran.row("/")["status"], ran.error) == (500, None)
    with open_archive(tmp_path / "job") as archive:
        assert archive.get(site.url()).text() == "Here"


@ensureDeferred
async def test_a_broad_crawl_keeps_the_pages_of_a_host_that_is_closed(crawl, serve):
    site = serve({"/robots.txt": ""}, hosts=2)
    other = [site.url(path, site.hosts[1]) for path in ("/", *PATHS[:12])]
    site.routes["*"] = lambda request: page(*other, title=request.path.upper())
    run = {"start_url": site.url(), "ALLOW_PRIVATE_HOSTS": 1}
    first = await crawl("web", **run)
    site.routes["*"] = lambda r: page(*other, title="/") if r.host == site.hosts[0] else maintenance
    ran = await crawl("web", **run, **AGAIN)
    assert (ran.error, ran.waiting) == (None, [])
    assert sorted(row["title"] for row in ran.rows) == sorted(row["title"] for row in first.rows)
    assert "Site down:    13" in ran.summary


@ensureDeferred
async def test_503s_in_a_recrawl_are_an_outage(crawl, site, exported):
    await crawl("site", start_url=site.url())
    before = exported()
    site.routes["*"] = status(503)
    site.log.clear()
    ran = await crawl(
        "site", start_url=site.url(), OUTAGE_PATIENCE=0.2, ADAPTIVE_THROTTLE=0, **AGAIN
    )
    assert "down for 0.2s, HTTP 503" in ran.error
    assert (exported(), len(ran.waiting)) == (before, 40)


@pytest.mark.parametrize("archiving", [True, False])
@ensureDeferred
async def test_a_page_has_changed_when_what_a_reader_gets_has(crawl, serve, changes, archiving):
    same = [
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">',
        '<script nonce="{}">go()</script>',
        '<meta name="csrf-token" content="{}">',
        '<a href="/?_wpnonce={}" class="{}">Home</a><!-- {} -->',
    ]
    different = [
        "<p>{}</p>",
        "<title>{}</title>",
        '<a href="/#{}">Top</a>',
        '<img src="{}.png">',
        '<object data="{}.pdf"></object>',
    ]
    templates = {f"/{n}": template for n, template in enumerate(same + different)}
    site = serve({"/": page(*templates)})
    for word in ("one", "two"):
        site.routes |= {path: text.replace("{}", word) for path, text in templates.items()}
        await crawl("site", start_url=site.url(), deny="nonce", WARC_ENABLED=archiving, **AGAIN)
    assert changes() == dict.fromkeys(list(templates)[len(same) :], "changed")


@ensureDeferred
async def test_changes_are_those_of_the_round_wherever_its_runs_stopped(crawl, site, changes):
    await crawl("site", start_url=site.url())
    site.routes["*"] = edition("second")
    await crawl("site", start_url=site.url(), CLOSESPIDER_PAGECOUNT=30, **AGAIN)
    ran = await crawl("site", start_url=site.url(), **AGAIN)
    assert "0 new, 40 changed" in ran.summary
    await crawl("site", start_url=site.url())
    assert len(changes()) == 40
    assert set(site.log.hits().values()) == {2, len(site.log.to("/robots.txt"))}
    await crawl("site", start_url=site.url(), **AGAIN)
    assert changes() == {}


@ensureDeferred
async def test_a_built_in_spider_runs_offline_and_leaves_the_rest_for_later(crawl, site, changes):
    class Headings(SiteSpider):
        def extract(self, response):
            return {"heading": response.css("title::text").get()}

    site.routes["/p0"] = redirect("/p1")
    first = await crawl("site", start_url=site.url(), sitemap="1", CLOSESPIDER_PAGECOUNT=10)
    site.log.clear()
    ran = await crawl(Headings, start_url=site.url(), sitemap="1", OFFLINE=1, DOWNLOAD_DELAY=30)
    assert not (site.log or ran.error) and "Not archived" in ran.summary
    assert ran.row("/")["heading"] == "Page /" and ran.targets == first.targets
    assert all(row["fetched_at"] == first.row(target(row["url"]))["fetched_at"] for row in ran.rows)
    assert set(changes().values()) == {"changed"}
    assert len((await crawl(Headings, start_url=site.url(), sitemap="1")).rows) == 40
    assert not set(site.log.targets()) & set(first.targets)
