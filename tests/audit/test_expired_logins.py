"""An audit whose login has expired says so, however the site turns it away."""

import pytest

from tests.audit.test_served_sites import BAD_DAYS, hub
from tests.support import redirect

LOGGED_IN = {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "secret", "outside": "0"}


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "second"])
@pytest.mark.parametrize("day", ["login", "login in place", "401", "login elsewhere"])
async def test_the_job_error_names_the_login(serve, audit, day, is_first):
    site = serve(hub(3), hosts=2)
    days = BAD_DAYS | {"login elsewhere": {"*": redirect(site.url("/login", site.hosts[1]))}}
    if not is_first:
        await audit(site, **LOGGED_IN)
    site.routes = {"/robots.txt": 404, **days[day]}
    [gap] = (await audit(site, **LOGGED_IN)).gaps
    assert gap.startswith("error: the login has expired")


async def test_a_maintenance_page_is_not_blamed_on_the_login(serve, audit):
    await audit(site := serve(hub(3)), **LOGGED_IN)
    site.routes = {"/robots.txt": 404, **BAD_DAYS["maintenance"]}
    [gap] = (await audit(site, **LOGGED_IN)).gaps
    assert gap.startswith("error: the whole site fails")
