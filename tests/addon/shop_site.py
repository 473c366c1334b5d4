"""The site that the project's spiders crawl."""

import gzip
import json
from itertools import cycle
from urllib.parse import parse_qs

from tests.support import Response, redirect, reset, status

LISTS, PRODUCTS_A_LIST, ACCOUNT_PAGES = 5, 3, 6
SHELVES, OFFERS_A_SHELF = 4, 30


def shop_routes():
    flaky = cycle([503, "<h1>At last</h1>"])
    return {
        "/robots.txt": lambda request: (
            f"User-agent: *\nDisallow: /private\nSitemap: {_origin(request)}/index.xml"
        ),
        "/index.xml": lambda request: _sitemap(request, "sitemapindex", "sitemap", ["/map.xml"]),
        "/map.xml": lambda request: _sitemap(
            request, "urlset", "url", ["/list/1", "/product/1", "/product/2"]
        ),
        "/missing": 404,
        "/broken": 500,
        "/reset": reset(),
        "/flaky": lambda request: next(flaky),
        "/moved": redirect("/moved-again", 301),
        "/moved-again": redirect("/product/1"),
        "/refresh": '<meta http-equiv="refresh" content="0; url=/product/2">',
        "/away": lambda request: redirect(_origin(request).replace("127.0.0.1", "127.0.0.2")),
        "/zipped": Response(gzip.compress(b"<h1>Zip</h1>"), headers={"Content-Encoding": "gzip"}),
        "/cookie-wall": _cookie_wall,
        "/echo": _echo,
        "/login": _login,
        "*": _numbered,
    }


def _origin(request):
    return f"http://{request.headers['host']}"


def _sitemap(request, root, entry, paths):
    entries = "".join(f"<{entry}><loc>{_origin(request)}{path}</loc></{entry}>" for path in paths)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def _cookie_wall(request):
    if "wall=passed" in request.headers.get("cookie", ""):
        return redirect("/product/3")
    return redirect("/cookie-wall", headers={"Set-Cookie": "wall=passed"})


def _echo(request):
    headers = {name: request.headers.get(name) for name in ("content-type", "cookie", "x-mine")}
    sent = {"method": request.method, "target": request.target, "body": request.body.hex()}
    return Response(json.dumps(sent | headers), headers={"Content-Type": "application/json"})


def _login(request):
    if request.method == "GET":
        return status(200, {"Set-Cookie": "token=t0k"}, '<form><input name="token" value="t0k">')
    form = parse_qs(request.body.decode())
    if f"token={form['token'][0]}" not in request.headers.get("cookie", ""):
        return 403
    [user] = form["user"]
    return redirect(f"/account/1?{user}", headers={"Set-Cookie": f"user={user}; Path=/"})


def _for_members(kind, n):
    if kind == "offer":
        return f"<h1>Offer {n}</h1><b>{n}.50</b>"
    offers = range(n * OFFERS_A_SHELF, (n + 1) * OFFERS_A_SHELF)
    links = [f'<a class="offer" href="/offer/{offer}">{offer}</a>' for offer in offers]
    return "".join(links) + f'<a class="next" href="/shelf/{n + 1}">Next</a>' * (n + 1 < SHELVES)


def _numbered(request):
    kind, _, name = request.path[1:].partition("/")
    n = int(name) if name.isdigit() else 0
    if kind == "loop":
        return redirect(f"/loop/{n + 1}")
    if kind == "account":
        user = request.target.partition("?")[2]
        if f"user={user}" not in request.headers.get("cookie", ""):
            return "<h1>Logged out</h1>"
        return f'<h1>Page {n} of {user}</h1><a href="{min(n + 1, ACCOUNT_PAGES)}?{user}">Next</a>'
    if kind in ("shelf", "offer"):
        return _for_members(kind, n) if "user=" in request.headers.get("cookie", "") else 403
    if kind != "list":
        return f"<h1>{kind.title()} {name}</h1>"
    if request.headers.get("if-none-match"):
        return 304
    links = [f'<a class="product" href="/product/{n}{i}">{i}</a>' for i in range(PRODUCTS_A_LIST)]
    links += [f'<a class="next" href="/list/{n + 1}">Next</a>'] * (n < LISTS)
    return Response(f"<h1>List {n}</h1>{''.join(links)}", headers={"ETag": '"1"'})
