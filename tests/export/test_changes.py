"""--changed, over rounds of real crawls."""

import json

import pytest
import pytest_twisted
from scrapy import Request, Spider

from crawlerproj.export.job import Selection, export
from tests.archive.samples import prose
from tests.spiders.conftest import crawl, target  # noqa: F401
from tests.support import page, redirect, status
from tests.support.cli import read_jsonl

TDM_FILE = "/.well-known/tdmrep.json"
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def rows(tmp_path):
    def read(**selection):
        export(str(tmp_path / "job"), str(tmp_path / "out.jsonl"), Selection(**selection))
        return read_jsonl(tmp_path / "out.jsonl")

    return read


@pytest.fixture
def changes(rows):
    return lambda **more: {target(r["url"]): r["change"] for r in rows(changed=True, **more)}


@pytest.fixture
def again(crawl):  # noqa: F811
    def run(site, spider="site", **options):
        options = {
            "RECRAWL_AFTER": 0,
            "RETRY_TIMES": 0,
            "ADDONS": {"crawlerproj.Addon": 0},
            **options,
        }
        return crawl(spider, start_url=site.url(), **options)

    return run


def site_of(serve, *paths):
    pages = {path: page(text=prose(number, 60)) for number, path in enumerate(paths)}
    return serve({"/": page(*paths, text="Contents"), **pages})


@pytest_twisted.ensureDeferred
async def test_a_page_that_leaves_the_rows_is_gone(serve, again, rows, changes):
    site = site_of(serve, "/same", "/edited", "/removed", "/moved", "/failing", "/forbidden")
    site.routes["/edited"] = "<p>One<p>Two"
    await again(site)
    assert set(changes().values()) == {"new"}

    site.routes |= {"/edited": "<p>One<p>2", "/removed": 404, "/moved": redirect("/same", 301)}
    site.routes |= {"/failing": 500, "/robots.txt": "User-agent: *\nDisallow: /forbidden"}
    await again(site)
    expected = {"/edited": "changed", "/removed": "gone", "/forbidden": "gone"}
    assert changes() == expected | {"/moved": "changed"}
    assert changes(pages=True) == expected | {"/moved": "gone"}
    diffs = [row["diff"] for row in rows(changed=True, pages=True, text=True)]
    assert diffs[:3] == [None, None, None]
    assert diffs[3:] == ["--- before\n+++ after\n@@ -1,3 +1,3 @@\n One\n \n-Two\n+2\n"]
    [kept] = [row for row in rows(full=True) if row["last_error"]]
    assert (kept["url"], kept["status"]) == (site.url("/failing"), 200)
    assert kept["last_error"].startswith("HTTP 500")


@pytest_twisted.ensureDeferred
async def test_opting_out_is_gone_and_opting_back_in_is_new(serve, again, rows, changes):
    paths = ["/markup", "/304", "/header", "/signal", "/usage", "/tdm"]
    site = site_of(serve, *paths, "/stays")
    site.routes["/markup"] = "<p>Words"
    site.routes["/304"] = page(text="Cached", headers={"ETag": '"1"'})
    site.routes["/header"] = page(text="Plain")
    open_site = dict(site.routes)
    await again(site, tdmrep=1)

    site.routes |= {
        "/markup": "<meta name=robots content=noai><p>Words",
        "/304": status(304, {"X-Robots-Tag": "noai"}),
        "/header": page(text="Plain", headers={"Content-Usage": "search=y, train-ai=n"}),
        "/robots.txt": "User-agent: *\nContent-Signal: /signal ai-train=no\n"
        "Content-Usage: /usage train-ai=n",
        TDM_FILE: status(200, JSON, '[{"location": "/tdm", "tdm-reservation": 1}]'),
    }
    await again(site, tdmrep=1)
    found = {target(row["url"]): row["opt_outs"] for row in rows(meta=True)}
    assert [found[path] for path in paths] == [
        *(["noai"], ["noai"], ["train-ai=n"], ["ai-train=no"], ["train-ai=n"], ["tdm-reservation"])
    ]
    assert changes(respect_opt_outs=True) == dict.fromkeys(paths, "gone")
    assert changes(meta=True) == dict.fromkeys(paths, "changed")
    assert not any(row["text"] for row in rows(changed=True, respect_opt_outs=True, text=True))

    site.routes["/robots.txt"] = 403
    await again(site, tdmrep=1)
    assert changes(respect_opt_outs=True) == {}

    site.routes = open_site
    await again(site, tdmrep=1)
    assert changes(respect_opt_outs=True) == dict.fromkeys(paths, "new")


@pytest_twisted.ensureDeferred
async def test_a_copy_takes_the_place_of_an_original_that_is_gone(serve, again, changes):
    site = site_of(serve, "/a", "/b", "/edited")
    site.routes["/b"] = page(text=f"{prose(0, 60)} more")
    await again(site)
    site.routes |= {"/a": 410, "/edited": page(text=f"{prose(0, 60)} too")}
    await again(site)
    assert changes(unique=True, pages=True) == {"/a": "gone", "/b": "new", "/edited": "gone"}


class Listing(Spider):
    name = "listing"

    async def start(self):
        for path in ("1", "2", "3"):
            yield Request(self.start_url + path)

    def parse(self, response):
        yield from json.loads(response.body)


@pytest_twisted.ensureDeferred
async def test_a_spiders_changes_are_those_of_its_items(serve, again, rows):
    tea = [{"kind": "tea", "name": f"No. {number}", "price": 5} for number in range(20)]
    cup, jug = {"price": 1, "sku": "cup"}, {"price": 2, "sku": "jug"}
    site = serve({"/1": json.dumps(tea), "/2": json.dumps([cup]), "/3": json.dumps([jug])})
    await again(site, Listing)

    dearer, newcomer = tea[3] | {"price": 6}, tea[0] | {"name": "No. 20"}
    site.routes["/1"] = json.dumps([newcomer, *tea[1:3], dearer, *tea[4:19], jug | {"price": 3}])
    site.routes |= {"/2": json.dumps([tea[19]]), "/3": 404}
    await again(site, Listing)
    found = rows(changed=True)
    assert sorted(found[:2], key=len) == [cup | {"change": "gone"}, tea[0] | {"change": "gone"}]
    assert found[2:] == [
        newcomer | {"change": "new"},
        dearer | {"change": "changed"},
        {"price": 3, "sku": "jug", "change": "changed"},
    ]
