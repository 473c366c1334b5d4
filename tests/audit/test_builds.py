"""Audits of a site before it is deployed: as a folder, and through a preview server."""

import gzip
import json

import pytest

from crawlerproj.scope.build import Build
from tests.audit.audited import links
from tests.support import hang, need, page, redirect, status


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "site"

    return write


async def test_urls_resolve_as_on_a_static_host(folder, audit, tmp_path):
    good = ["about", "about.html?x=1", "guide", "guide/", "guide/index.html#a", "café 1.html", "in"]
    bad = ["About.html", "about/", "empty/", "out.html", "up/secret.html", "..%2Fsecret.html"]
    bad += ["../secret.html", "about.html/x", "a%00", "loop", "guide#b"]
    site = folder(
        {
            "index.html": "<meta charset=utf-8>" + links(*good, *bad),
            "about.html": "<title>About</title>",
            "guide/index.html": "<h1 id=a>Guide</h1>",
            "café 1.html": "<title>Café</title>",
            "empty/notes.txt": "",
            "unlinked/deep.htm": links("gone"),
            "robots.txt": "User-agent: *\nDisallow: /\nCrawl-delay: 60",
        }
    )
    (tmp_path / "secret.html").write_text(links("/leaked"))
    targets = {"out.html": "../secret.html", "up": "..", "in": "guide", "loop": "loop"}
    for name, target in targets.items():
        (site / name).symlink_to(target)
    found = await audit(site, DOWNLOAD_DELAY=60)
    expected = ["/" + each.removeprefix("../") for each in bad] + ["/unlinked/gone"]
    assert sorted(found.errors) == sorted(expected)
    assert len(found.about_links) == len(expected)
    assert found.details("repeated-title") == {}


async def test_a_folder_is_read_anew_each_time(folder, audit):
    site = folder({"a.html": links("gone"), "b.html": ""})
    assert (await audit(site)).errors == ["/gone"]
    (site / "a.html").unlink()
    found = await audit(folder({"c.html": links("lost")}))
    assert (found.errors, found.rows["mended"][0][0]) == (["/lost"], "/gone")


async def test_a_base_whose_host_is_not_live_costs_only_its_outside_links(folder, audit, serve):
    live = serve(hang())
    site = folder({"index.html": links("/", "a.html"), "a.html": links("gone")})
    found = await audit(site, base=live.url("/v2/"), DOWNLOAD_TIMEOUT=1.5, RETRY_TIMES=3)
    assert (found.errors, live.log.targets()) == ([live.url(), "/gone"], ["/robots.txt"])


def test_findings_name_the_published_url_the_file_and_the_line(folder, crawlerproj, serve):
    live = serve({"/v1/": page(), "/robots.txt": "User-agent: *\nDisallow: /private"})
    base = live.url("/v2/")
    lines = ["<!-- gone -->", f'<a href="{base}a/">A</a><a', 'href="gone">1</a>', links("gone")]
    folder(
        {
            "index.html": "\r\n".join([*lines, links("/v1/", "/private")]),
            "a/index.html": "<link rel=stylesheet href=/v2/s.css>",
            "s.css": "p {}\n\na { background: url(gone.png) }",
        }
    )
    done = crawlerproj("audit", "site", "--base", base, "--delay=0", "-O", "-:json")
    places = {
        each["url"]: [(link["file"], link["line"]) for link in each["found_on"]]
        for each in json.loads(done.stdout)["findings"]
        if each["severity"] == "error"
    }
    assert places == {
        f"{base}gone": [("site/index.html", 3), ("site/index.html", 4)],
        f"{base}gone.png": [("site/s.css", 3)],
    }
    assert (done.returncode, live.log.targets()) == (1, ["/robots.txt", "/v1/"])
    assert f"site/s.css:3  {base}gone.png" in done.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["public/"], "there is no folder public/"),
        (["site/empty"], "has no HTML file"),
        (["site", "--base", "/v2/"], "must be the URL of a folder"),
    ],
)
def test_a_build_that_cannot_be_audited_is_refused(folder, crawlerproj, words, complaint):
    folder({"index.html": "", "empty/a.txt": ""})
    done = crawlerproj("audit", *words)
    assert (done.returncode, complaint in done.stderr) == (2, True)


async def test_a_preview_server_answers_for_what_is_under_the_base(serve, audit):
    live = serve({"/v1/": page()}, hosts=["127.0.0.2"])
    base = live.url("/v2/")
    preview = serve(
        {
            "/": page(f"{base}guide", "/v2/gone", "/v1/", "/v2", headers={"Set-Cookie": "a=1"}),
            "/guide": redirect("/guide/"),
            "/guide/": page("../#nowhere"),
            "/sitemap.xml": status(200, {}, f"<urlset><url><loc>{base}lost</loc></url></urlset>"),
        }
    )
    found = await audit(preview, base=base, HTTPAUTH_USER="ann", HTTPAUTH_PASS="secret")
    assert sorted(found.errors) == ["/#nowhere", "/gone", "/lost"]
    assert found.found_on("/#nowhere") == [("/guide/", "")]
    [outside] = live.log.to("/v1/")
    assert live.log.targets() == ["/v1/"]
    assert {"authorization", "cookie"}.isdisjoint(outside.headers)
    assert {"authorization", "cookie"} <= set(preview.log.to("/guide/")[0].headers)


async def test_a_preview_server_that_names_itself_is_read_whole(serve, audit):
    preview = serve({})
    own = preview.url("")
    zipped = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    preview.routes |= {
        "/robots.txt": status(200, {"Content-Type": "text/plain"}, f"Sitemap: {own}/map"),
        "/map": status(200, {"Content-Type": "application/xml"}, f"{own}/listed\n"),
        "/": page(f"{own}/linked", own),
        "/linked": status(200, zipped, gzip.compress(f"<a href={own[5:]}/deep>a</a>".encode())),
        "/deep": page("gone"),
        "/listed": page("lost"),
    }
    found = await audit(preview, base="https://docs.test/v2/")
    assert sorted(found.errors) == ["/gone", "/lost"]
    assert found.found_on("/gone") == [("/deep", "")]


def test_only_the_preview_servers_own_address_stands_for_the_base():
    build = Build("https://a.test/v2/", preview="http://b.test:80/docs/")
    others = b"http://b.test:80/docs-old http://b.test:800/docs/ ws://b.test:80/docs/ /docs/"
    assert build.published_text(others) == others
    assert build.published_text(b'"http://b.test:80/docs?q"') == b'"https://a.test/v2?q"'


@pytest.mark.parametrize(
    "routes",
    [
        {"/": '<link rel=canonical href="https://docs.test/v2/">'},
        {"/": links("https://docs.test/v2/a/", "https://docs.test/v2/b/")},
        {"/": "", "/sitemap.xml": "https://docs.test/v2/\nhttps://docs.test/v2/a/\n"},
    ],
)
async def test_a_build_that_names_its_host_is_told_of_base(serve, audit, routes):
    [gap] = (await audit(serve(routes), outside="0")).gaps
    assert gap.startswith("warning")
    assert "--base https://docs.test/v2/;" in gap


@pytest.mark.parametrize("is_folder", [True, False], ids=["folder", "preview"])
def test_a_browser_gets_its_scripts_from_the_build(folder, serve, crawlerproj, is_folder):
    need("chromium")
    base = (live := serve(hosts=["127.0.0.2"])).url("/v2/")
    views = {"": links("#/a"), "#/a": links("gone")}
    script = f"document.body.innerHTML = {json.dumps(views)}[location.hash]"
    files = {"index.html": f'<body><script src="{base}app.js"></script>', "app.js": script}
    js = status(200, {"Content-Type": "text/javascript"}, script)
    site = folder(files) if is_folder else serve({"/": files["index.html"], "/app.js": js}).url()
    done = crawlerproj("audit", site, "--base", base, "--render", "--delay=0", "-O-:json")
    [error] = [each for each in json.loads(done.stdout)["findings"] if each["severity"] == "error"]
    assert (error["url"], error["found_on"][0]["url"]) == (f"{base}gone", f"{base}#/a")
    assert live.log.targets() == []
