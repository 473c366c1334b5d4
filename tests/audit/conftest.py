from contextlib import closing

import pytest

from crawlerproj.frontier.jobs import control_job
from tests.audit.audited import Audited
from tests.commands.conftest import crawlerproj  # noqa: F401
from tests.spiders.conftest import crawl  # noqa: F401
from tests.support.made_job import MadeJob


@pytest.fixture
def examine(tmp_path):
    """`examine(*urls)` audits a job of these URLs, with an archive."""

    def audit(*urls, notes=None, outputs=(), **options):
        job = MadeJob(list(urls), notes=notes or {}).write(tmp_path / "job", tmp_path / "warc")
        return Audited(job, *outputs, **options)

    return audit


@pytest.fixture
def audit(crawl, tmp_path):  # noqa: F811
    """`await audit(site)` does what the command does. A test's calls share one job."""

    async def run(site, outputs=(), **options):
        arguments = dict.fromkeys(("sitemap", "assets", "outside", "_audits"), "1")
        if hasattr(site, "url"):
            arguments["start_url"], root = site.url(), site.url("")
        else:
            arguments["_folder"], root = str(site), "http://folder.invalid"
        settings = {"RECRAWL_AFTER": 0, "OUTAGE_PATIENCE": 0.1, "RETRY_TIMES": 0, "PROCESSES": 1}
        await crawl("site", **arguments | settings | options)
        job = str(tmp_path / "job")
        found = Audited(job, *outputs, root=options.get("base", root).removesuffix("/"))
        if not found.survey.counts["waiting"]:
            with closing(control_job(job)) as control:
                control.set_values(found.to_store)
        return found

    return run
