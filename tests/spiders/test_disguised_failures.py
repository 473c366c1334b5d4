"""Bad days that look like news: a 404 for everything, or a notice on a round's last requests."""

from itertools import count

import pytest
from pytest_twisted import ensureDeferred

from tests.spiders.test_rounds import AGAIN, PATHS, edition, maintenance
from tests.support import page, redirect

FEW = PATHS[:11]


@pytest.fixture
def site(serve):
    return serve({"/robots.txt": "", "/": page(*FEW, title="Home"), "*": edition("first")})


def titles(ran):
    return sorted(row["title"] for row in ran.rows if row["status"] == 200)


@pytest.mark.parametrize(("code", "start"), [(404, "/"), (410, "/old")])
@ensureDeferred
async def test_a_broken_deployment_fails_the_round(crawl, site, code, start):
    site.routes["/old"] = redirect("/", 301)
    first, routes = await crawl("site", start_url=site.url(start)), site.routes
    site.routes = {"/old": routes["/old"], "*": code}
    for _ in range(2):
        ran = await crawl("site", start_url=site.url(start), **AGAIN)
        assert f"the whole site fails: HTTP {code}" in ran.error
        assert titles(ran) == titles(first)
    site.routes = routes
    assert (await crawl("site", start_url=site.url(start), **AGAIN)).error is None


@pytest.mark.parametrize("has_moved", [False, True])
@ensureDeferred
async def test_a_site_may_drop_every_page_that_it_had(crawl, site, has_moved):
    await crawl("site", start_url=site.url())
    home = page(title="New")
    site.routes = {"/": redirect("/v2/", 301), "/v2/": home} if has_moved else {"/": home}
    ran = await crawl("site", start_url=site.url(), **AGAIN)
    assert (ran.error, ran.waiting, titles(ran)) == (None, [], ["New"])


@pytest.mark.parametrize(
    ("bad", "last"), [(page(title="Back soon"), 1), (maintenance, 1), (maintenance, 3), (404, 1)]
)
@ensureDeferred
async def test_a_bad_day_may_begin_on_a_rounds_last_requests(crawl, site, bad, last):
    run = {"start_url": site.url(), "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    first, routes, asked = await crawl("site", **run), site.routes, count(1)

    def answer(request):
        is_late = next(asked) > len(first.rows) - last
        return bad if is_late else routes.get(request.path, routes["*"])

    site.routes = {"/robots.txt": "", "*": answer}
    for _ in range(2):
        ran = await crawl("site", **run, **AGAIN)
        assert "the whole site fails" in ran.error
        assert (titles(ran), len(ran.waiting)) == (titles(first), last)
