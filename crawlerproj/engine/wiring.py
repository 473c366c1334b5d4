"""The one place that builds a run's objects, and hands each the ones that it needs."""

import asyncio
import atexit
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from scrapy.crawler import Crawler

from crawlerproj.core.errors import UsageError
from crawlerproj.core.helpers.pool import HelperPool
from crawlerproj.core.secrecy import HIDDEN
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.answers import Comparer
from crawlerproj.engine.downloads import Downloads
from crawlerproj.engine.item_collector import ItemCollector
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.leases import Leases
from crawlerproj.engine.login import Login
from crawlerproj.engine.offline import ArchiveTransport
from crawlerproj.engine.orders import OrderFollower
from crawlerproj.engine.path import RequestPath
from crawlerproj.engine.pipeline_replay import PipelineReplay
from crawlerproj.engine.robots import Robots
from crawlerproj.engine.scheduler import FrontierScheduler
from crawlerproj.engine.scrapy_internals import engine_of, spider_arguments
from crawlerproj.engine.send import Sender
from crawlerproj.engine.site_watch import SiteWatch
from crawlerproj.engine.state import StoredState
from crawlerproj.engine.transport import OtherHandlers
from crawlerproj.frontier.jobs import is_shared, new_frontier
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.sqlite.database import FILE_NAME
from crawlerproj.http.access import Access
from crawlerproj.http.client import HttpClient
from crawlerproj.http.cookies import CookieJar
from crawlerproj.job.committer import Committer
from crawlerproj.job.delivery import Delivery
from crawlerproj.job.descriptors import connections_that_fit
from crawlerproj.job.location import choose_job
from crawlerproj.job.report import Tally
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import Stopper
from crawlerproj.job.supply import Supplier
from crawlerproj.options import Options
from crawlerproj.politeness.clock import HostClocks
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.outages import Outages
from crawlerproj.politeness.resolver_outages import ResolverOutages
from crawlerproj.politeness.robots_cache import RobotsCache, RobotsPolicy

if TYPE_CHECKING:
    from crawlerproj.engine.rendering import Renderer


def run_of(crawler: Crawler) -> "Run":
    """Return the crawler's `Run`. Scrapy builds components itself, so each asks once, for this."""
    if "crawlerproj_run" not in vars(crawler):
        vars(crawler)["crawlerproj_run"] = Run(crawler)
    return cast(Run, vars(crawler)["crawlerproj_run"])


class Run:
    """The objects of one run. Building them needs the final settings, and opens nothing."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.options = _options(crawler)
        self.spec = _spec(crawler)
        self.renders = "render" in self.spec.extras and not self.options.offline
        """An offline run needs no browser, as the archive has the rendered pages."""
        self.is_trial = _is_trial(crawler)
        """Whether `shell`, `fetch` or `parse` is trying out a page, which should leave no job."""
        self.location = _temporary_folder() if self.is_trial else _location(crawler, self.spec)
        """The job's folder or redis:// URL."""
        self.stopper = Stopper(lambda reason: engine_of(crawler).close_soon(reason))
        self.helpers = HelperPool(self.options.processes - 1)
        self._wire_the_job()
        self._wire_the_network()
        self._wire_the_path()

    def _wire_the_job(self) -> None:
        """Build what brings links out of the frontier, and outcomes into it."""
        crawler, options, spec = self._crawler, self.options, self.spec
        work_arrived = asyncio.Event()

        def wake() -> None:
            engine_of(crawler).wake()

        self.frontier = frontier = new_frontier(self.location, options.lease_seconds)
        self.values = NamedValues(frontier)
        self.dispatcher = dispatcher = Dispatcher(
            options.politeness,
            holds=frontier.holds,
            on_fetchable=wake,
            on_hungry=work_arrived.set,
            on_host_news=lambda state: self.committer.submit_host(state),
        )
        self.committer: Committer = Committer(
            frontier, self.values, dispatcher.roster, on_urgent=work_arrived.set
        )
        self.state = StoredState(crawler, keeps_counts=not spec.is_built_in)
        self.orders = OrderFollower(
            crawler=crawler,
            spec=spec,
            patience=options.outage_patience,
            frontier=frontier,
            dispatcher=dispatcher,
            committer=self.committer,
            stopper=self.stopper,
            on_caught_up=work_arrived.set,
        )
        self.tally = Tally()
        inputs = filter(None, [spec.input_file, f"{self.location}/{FILE_NAME}"])
        self.delivery = Delivery(inputs, frontier, is_shared=is_shared(self.location))
        self.pipelines = PipelineReplay(crawler, self.stopper)
        self.committer.before_commit += [lambda _: self.pipelines.checkpoint(), self.delivery.sign]
        self.job = JobRun(
            crawler=crawler,
            location=self.location,
            arguments=None if spec.is_built_in else spider_arguments(crawler),
            spec=spec,
            options=options,
            frontier=frontier,
            values=self.values,
            roster=dispatcher.roster,
            supplier=Supplier(frontier, dispatcher, self.committer, work_arrived, wake),
            committer=self.committer,
            delivery=self.delivery,
            orders=self.orders,
            state=self.state,
            helpers=self.helpers,
            tally=self.tally,
            stopper=self.stopper,
        )

    def _wire_the_network(self) -> None:
        """Build what gets a request politely to its server."""
        crawler, options, dispatcher = self._crawler, self.options, self.dispatcher
        self.host_tasks = tasks = BackgroundTasks(self.stopper.fail)
        """The tasks that fetch robots.txt, probe outages and log in again."""
        self.access = _access(options, self.spec)
        self.jars: defaultdict[object, CookieJar] = defaultdict(CookieJar)
        self.client = HttpClient(self.access, max_connections=options.politeness.max_downloads)
        waits = {"base_delay": options.retry_base_delay, "patience": options.outage_patience}
        self.outages = Outages(dispatcher, tasks, **waits)
        dns = ResolverOutages(self.client.resolver, tasks, timeout=options.timeout, **waits)
        clocks = HostClocks(dispatcher, options.politeness)
        archive = ArchiveTransport(self.values, self.job.read_archived, crawler.stats)
        self.sender = Sender(
            crawler=crawler,
            options=options,
            spec=self.spec,
            dialer=self.client.dialer,
            clocks=clocks,
            other_handlers=OtherHandlers(crawler, options.timeout),
            archive=archive if options.offline else None,
            outages=self.outages,
            resolver_outages=dns,
            access=self.access,
            committer=self.committer,
            stopper=self.stopper,
        )
        self.downloads = Downloads(
            crawler, options, self.sender, dispatcher, self.committer, self.stopper
        )
        policy = _robots_policy(crawler, options, self.spec)
        cache = RobotsCache(dispatcher, self.outages, tasks, self.helpers, policy)
        self.robots = Robots(
            crawler,
            self.spec,
            options,
            cache,
            self.downloads,
            self.values,
            lambda: self.job.versions.round,
        )
        dispatcher.wait_reasons += [
            each.why_waiting for each in (dns, self.downloads.memory, clocks.silence)
        ]

    def _wire_the_path(self) -> None:
        """Build what takes a request from its lease to its commit."""
        crawler, dispatcher, committer = self._crawler, self.dispatcher, self.committer
        renderer = _renderer(crawler, self) if self.renders else None
        self.login = None
        if not (self.spec.is_built_in or self.is_trial):
            self.login = Login(
                crawler=crawler,
                values=self.values,
                downloads=self.downloads,
                find=self.job.record,
                tasks=self.host_tasks,
            )
        self.leases = Leases(
            crawler=crawler,
            options=self.options,
            dispatcher=dispatcher,
            robots=self.robots,
            browser_is_full=renderer.is_full if renderer else lambda: False,
            state=self.state,
            login=self.login,
            asks_only_if_changed=self.spec.is_built_in and not self.options.offline,
            committer=committer,
            stopper=self.stopper,
        )
        self.scheduler = FrontierScheduler(
            crawler=crawler,
            is_trial=self.is_trial,
            frontier=self.frontier,
            job=self.job,
            dispatcher=dispatcher,
            leases=self.leases,
            committer=committer,
            state=self.state,
            login=self.login,
            admissions=BackgroundTasks(self.stopper.fail),
        )
        self.items = ItemCollector(committer, self.job)
        self.path = RequestPath(
            crawler=crawler,
            options=self.options,
            scope=self.spec.scope,
            orders=self.orders,
            roster=dispatcher.roster,
            leases=self.leases,
            downloads=self.downloads,
            renderer=renderer,
            watch=SiteWatch(
                spec=self.spec,
                options=self.options,
                comparer=Comparer(self.helpers, self.job.read_archived),
                find=self.job.record,
                downloads=self.downloads,
                dispatcher=dispatcher,
                stopper=self.stopper,
            ),
            scheduler=self.scheduler,
            job=self.job,
            state=self.state,
            login=self.login,
            committer=committer,
            stopper=self.stopper,
        )


def _options(crawler: Crawler) -> Options:
    options = Options.read(crawler.settings)
    connections = connections_that_fit(options.politeness.max_downloads)
    return replace(options, politeness=replace(options.politeness, max_downloads=connections))


def _spec(crawler: Crawler) -> JobSpec:
    spider = crawler.spider or crawler.spidercls  # `scrapy shell` makes its spider later.
    spec = getattr(spider, "job_spec", None)
    if isinstance(spec, JobSpec):
        return spec
    # A project's own tests may build a crawler for a base class, which has no name.
    return JobSpec(identity={"spider": getattr(spider, "name", "")})


def _is_trial(crawler: Crawler) -> bool:
    start = crawler.spidercls.start
    return crawler.spider is None or start.__module__.startswith("scrapy.commands")


def _location(crawler: Crawler, spec: JobSpec) -> str:
    settings = crawler.settings
    return choose_job(settings["FRONTIER_URL"], settings["JOBDIR"], spec.identity["spider"])


def _temporary_folder() -> str:
    folder = tempfile.mkdtemp(prefix="crawlerproj-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _access(options: Options, spec: JobSpec) -> Access:
    """Return what our HTTP client may reach, with the credentials that the user gave."""
    if not spec.is_built_in:  # Its settings and proxies are for another client to judge.
        return Access(environment={})
    if HIDDEN in (login[1] for login in (options.login, *spec.logins.values()) if login):
        raise UsageError(f"put the password in place of {HIDDEN}")
    access = Access(
        options.user_agent,
        verify=options.verify,
        ca_file=options.ca_file,
        allow_private=options.allow_private,
        named_hosts=spec.scope.named_hosts,
    )
    access.guessed_origins.update(spec.guessed_origins)
    for origin, login in spec.logins.items():
        access.grant(f"{origin}/", auth=login)
    if spec.first_url:
        access.grant(spec.first_url, auth=options.login, headers=options.start_host_headers)
    return access


def _robots_policy(crawler: Crawler, options: Options, spec: JobSpec) -> RobotsPolicy:
    middlewares = crawler.settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
    is_enabled = "crawlerproj.middlewares.robots.RobotsMiddleware" in middlewares
    return RobotsPolicy(
        options.politeness.obeys_robots and is_enabled,
        crawler.settings["ROBOTSTXT_USER_AGENT"] or options.user_agent,
        options.timeout,
        options.retries,
        options.retry_base_delay,
        waits_for_new_hosts=not spec.is_built_in,
    )


def _renderer(crawler: Crawler, run: Run) -> "Renderer":
    from crawlerproj.engine.rendering import Renderer  # It needs the `render` extra.

    return Renderer(crawler, run.job, run.downloads, run.jars[None])
