"""Audits of sites on real sockets: what is found, and that nothing passes unseen."""

import json

import pytest

from tests.audit.audited import Audited, links
from tests.support import hang, need, page, redirect, status

NOT_FOUND = "<title>Page not found</title><h1>Page not found</h1><p>{} does not exist.</p>"
SHELL = "<!doctype html><title>App</title><script src=/app.js></script><div id=app></div>"


def file(content_type, body):
    return status(200, {"Content-Type": content_type}, body)


def hub(count, prefix="/p"):
    paths = [f"{prefix}{n}" for n in range(count)]
    return {"/": page(*paths), **{path: page(title=path, text=f"About {path}") for path in paths}}


async def test_every_kind_of_reference_is_checked_and_archived(serve, audit):
    site = serve()
    site.routes = {
        "/": f"""<svg><a xlink:href="/gone-xlink"><text>x</text></a></svg><object data="/d.svg">
            </object><img data-src="/gone-lazy.png"><img data-src="/{{{{ name }}}}.png">
            <img src="/ok.png" data-srcset="/gone-2x.png 2x"><div data-src="no-url"></div>
            <script type=importmap>{{"imports": {{"/js/mapped.js": "/gone-map.js"}}}}</script>
            <script type="module" src="/js/app.js"></script>
            <script type="module">import "/gone-inline.js"</script>
            <link rel="manifest" href="/app/site.webmanifest">
            <meta property="og:image" content="{site.url("/gone-preview.png")}">
            <iframe srcdoc="<img src=/gone-framed.png><a href=/gone-framed>x</a><a href=#y>y</a>">
            </iframe><a href="/cdn-cgi/l/email-protection#a1b2">Write</a>""",
        "/ok.png": "\x89PNG, with the wrong type",
        "/d.svg": file("image/svg+xml", '<svg><a href="/gone-svg"/><image href="gone.png"/></svg>'),
        "/js/app.js": file(
            "text/javascript",
            'import x from "./gone.js"; import "vue"; import "./mapped.js"; // import "./no.js"',
        ),
        "/app/site.webmanifest": file("application/octet-stream", '{"icons":[{"src":"gone.png"}]}'),
        "/sitemap.xml": f"""<urlset><url><loc>{site.url()}</loc><xhtml:link rel="alternate"
            hreflang="de" href="{site.url("/gone-de/")}"/></url></urlset>""",
    }
    found = await audit(site)
    names = "-2x.png -de/ -framed -framed.png -inline.js -lazy.png -map.js -preview.png -svg -xlink"
    gone = [f"/gone{name}" for name in (*names.split(), ".png")]
    assert sorted(found.errors) == ["/app/gone.png", *gone, "/js/gone.js"]
    assert len(found.about_links) == len(found.errors)


async def test_a_redirects_fragment_takes_the_place_of_the_links(serve, audit):
    routes = {"/old": "/new#nowhere", "/older": "/old", "/prices": "/new#b", "/via": "/plain#b"}
    site = serve({path: redirect(to) for path, to in routes.items()})
    site.routes |= {"/plain": redirect("/new"), "/new": "<h1 id=b>New</h1>"}
    site.routes["/"] = links("/old", "/older#b", "/prices#a", "/via#a", "/plain#c")
    detail = "no such anchor (redirected to /new#nowhere)"
    expected = {"/old": detail, "/older": detail, "/plain#c": "no such anchor"}
    assert (await audit(site)).details("fragment") == expected


@pytest.mark.parametrize(
    ("missing", "severity"),
    [
        (lambda request: NOT_FOUND.format(request.path) + links("help"), "error"),
        (lambda request: NOT_FOUND.format(f"Node n{id(request)}x says that it"), "error"),
        (redirect("/404"), "error"),
        (redirect("/"), "unsure"),
    ],
    ids=["in place", "with an id", "by a redirect", "to the start page"],
)
async def test_a_soft_404_is_found_by_what_a_missing_page_gives(serve, audit, missing, severity):
    article = NOT_FOUND.format("A page") + "<p>Servers say so when a link has rotted. Here is why."
    site = serve({"/article": article, "/404": NOT_FOUND.format("It"), "*": missing})
    site.routes |= {"/": page("/gone", "/article", "/index.html"), "/index.html": redirect("/")}
    found = await audit(site)
    assert found.about_links == [(severity, "page", "/gone")]
    assert found.survey.checked == found.survey.counts["succeeded"]
    assert len([path for path in site.log.targets() if "probe" in path]) == 1


async def test_a_shell_is_no_script_and_says_nothing_of_its_routes(serve, audit):
    found = await audit(serve(SHELL + "<link rel=stylesheet href=/s.css>"))
    assert found.about_links == [
        ("error", "asset", "/app.js"),
        ("error", "asset", "/s.css"),
        ("unsure", "page", "/"),
    ]
    assert "--render" in found.details("page")["/"]


def test_with_a_browser_the_routers_view_is_the_soft_404(serve, crawlerproj):
    need("chromium")
    views = {"/": links("/a", "/gone"), "/a": "<p>Bees"}
    router = f"app.innerHTML = {json.dumps(views)}[location.pathname] ?? '<p>Not found'"
    shell = SHELL.replace("<script", "<script defer")
    site = serve({"/app.js": file("text/javascript", router), "*": shell})
    done = crawlerproj("audit", site.url(), "--render", "--delay=0", "-O-:json")
    findings = [each for each in json.loads(done.stdout)["findings"] if each["kind"] == "page"]
    assert [(each["severity"], each["url"]) for each in findings] == [("error", site.url("/gone"))]


async def test_a_challenge_is_unsure_and_makes_orphans_so(serve, audit):
    site = serve({"/": page("/list"), "/list": status(202, {"x-amzn-waf-action": "challenge"})})
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.url('/item')}</loc></url></urlset>"
    site.routes["/item"] = page(title="Item")
    found = await audit(site)
    assert found.about_links == [("unsure", "orphan", "/item"), ("unsure", "page", "/list")]
    assert found.details("missing-title") == {}


async def test_an_outside_host_that_never_answers_is_asked_once(serve, audit):
    silent = serve(hang(), hosts=["127.0.0.2"])
    site = serve({"/": page(silent.url("/a"), silent.url("/b"), "/")})
    found = await audit(site, ALLOW_PRIVATE_HOSTS=1, DOWNLOAD_TIMEOUT=3, RETRY_TIMES=3)
    assert set(found.details("outside").values()) == {"Timeout after 1s (robots.txt)"}
    assert silent.log.targets() == ["/robots.txt"]


MAINTENANCE = "<title>Down for maintenance</title><h1>Back soon</h1>"
LOGIN = "<title>Sign in</title><form><input type=password></form>"
BAD_DAYS = {
    "503": {"*": 503},
    "maintenance": {"*": MAINTENANCE},
    "login": {"/login": LOGIN, "*": redirect("/login")},
    "login in place": {"*": status(200, {"Content-Type": "text/html"}, LOGIN)},
    "401": {"*": 401},
}


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "second"])
@pytest.mark.parametrize("day", BAD_DAYS)
async def test_a_site_that_cannot_be_seen_fails(serve, audit, day, is_first):
    site = serve(hub(12))
    if not is_first:
        assert (await audit(site)).about_links == []
    site.routes = {"/robots.txt": 404, **BAD_DAYS[day]}
    found = await audit(site)
    assert found.gaps[0].startswith("error")
    assert "; 0 URLs" not in found.gaps[0]
    assert found.survey.history.mended_count == 0


async def test_a_server_that_has_stopped_fails_in_every_format(serve, audit, tmp_path):
    await audit(site := serve(hub(3)))
    site.close()
    files = [tmp_path / f"report.{name}" for name in ("html", "json", "csv", "xml")]
    found = await audit(site, outputs=files)
    assert found.survey.checked == 0
    assert found.first_line.startswith("error  job")
    for report in files:
        assert f"{found.survey.counts['waiting']} URLs left unchecked" in report.read_text()
        assert "Nothing is broken" not in report.read_text()


@pytest.mark.parametrize("closed", [redirect("/login"), 401, LOGIN])
async def test_a_login_that_expires_on_the_way_fails(serve, audit, closed):
    site = serve(hub(5) | {"/login": LOGIN} | dict.fromkeys(("/p2", "/p3", "/p4"), closed))
    found = await audit(site, HTTPAUTH_USER="ann", HTTPAUTH_PASS="secret")
    assert found.gaps == ["error: the login has expired; 3 URLs left unchecked"]


@pytest.mark.parametrize("limit", ["CLOSESPIDER_PAGECOUNT", "HOST_PAGE_LIMIT"])
async def test_a_limited_audit_warns_and_counts_only_its_own_round(serve, audit, limit):
    await audit(site := serve(hub(12)))
    found = await audit(site, **{limit: 4})
    waiting = found.survey.counts["waiting"]
    assert found.gaps == [f"warning: it stopped at {limit}; {waiting} URLs left unchecked"]
    assert found.survey.checked == found.survey.counts["succeeded"] <= 4


async def test_a_result_of_an_earlier_round_is_not_judged(serve, audit, tmp_path):
    site = serve({"/": page("/gone", "/a"), "/a": page("/deep"), "/deep": page()})
    assert (await audit(site)).errors == ["/gone"]
    found = await audit(site, deny="gone")
    assert (found.errors, found.survey.checked) == ([], 3)
    assert [row[0] for row in found.rows["unreached"]] == ["/gone"]
    assert Audited(str(tmp_path / "job")).closing == found.closing


async def test_links_past_a_limit_are_a_warning(serve, audit):
    found = await audit(serve({"/": page("/a"), "/a": page("/b")}), DEPTH_LIMIT=1)
    assert found.gaps == [
        "warning: links were skipped (deeper than DEPTH_LIMIT); 1 URL left unchecked"
    ]


async def test_a_dead_link_is_not_mended_by_a_login_before_the_whole_site(serve, audit):
    site = serve({"/": page("/dead")})
    await audit(site)
    site.routes |= {"/": redirect("/login"), "/dead": redirect("/login"), "/login": page()}
    found = await audit(site)
    assert not found.rows.get("mended")
    assert "/dead" in [row[0] for row in found.rows["unreached"]]


async def test_only_what_was_looked_at_is_mended(serve, audit):
    def changes(found):
        tables = (found.rows.get(name, []) for name in ("new", "mended", "unreached"))
        return [sorted(row[0] for row in rows if row[2] == "error") for rows in tables]

    routes = {"/": page("/hub", "/x"), "/hub": page("/a", "/b", "/#no", "/c"), "/c": page("/d")}
    site = serve(dict(routes))
    await audit(site)
    site.routes |= {"/": page("/hub"), "/hub": 500, "/b": page()}
    assert changes(await audit(site)) == [["/hub"], ["/b", "/x"], ["/#no", "/a", "/d"]]
    site.routes["/hub"] = page("/#no", "/c")
    assert changes(await audit(site)) == [[], ["/a", "/hub"], []]
