"""The parts of a run that several components use. Each is built once for a crawler.

A component asks for the ones that it needs in `from_crawler`, and for nothing else.
"""

import asyncio
import atexit
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar

from scrapy.crawler import Crawler

from crawlerproj.core.helpers.pool import HelperPool
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.ending import Ending
from crawlerproj.frontier.jobs import new_frontier
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.http.access import Access
from crawlerproj.http.client import HttpClient
from crawlerproj.job.committer import Committer
from crawlerproj.job.descriptors import connections_that_fit
from crawlerproj.job.location import choose_job
from crawlerproj.job.plan import JobPlan
from crawlerproj.job.tally import Tally
from crawlerproj.options import Options
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.outages import Outages
from crawlerproj.politeness.resolver_outages import ResolverOutages

_Part = TypeVar("_Part")


def per_crawler(build: Callable[[Crawler], _Part]) -> Callable[[Crawler], _Part]:
    @wraps(build)
    def part_of(crawler: Crawler) -> _Part:
        # On the crawler itself, so that they are freed with it.
        parts: dict[object, Any] = vars(crawler).setdefault("crawlerproj_parts", {})
        if build not in parts:
            parts[build] = build(crawler)
        return parts[build]  # type: ignore[no-any-return]

    return part_of


@per_crawler
def options_of(crawler: Crawler) -> Options:
    options = Options.read(crawler.settings)
    connections = connections_that_fit(options.politeness.max_downloads)
    return replace(options, politeness=replace(options.politeness, max_downloads=connections))


@per_crawler
def plan_of(crawler: Crawler) -> JobPlan:
    """Not for `from_crawler`: `scrapy shell` builds components before it has a spider."""
    assert crawler.spider is not None
    return getattr(crawler.spider, "job_plan", None) or JobPlan(crawler.spider.name)


@per_crawler
def is_trial(crawler: Crawler) -> bool:
    """Whether `shell`, `fetch` or `parse` is trying out a page, which should leave no job."""
    return crawler.spider is None or crawler.spidercls.start.__module__.startswith(
        "scrapy.commands"
    )


@per_crawler
def job_of(crawler: Crawler) -> str:
    """The job's folder or redis:// URL."""
    if is_trial(crawler):
        folder = tempfile.mkdtemp(prefix="crawlerproj-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return folder
    settings = crawler.settings
    return choose_job(settings["FRONTIER_URL"], settings["JOBDIR"], plan_of(crawler).name)


@per_crawler
def frontier_of(crawler: Crawler) -> Frontier:
    return new_frontier(job_of(crawler), options_of(crawler).lease_seconds)


@per_crawler
def ending_of(crawler: Crawler) -> Ending:
    return Ending(crawler)


@per_crawler
def helpers_of(crawler: Crawler) -> HelperPool:
    return HelperPool(Options.read(crawler.settings).processes - 1)


@per_crawler
def tally_of(crawler: Crawler) -> Tally:
    return Tally()


@per_crawler
def nudge_of(crawler: Crawler) -> asyncio.Event:
    """Set when there may be links to store or to lease."""
    return asyncio.Event()


@per_crawler
def dispatcher_of(crawler: Crawler) -> Dispatcher:
    return Dispatcher(
        options_of(crawler).politeness,
        holds=frontier_of(crawler).holds,
        on_fetchable=lambda: crawler.engine.wake(),  # type: ignore[attr-defined]
        on_hungry=nudge_of(crawler).set,
        on_host_news=lambda state: committer_of(crawler).submit_host(state),
    )


@per_crawler
def committer_of(crawler: Crawler) -> Committer:
    roster = dispatcher_of(crawler).roster
    return Committer(frontier_of(crawler), roster, on_urgent=nudge_of(crawler).set)


@per_crawler
def host_tasks_of(crawler: Crawler) -> BackgroundTasks:
    """The tasks that fetch robots.txt and probe outages."""
    return BackgroundTasks(ending_of(crawler).fail)


@per_crawler
def outages_of(crawler: Crawler) -> Outages:
    options = options_of(crawler)
    return Outages(
        dispatcher_of(crawler),
        host_tasks_of(crawler),
        base_delay=options.retry_base_delay,
        patience=options.outage_patience,
    )


@per_crawler
def resolver_outages_of(crawler: Crawler) -> ResolverOutages:
    options = options_of(crawler)
    outages = ResolverOutages(
        client_of(crawler).resolver,
        host_tasks_of(crawler),
        timeout=options.timeout,
        base_delay=options.retry_base_delay,
        patience=options.outage_patience,
    )
    dispatcher_of(crawler).hindrances.insert(0, outages.why_waiting)
    return outages


@per_crawler
def client_of(crawler: Crawler) -> HttpClient:
    """One for http and https, so that they share the cap on connections."""
    connections = options_of(crawler).politeness.max_downloads
    return HttpClient(access_of(crawler), max_connections=connections)


@per_crawler
def access_of(crawler: Crawler) -> Access:
    """What our HTTP client may reach, and the credentials that the user gave."""
    options = Options.read(crawler.settings)
    return Access(
        user_agent=options.user_agent,
        verify=options.verify,
        ca_file=crawler.settings["CA_FILE"] or None,
        allow_private=options.allow_private,
    )
