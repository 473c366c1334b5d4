"""The commands that made the jobs of `jobs-format-2.tar.xz`, and the sites that they crawled.

The sites are served as a proxy, so that their URLs have no port. Each job's last command reaches
/slow, and that is where its killed twin was killed.
"""

from zlib import crc32

from tests.stored.old_sites import SITE
from tests.support import Response, hang, page, redirect, status
from tests.support.cli import settings

OTHER_SITE = "http://127.0.0.8"
FOLDER = "<folder>"
"""Stands for the folder in which a job on Redis was made, and which holds its archive."""

_SPIDER = f'''\
import scrapy


class Shelves(scrapy.Spider):
    name = "shelves"
    custom_settings = {{"WARC_ENABLED": True}}

    async def start(self):
        yield {{"url": "none", "shelf": "from start"}}
        yield scrapy.Request("{SITE}/", cb_kwargs={{"shelf": ("top",)}})

    def parse(self, response, shelf):
        self.state["pages"] = self.state.get("pages", 0) + 1
        yield {{"url": response.url, "shelf": "/".join(shelf), "number": self.state["pages"]}}
        below = {{"/home": "/guide", "/guide": "/slow", "/slow": "/last"}}
        if link := below.get(response.url.removeprefix("{SITE}")):
            yield response.follow(link, cb_kwargs={{"shelf": (*shelf, link[1:])}})
        if link == "/slow":
            yield scrapy.FormRequest(
                "{SITE}/search", self.found, formdata={{"q": "é"}}, meta={{"tag": 7}}, priority=-1
            )

    def found(self, response):
        yield {{"url": response.url, "text": response.text, "tag": response.meta["tag"]}}
'''
_LISTED = ["/a", "/old", "/a", "/missing", "/private", "/to-slow", "/last"]
INPUT_FILES = {
    "list.txt": "".join(f"{SITE}{path}\n" for path in _LISTED) + "no url at all\n",
    "cookies.txt": "127.0.0.9\tFALSE\t/\tFALSE\t0\tuser\tann\n",
    "shelves.py": _SPIDER,
}

_SITE = ["crawl", "site", "-a", f"start_url={SITE}/", "--sitemap", "--assets"]
_LIMITED = [*_SITE, "--deny", "/print", "--depth", "4", *settings(URLLENGTH_LIMIT=60)]
_ADD_ON = settings(ADDONS={"crawlerproj.Addon": 100})
_ORDERS = ["--deny", "/print", "--add", f"{SITE}/added", "--delay", "127.0.0.9=0.01"]
RECIPES = {
    "site": [_LIMITED],
    "recrawl": [_LIMITED, [*_LIMITED, *settings(RECRAWL_AFTER=0)]],
    "urls": [["crawl", "urls", "-a", "file=list.txt"]],
    "web": [["crawl", "web", "-a", f"start_url={SITE}/", *settings(ALLOW_PRIVATE_HOSTS=1)]],
    "login": [["crawl", "site", "-a", f"start_url={SITE}/login", "--cookies", "cookies.txt"]],
    "audit": [
        ["audit", f"{SITE}/", "--no-outside"],
        ["steer", *_ORDERS, "--pause", "127.0.0.7"],
        ["audit", f"{SITE}/", "--no-outside"],
    ],
    "addon": [["runspider", "shelves.py", *_ADD_ON]],
}
WITHOUT_RECRAWL = {"recrawl": _LIMITED, "audit": [*_SITE, "-a", "outside=0"]}
"""For the recipes whose last command would check every page again: the same rules, without that."""


def on_job(command: list[str], job: str) -> list[str]:
    """Return a recipe's command with its job, and with what makes its order of requests fixed."""
    if command[0] == "steer":
        return ["steer", job, *command[1:]]
    options = settings(DOWNLOAD_DELAY=0, CONCURRENT_REQUESTS_PER_DOMAIN=1, FRONTIER_LEASE=2)
    store = settings(CONTENT_STORE="warc") if "://" in job else []
    return [*command, "--job", job, *options, *store]


def sites(*, revised: bool, stalls: bool = False):
    """Return the answers of both sites. A job's first command saw them before they were `revised`.

    Pages change and go on both sides of /slow, which never answers if it `stalls`.
    """
    routes = _FIRST_EDITION | (_REVISIONS if revised else {})

    def answer(request):
        path = request.target.removeprefix(SITE)
        cookies = request.headers.get("cookie", "")
        if path == "/slow" and stalls:
            return hang()
        if path == "/search":
            return f"{request.method} {request.body.decode()} {cookies}"
        if (path.startswith("/members") and "user=ann" not in cookies) or (
            path == "/prices" and not cookies
        ):
            return status(403)
        return _with_etag(routes.get(path, status(404)), request)

    return answer


def _with_etag(response, request):
    if response.status != 200:
        return response
    etag = {"ETag": f'"{crc32(response.body.encode())}"'}
    if request.headers.get("if-none-match") == etag["ETag"]:
        return status(304, etag)
    return status(200, dict(response.headers) | etag, response.body)


def _file(content_type, text):
    return status(200, {"Content-Type": content_type}, text)


def _page(name, *links):
    return page(*links, title=name, text=f"All about {name}")


_HOME_LINKS = ["/a", "/copy", "/old", "/missing", "/news", "/offer", "/private", "/print/a"]
_HOME_LINKS += [f"/{'long' * 15}", f"{OTHER_SITE}/", "/guide"]
_EMBEDDED = '<link rel="stylesheet" href="/style.css"><img src="/logo.svg" alt="">'
_SITEMAP = "".join(f"<url><loc>{SITE}{path}</loc></url>" for path in ("/a", "/listed"))
_FIRST_EDITION = {
    "/robots.txt": _file("text/plain", "User-agent: *\nDisallow: /private\n"),
    "/sitemap.xml": _file("application/xml", f"<urlset>{_SITEMAP}</urlset>"),
    "/": redirect("/home", 302, {"Set-Cookie": "pass=1; Path=/"}),
    "/home": Response(_page("Home", *_HOME_LINKS).body.replace("</head>", f"</head>{_EMBEDDED}")),
    "/style.css": _file("text/css", "body { background: url(/paper.svg) }"),
    "/logo.svg": _file("image/svg+xml", "<svg/>"),
    "/paper.svg": _file("image/svg+xml", "<svg><g/></svg>"),
    "/a": _page("Café"),
    "/copy": _page("Café"),
    "/old": redirect("/a", 301),
    "/listed": _page("Listed"),
    "/news": _page("Old news"),
    "/offer": _page("Offer"),
    "/print/a": _page("Print"),
    "/added": _page("Added"),
    "/guide": _page("Guide", "/slow"),
    "/to-slow": redirect("/slow"),
    "/slow": _page("Slow", "/last", "/prices", "/sale"),
    "/prices": _page("Old prices"),
    "/sale": _page("Sale"),
    "/last": _page("Last", "/deep"),
    "/deep": _page("Deep", "/deeper"),
    "/deeper": _page("Deeper"),
    "/login": redirect("/members", 302, {"Set-Cookie": "pass=2; Path=/"}),
    "/members": _page("Members", "/logout", "/members/1"),
    "/members/1": _page("One", "/slow", "/members/2"),
    "/members/2": _page("Two"),
    f"{OTHER_SITE}/": _page("Other", "/more"),
    f"{OTHER_SITE}/more": _page("More"),
}
_REVISIONS = {
    "/news": _page("Fresh news", "/story"),
    "/story": _page("Story"),
    "/offer": status(404),
    "/missing": _page("Found"),
    "/prices": _page("New prices"),
    "/sale": status(410),
}
