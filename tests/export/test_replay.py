"""A crawled site, replayed by a real pywb, and by wabac.js, which is ReplayWeb.page's reader."""

import base64
import gzip
import json
import shutil
import socket
import subprocess
import urllib.request
import zlib
from contextlib import closing

import brotli
import pytest

from tests.archive.samples import zstd
from tests.audit.browser import Browser
from tests.export.exporting import TOOLS, tool
from tests.support import Response, Site, free_ports, need, wait_until
from tests.support.cli import scrapy

CODINGS = {
    "br": brotli.compress,
    "zstd": zstd.compress,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
}
SESSION = "0123456789abcdefghijklmn"
ODD_PATHS = [
    "/cf?CFID=1&CFTOKEN=2&a=3",
    f"/asp?ASPSESSIONIDABCDEFGH={'A' * 24}&a=3",
    f"/(S({SESSION}))/page.aspx",
    "/a/b%2F../c",
]
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
PAGE = """<!doctype html><title>Home</title><link rel=icon href=/icon.svg>
    <link rel=stylesheet href=/main.css><h1>Before</h1><img src=/picture.svg>
    <img srcset="/wide.svg 2x"><iframe src=/frame></iframe><p style="background: url(/inline.svg)">A
    <img src=/photo.png><script src=/main.js></script>"""


def sent(body, content_type="text/html", coding="br"):
    headers = {"Content-Type": content_type, "Content-Encoding": coding}
    return Response(CODINGS[coding](body.encode()), headers=headers)


ASSETS = {
    "/main.css": sent('@import "/colour.css"; body { background: url(/wall.svg) }', "text/css"),
    "/colour.css": sent("h1 { color: rgb(1, 2, 3) }", "text/css", "zstd"),
    "/main.js": sent(
        "document.querySelector('h1').textContent = 'After'", "text/javascript", "gzip"
    ),
    "/photo.png": Response(
        gzip.compress(PNG), headers={"Content-Type": "image/png", "Content-Encoding": "gzip"}
    ),
    "/frame": sent("<img src=/framed.svg>"),
    **{
        f"/{name}.svg": sent(PICTURE, "image/svg+xml")
        for name in ("icon", "picture", "wall", "wide", "inline", "framed")
    },
}
PAGES = {
    **{f"/{coding}": sent(f"<p>In {coding}", coding=coding) for coding in CODINGS},
    "/copy": sent("<p>In br"),
    **{path: sent(f"<p>At {path}") for path in ODD_PATHS},
}
WORDS = {
    **{f"/{coding}": f"In {coding}" for coding in CODINGS},
    "/copy": "In br",
    **{path: f"At {path}" for path in ODD_PATHS},
}
LOAD_INTO_WABAC = """(async () => {
    const workers = navigator.serviceWorker;
    await workers.register("sw.js");
    if (!workers.controller) await new Promise((done) => (workers.oncontrollerchange = done));
    const file = { sourceUrl: new URL("site.wacz", location).href };
    workers.controller.postMessage({ msg_type: "addColl", name: "site", file });
    return new Promise((done) => (workers.onmessage = ({ data }) => {
        if (data.error || data.msg_type == "collAdded") done(data.error ?? null);
    }));
})()"""
HOME = sent(PAGE + "".join(f'<a href="{path}"></a>' for path in PAGES))


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """The folder that has the job and site.wacz, and the site, whose server has stopped."""
    home = tmp_path_factory.mktemp("replay")
    with closing(Site({"/": HOME} | PAGES | ASSETS)) as site:
        options = ["--assets", "--job", "job", "--delay", "0", "-O", "site.wacz"]
        assert scrapy("crawl", site.url("/"), *options, cwd=home).returncode == 0
    return home, site


@pytest.fixture(scope="module")
def replay(crawled):
    """A function from a collection and a path to the URL at which pywb replays it."""
    manager, wayback = tool("pywb", "wb-manager"), tool("pywb", "wayback")
    home, site = crawled
    for collection, source in [
        ("ours", ["--unpack-wacz", "site.wacz"]),
        ("reindexed", (home / "job" / "warc").glob("*.warc.gz")),
    ]:
        for folder in ("archive", "indexes"):
            (home / "collections" / collection / folder).mkdir(parents=True)
        subprocess.run([manager, "add", collection, *source], cwd=home, check=True)

    [port] = free_ports(1)
    (home / "config.yaml").write_text("framed_replay: false\n")
    server = subprocess.Popen([wayback, "-b", "127.0.0.1", "-p", str(port)], cwd=home)
    try:
        wait_until(lambda: is_listening(port), timeout=60)
        yield lambda collection, path: f"http://127.0.0.1:{port}/{collection}/{site.url(path)}"
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("collection", ["ours", "reindexed"])
def test_every_page_is_found_and_readable(replay, collection):
    for path, words in WORDS.items():
        with urllib.request.urlopen(replay(collection, path)) as response:
            assert f"<p>{words}".encode() in response.read()


def test_a_browser_shows_the_page_as_it_was_and_every_request_is_answered(replay, tmp_path):
    with closing(Browser(tmp_path)) as browser:
        browser.call("Page.navigate", url=replay("ours", "/"))
        assert_shows_home(browser, "document")
        answers = [event["response"] for event in browser.events_of("Network.responseReceived")]
        assert browser.events_of("Network.loadingFailed") == []
    assert {answer["status"] for answer in answers} == {200}
    fetched = {"/" + answer["url"].rpartition("/")[2] for answer in answers}
    assert fetched >= ASSETS.keys() - {"/icon.svg"}  # A headless browser shows no icon.


def test_replaywebpage_lists_and_shows_the_pages(crawled, nginx, tmp_path):
    home, site = crawled
    shutil.copy(need(TOOLS / "wabac" / "dist" / "sw.js"), home)
    (home / "index.html").write_text("<title>Viewer</title>")
    viewer = nginx(home).url
    with closing(Browser(tmp_path)) as browser:
        browser.call("Page.navigate", url=viewer)
        wait_until(lambda: browser.run("document.title") == "Viewer")
        assert browser.run(LOAD_INTO_WABAC) is None

        def fetch(path):
            return browser.run(f"fetch({json.dumps(viewer + path)}).then((got) => got.text())")

        titles = {
            page["url"]: page["title"] for page in json.loads(fetch("w/api/c/site/pages"))["pages"]
        }
        assert titles[site.url("/")] == "Home"
        # Its pages work only in a frame.
        frame = f"<iframe src='w/site/mp_/{site.url('/')}'></iframe>"
        browser.run(f"document.body.innerHTML = {json.dumps(frame)}")
        assert_shows_home(browser, "frames[0].document")
        for path, words in WORDS.items():
            assert f"<p>{words}" in fetch(f"w/site/mp_/{site.url(path)}"), path


def assert_shows_home(browser, page):
    wait_until(lambda: browser.run(f"{page}.title + {page}.readyState") == "Homecomplete")
    heading = f"{page}.querySelector('h1')"
    assert browser.run(f"{heading}.textContent") == "After"
    assert browser.run(f"getComputedStyle({heading}).color") == "rgb(1, 2, 3)"
    assert browser.run(f"[...{page}.images].every((image) => image.naturalWidth)")
