"""robots.txt and sitemaps. Each case has a host of its own, and one run serves a table."""

import gzip
from contextlib import closing
from itertools import pairwise

import pytest

from tests.support import Response, Site, page, redirect, reset, sequence, status

RULES = "User-agent: *\nDisallow: /page\n"
DISALLOWED = "Disallowed by robots.txt"


def redirects(count: int) -> dict:
    paths = ["/robots.txt", *(f"/moved{n}.txt" for n in range(count))]
    return {path: redirect(onward) for path, onward in pairwise(paths)} | {paths[-1]: RULES}


def cases() -> dict:
    """robots.txt or routes, how the error of /page starts, and the fetches of robots.txt."""
    return {
        "rules": (RULES, DISALLOWED, 1),
        "a BOM": (f"\ufeff{RULES}", DISALLOWED, 1),
        "our own group": (f"{RULES}\nUser-agent: crawlerproj\nAllow: /\n", None, 1),
        "an HTML page": (page(text="Welcome"), None, 1),
        "a 404 with rules": (status(404, body=RULES), None, 1),
        "a 403": (403, None, 1),
        "a 429 with Retry-After": (status(429, {"Retry-After": "0"}), None, 2),
        "a 503": (503, "HTTP 503: Service Unavailable (after 1 retries) (robots.txt)", 2),
        "a 503 once": (sequence(503, RULES), DISALLOWED, 2),
        "a reset": (reset(), "ConnectionError: ", 2),
        "a huge Crawl-delay": ("User-agent: *\nCrawl-delay: 1e9", f"{DISALLOWED}: Crawl-delay", 1),
        "five redirects": (redirects(5), DISALLOWED, 1),
        "six redirects": (redirects(6), None, 1),
        "no Location": (302, None, 1),
        "a rule at 500 KiB": (f"# {'x' * 1022}\n" * 500 + RULES, DISALLOWED, 1),
        "a rule past the limit": (f"# {'x' * 1022}\n" * 1100 + RULES, None, 1),
    }


@pytest.fixture(scope="module")
def visit(engine):
    table = cases()

    def answer(request):
        routes = by_host[request.host][0]
        routes = routes if isinstance(routes, dict) else {"/robots.txt": routes}
        return routes.get(request.path, redirect("/page") if request.path == "/hop" else page())

    with closing(Site(answer, hosts=len(table))) as site:
        by_host = dict(zip(site.hosts, table.values(), strict=True))
        urls = [site.url(path, host) for host in site.hosts for path in ("/page", "/hop")]
        return site, engine.run(urls, retries=1).errors()


@pytest.mark.parametrize("case", cases())
def test_robots(visit, case):
    site, errors = visit
    host = site.hosts[list(cases()).index(case)]
    _, expected, fetches = cases()[case]
    for path in "/page", "/hop":
        error = errors[site.url(path, host)]
        assert error is None if expected is None else error.startswith(expected)
    assert site.log.hits(host)["/robots.txt"] == fetches
    assert site.log.hits(host)["/page"] == (0 if expected else 2)


def urlset(*urls: str, root: str = "urlset", entry: str = "url") -> str:
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root}>{entries}</{root}>'


def test_sitemaps(engine, serve):
    site = serve(hosts=3)
    url, (_, bare, other) = site.url, site.hosts
    listed = ("/index.xml", "/empty.xml", "/plain.txt", "/gone.xml")
    nested = (url("/index.xml"), url("/sitemap.xml.gz"))
    twice = gzip.compress(gzip.compress(urlset(url("/zipped"), url("/secret")).encode()))
    routes = {
        "/robots.txt": "User-agent: *\nDisallow: /secret\n"
        + "".join(f"Sitemap: {url(path)}\n" for path in listed),
        "/index.xml": urlset(*nested, root="sitemapindex", entry="sitemap"),
        "/sitemap.xml.gz": Response(
            twice, headers={"Content-Type": "application/gzip", "Content-Encoding": "gzip"}
        ),
        "/empty.xml": "",
        "/plain.txt": f"{url('/plain')}\n{url('/zipped')}\n",
        "/gone.xml": 404,
        "/sitemap.xml": "\n" + urlset(url("/given"), url("/usual"), url("/elsewhere", other)),
    }
    site.routes["*"] = lambda request: (
        routes.get(request.path, page())
        if request.host != bare
        else {"/": page()}.get(request.path)
    )
    outcome = engine.run([url("/given"), url("/", bare)], sitemap=True)

    read = [url("/", bare), *map(url, ["/given", "/usual", "/zipped", "/plain"])]
    assert outcome.errors() == dict.fromkeys(read) | {url("/secret"): DISALLOWED}
    assert len(outcome.rows) == 6
    assert set(site.log.hits(site.hosts[0]).values()) == {1}
    assert site.log.on(other) == []
