"""The site that the stored jobs of `jobs-format-1.tar.gz` crawled, and their commands.

It is served as a proxy, so that its URLs have no port and stay the same from run to run.
"""

from tests.support import hang, page, redirect, status

SITE = "http://127.0.0.9"
COOKIE = "pass=1; Path=/"
LIST = [f"{SITE}{path}" for path in ("/a", "/old", "/a", "/missing", "/to-slow", "/last")]
LIST.append("no url at all")
ARGUMENTS = {
    "site": ["crawl", "site", "-a", f"start_url={SITE}/", "-a", "sitemap=1"],
    "urls": ["crawl", "urls", "-a", "file=list.txt"],
}


def old_site(*, stalls: bool):
    """If it `stalls`, /slow never answers."""
    listed = "".join(f"<url><loc>{SITE}{path}</loc></url>" for path in ("/a", "/listed"))
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>'
    routes = {
        "/": redirect("/home", 302, {"Set-Cookie": COOKIE}),
        "/sitemap.xml": status(200, {"Content-Type": "application/xml"}, sitemap),
        "/a": page(title="Café", text="some words"),
        "/listed": page(),
        "/old": redirect("/a", 301),
        "/to-slow": redirect("/slow"),
        "/slow": hang() if stalls else page(title="Slow"),
        "/last": page(),
    }

    def answer(request):
        path = request.target.removeprefix(SITE)
        if path == "/home":
            return page("/a", "/old", "/missing", "http://127.0.0.8/", "/to-slow", "/members")
        if path == "/members":
            return page("/slow", "/members/2")
        if path == "/members/2":
            return page() if "pass=1" in request.headers.get("cookie", "") else status(403)
        return routes.get(path, status(404))

    return answer
