"""`render=1`, in a real Chromium. Each test asks many things of one crawl, as a crawl is slow."""

import gzip
import json
import socket
from contextlib import suppress

import pytest
from pytest_twisted import ensureDeferred
from warcio import ArchiveIterator

from crawlerproj.archive import open_archive
from crawlerproj.export.job import Selection, export
from tests.support import drip, hang, need, page, redirect, sequence, slow, status

psutil = pytest.importorskip("psutil")
pytest.importorskip("playwright")

PROSE = "Open on Sundays, and on most other days."
JS = {"Content-Type": "text/javascript"}


@pytest.fixture(autouse=True)
def chromium():
    need("chromium")


def showing(url, before=""):
    """A page that shows what it fetches."""
    return f"""{before}<p id=v>Loading...</p>
    <script>fetch("{url}").then(r => r.text()).then(text => v.textContent = text)</script>"""


def texts(tmp_path):
    with open_archive(tmp_path / "job") as archive:
        return {"/" + each.url.split("/", 3)[3]: each.text() or "" for each in archive}


def records(tmp_path):
    """Yield the type, the target and the body of each record, as another library reads them."""
    for path in sorted((tmp_path / "job" / "warc").glob("*.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                if url := record.rec_headers["WARC-Target-URI"]:
                    yield (
                        record.rec_type,
                        "/" + url.split("/", 3)[3],
                        record.content_stream().read(),
                    )


LATIN = f"<meta charset=latin1><body onload=\"document.body.append('café. {PROSE}')\">"
FINISHED_PAGES = {
    "/latin": status(200, {"Content-Type": "text/html"}, LATIN.encode("latin-1")),
    "/shadow": f"""<div id=h><b slot=s>Slotted</b><i>Unseen</i></div><script>
        h.attachShadow({{mode: 'closed'}}).innerHTML =
            '<p>{PROSE}</p><slot name=s></slot><a href=next>Next</a>'</script>""",
    "/srcdoc": f'<iframe srcdoc="<p>{PROSE}</p>"></iframe>',
    "/tall": f"""<div style="height:3000px"></div><p id=end></p><div style="height:3000px"></div>
        <script>new IntersectionObserver(e => {{
            if (e[0].isIntersecting) end.textContent = '{PROSE}'}}).observe(end)</script>""",
    "/endless": f"""<body><script>(onscroll = () => document.body.insertAdjacentHTML(
        'beforeend', '<p style="height:2000px">{PROSE}</p>'))()</script>""",
    "/timer": """<p id=v>Loading...</p><script>
        setTimeout(async () => v.innerText = await (await fetch('data')).text(), 1500)</script>""",
    "/blank": f"{PROSE}<script>alert(1); history.back(); location = 'about:blank'</script>",
    "/sandboxed": status(200, {"Content-Security-Policy": "sandbox"}, f"{PROSE}<script></script>"),
    "/slow": showing("/slow-data"),
    "/flaky": showing("/flaky-data"),
    "/polls": showing(
        "/data", "<script>setInterval(() => fetch('/poll?' + Date.now()), 99)</script>"
    ),
    "/stream": """<p id=v></p>
        <script>new EventSource('/events').onmessage = e => v.append(e.data)</script>""",
    "/module": "<p id=v></p><script type=module src=/lib></script>",
    "/posts": f"""<p id=v></p><script>fetch('/echo', {{method: 'POST', body: '{PROSE}'}})
        .then(r => r.text()).then(text => v.append(text))</script>""",
}


@ensureDeferred
async def test_the_stored_page_is_the_finished_page(crawl, serve, tmp_path):
    views = (
        "{'#/a': 'Page A <a href=\"#/b\">B</a>', '#/b': 'Page B <a id=x href=\"#/b?id=x\">x</a>'}"
    )
    events = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {PROSE}\n\n"
    site = serve(
        {
            "/": page(*FINISHED_PAGES, "/app", "/leaves"),
            **FINISHED_PAGES,
            "/app": f"""<a href="#/a">A</a><a href="#top">Top</a><a href="#/">Home</a><p id=v></p>
                <script>v.innerHTML = {views}[location.hash] ?? 'Start'</script>""",
            "/leaves": "<title>Leaves</title><script>location = '/end'</script>",
            "/next": page(),
            "/end": page(),
            "/data": PROSE,
            "/slow-data": slow(3.5, PROSE),
            "/flaky-data": sequence(500, PROSE),
            "/poll": status(200, {"Cache-Control": "no-store"}),
            "/events": hang(events.encode()),
            "/lib": redirect("/v2/lib.js"),
            "/v2/lib.js": status(200, JS, "import {text} from './text.js'; v.append(text)"),
            "/v2/text.js": status(
                200,
                JS | {"Content-Encoding": "gzip"},
                gzip.compress(f"export const text = '{PROSE}'".encode()),
            ),
            "/echo": lambda request: request.body,
        }
    )
    ran = await crawl("site", start_url=site.url(), render=1, CLOSESPIDER_TIMEOUT=300)
    text = texts(tmp_path)
    assert [target for target in FINISHED_PAGES if PROSE not in text[target]] == []
    others = ["/", "/app", "/app#/a", "/app#/b", "/end", "/leaves", "/next"]
    assert ran.targets == sorted([*FINISHED_PAGES, *others])
    assert [row["error"] for row in ran.rows if row["error"]] == []
    assert "café" in text["/latin"]
    assert "Slotted" in text["/shadow"] and "Unseen" not in text["/shadow"]
    assert "Page A" in text["/app#/a"] and "Page B" in text["/app#/b"]
    export(str(tmp_path / "job"), f"{tmp_path}/md/", Selection())
    assert "[B](b.md)" in (tmp_path / "md" / "app" / "a.md").read_text()
    assert ran.row("/leaves")["title"] == "Leaves"


@ensureDeferred
async def test_a_lists_routes_are_pages_of_their_own(crawl, serve):
    site = serve({"/": f"{PROSE}<script>document.title = 'At' + location.hash</script>"})
    ran = await crawl("urls", urls=[site.url(f"/{end}") for end in ("#/a", "#!b", "#c")], render=1)
    assert [ran.row(f"/{end}")["title"] for end in ("#/a", "#!b", "#c")] == ["At#/a", "At#!b", "At"]


@ensureDeferred
async def test_the_browsers_requests_keep_every_rule(crawl, serve, tmp_path):
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    site = serve(hosts=2)
    private, twin = site.url("/private", site.hosts[1]), site.url("/frame", "localhost")
    refused = ["/secret", "/to-secret", private, "/logout", "/big", "/denied"]
    tries = f"""for (const url of {refused})
        fetch(url).then(r => r.text()).then(() => fetch('/got' + url), () => {{}});
        fetch('/item', {{method: 'DELETE'}}).catch(() => {{}});
        new WebSocket('ws://127.0.0.1:{site.port}/socket');"""
    start = f"""<p id=v></p><img src=/picture.png><iframe sandbox=allow-scripts src=/frame></iframe>
    <iframe src={twin}></iframe><script>{tries}
    new Worker('/worker.js'); new SharedWorker('/shared.js'); open('/secret');
    navigator.sendBeacon('/beacon');
    const peer = new RTCPeerConnection({{iceServers: [{{urls: [
        'stun:127.0.0.1:{udp.getsockname()[1]}', 'turn:127.0.0.1:{site.port}?transport=tcp'
    ], username: 'u', credential: 'p'}}]}});
    peer.createDataChannel(''); peer.setLocalDescription();
    document.cookie = 'mine=1';
    for (let n = 0; n < 10; n++) fetch('/ahead', {{method: 'POST'}});  // /data outwaits its timer.
    const impatience = new AbortController(); setTimeout(() => impatience.abort(), 2400);
    fetch('/data', {{signal: impatience.signal}}).then(r => r.text())
        .then(text => v.innerHTML = text + ' ' + document.cookie + '<a href=/next></a>')</script>"""
    cookies = ["open=1", "hidden=1; HttpOnly", "elsewhere=1; Path=/other"]
    site.routes = {
        "/robots.txt": "User-agent: *\nDisallow: /secret",
        "/": redirect("/start", headers={"Set-Cookie": "earlier=1; HttpOnly"}),
        "/start": status(200, [("Set-Cookie", each) for each in cookies], start),
        "/frame": "<script>fetch('/secret'); fetch('/from-frame')</script>",
        "/worker.js": status(200, JS, "fetch('/secret'); fetch('/from-worker')"),
        "/shared.js": status(200, JS, "fetch('/secret')"),
        "/to-secret": redirect("/secret"),
        "/big": "x" * 20_000,
        "/data": PROSE,
        "*": page(),
    }
    login = {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "secret", "DOWNLOAD_MAXSIZE": 10_000}
    pace = {"DOWNLOAD_DELAY": 0.25, "DOWNLOAD_TIMEOUT": 8}
    await crawl("site", start_url=site.url(), render=1, deny="denied", **login, **pace)

    expected = "/ /big /data /frame /from-frame /from-worker /next /start /to-secret /worker.js"
    assert set(site.log.targets(robots=False)) - {"/shared.js"} == {"/ahead", *expected.split()}
    assert min(site.log.gaps()) > 0.24
    assert all("authorization" in request.headers for request in site.log)
    assert site.connections == len({request.connection for request in site.log})
    with udp, pytest.raises(BlockingIOError):
        udp.recv(1, socket.MSG_DONTWAIT)
    assert texts(tmp_path)["/start"].strip() == f"{PROSE} open=1; mine=1"
    for target in ("/data", "/next"):
        sent = site.log.to(target)[0].headers["cookie"].split("; ")
        assert sorted(sent) == ["earlier=1", "hidden=1", "mine=1", "open=1"]


@ensureDeferred
async def test_files_are_fetched_once_a_round_and_archived_as_sent(crawl, serve, tmp_path):
    shell = "<img src=/logo.png><p id=v></p><script src=/app.js></script>"
    app = """Promise.all(['/menu', '/price'].map(url => fetch(url).then(r => r.text())))
        .then(parts => v.append(parts.join(' ')))"""

    def unless_known(body):
        return lambda r: 304 if "if-none-match" in r.headers else status(200, {"ETag": '"1"'}, body)

    site = serve(
        {
            "/": unless_known("<a href=/a></a><a href=/b></a><a href=/c></a>"),
            "/app.js": status(200, JS | {"Cache-Control": "max-age=0"}, app),
            "/logo.png": status(200, {"Content-Type": "image/png"}, b"png"),
            "/menu": status(200, {"Content-Type": "text/plain"}, PROSE),
            "/price": status(200, {"Cache-Control": "no-cache"}, "cheap"),
            "*": unless_known(shell),
        }
    )
    given = {"start_url": site.url(), "render": 1, "assets": 1}
    await crawl("site", CLOSESPIDER_PAGECOUNT=2, **given)
    await crawl("site", **given)
    once = dict.fromkeys(["/", "/a", "/b", "/c", "/app.js", "/logo.png", "/menu"], 1)
    assert site.log.hits() == once | {"/price": 3, "/robots.txt": 2}
    stored = list(records(tmp_path))
    sent = {body for kind, _, body in stored if kind == "response"}
    assert {shell.encode(), app.encode(), PROSE.encode(), b"cheap", b"png"} <= sent
    rendered = {url: body for kind, url, body in stored if kind == "conversion"}
    assert sorted(rendered) == ["/a", "/b", "/c"]
    assert rendered["/a"].startswith(b"<!DOCTYPE html>") and b"cheap" in rendered["/a"]

    site.log.clear()
    site.routes["/price"] = status(200, {"Cache-Control": "no-store"}, "dear")
    await crawl("site", RECRAWL_AFTER=0, **given)
    # The round ends on changed pages, so the start page is asked whether the site still works.
    assert site.log.hits() == once | {"/": 2, "/price": 3, "/robots.txt": 1}
    assert "if-none-match" in site.log.to("/a")[0].headers
    assert {texts(tmp_path)[each].strip() for each in rendered} == {f"{PROSE} dear"}

    site.log.clear()
    ran = await crawl("site", OFFLINE=1, **given)
    assert (site.log, ran.row("/a")["word_count"]) == ([], 9)
    export(str(tmp_path / "job"), str(index := tmp_path / "index.cdxj"), Selection())
    indexed = [json.loads(line.split(" ", 2)[2]) for line in index.read_text().splitlines()]
    assert {each["url"] for each in indexed} == set(map(site.url, [*once, "/price"]))


@ensureDeferred
async def test_a_page_that_never_finishes_is_an_error_of_its_own(crawl, serve):
    site = serve(
        {
            "/waits": showing("/never"),
            "/listens": showing("/never?2", PROSE),
            "/broken": showing("/down").replace("r.text()", "r.json()"),
            "/spins": f"{PROSE}<script>for (;;);</script>",
            "/never": drip(),
            "/down": 500,
        }
    )
    urls = [site.url(each) for each in ("/waits", "/listens", "/broken", "/spins")]
    ran = await crawl("urls", urls=urls, render=1, DOWNLOAD_TIMEOUT=2, RETRY_TIMES=1)
    assert ran.row("/waits")["error"].startswith("Timeout after 2s")
    assert ran.row("/spins")["error"] == "Timeout after 2s"
    assert site.log.hits()["/waits"] == 2
    assert ran.row("/listens")["error"] is None
    assert ran.row("/broken")["error"] == f"HTTP 500: Internal Server Error ({site.url('/down')})"


def browser_processes():
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "chrom" in process.name() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@ensureDeferred
async def test_a_fault_of_the_browser_is_not_the_pages(crawl, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("crawlerproj.render.browser.MOST_MEMORY_MB", 250)

    def after_killing(word):
        def answer(request):
            for process in browser_processes():
                with suppress(psutil.Error):
                    if word in " ".join(process.cmdline()):
                        process.kill()
            return 403

        return answer

    late = f"setTimeout(() => v.innerHTML = '<b>{PROSE}</b><a href=/eats></a>', 2600)"
    eats = "for (const all = [];;) all.push(new Uint8Array(1e7).fill(1))"
    site = serve(
        {
            "/": f"<p id=v></p><script>fetch('/data').then(() => {late})</script>",
            "/data": sequence(after_killing("--type=renderer"), after_killing("--headless"), "ok"),
            "/eats": f"<script>{eats}</script>",
        }
    )
    ran = await crawl("site", start_url=site.url(), render=1, wait_for="p b")
    assert PROSE in texts(tmp_path)["/"]
    assert site.log.hits()["/data"] == 3
    assert ran.row("/eats")["error"].startswith("ParseError: in the browser: the tab crashes")
    assert browser_processes() == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": "/no"}}, "playwright install chromium"),
        ({"wait_for": "p["}, "wait_for=p[ is no CSS selector"),
    ],
)
@ensureDeferred
async def test_what_stops_the_browser_leaves_the_page_queued(crawl, serve, options, advice):
    site = serve({"/": showing("/data")})
    ran = await crawl("urls", urls=site.url(), render=1, **options)
    assert advice in ran.error
    assert "\n" not in ran.error
    assert ran.waiting == [site.url()]
