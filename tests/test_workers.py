"""Real worker processes on one crawl, judged by the export and by the server's log."""

import signal
import threading
import time
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest

from crawlerproj.archive import open_archive
from crawlerproj.frontier.jobs import read_job
from tests.support import hang, page, sequence, status, wait_until
from tests.support.cli import job_command, read_jsonl, scrapy, settings, start_scrapy
from tests.support.redis import kvrocks_server, own_redis, redis_cluster  # noqa: F401

HOSTS, PAGES_A_HOST = 60, 40
DELAY, LEASE = 0.1, 2
PATIENCE = 90


class Fleet:
    """Each worker gives its name as its User-Agent, and has a folder of its own."""

    def __init__(self, folder, site, job, spider="web", **options):
        self.folder, self.site, self.job = folder, site, job
        seeds = folder / "seeds.txt"
        seeds.write_text("\n".join(site.url("/0", host) for host in site.hosts))
        options = {"FRONTIER_LEASE": LEASE, "DOWNLOAD_DELAY": DELAY, **options}
        start = f"start_url={site.url('/0')}" if spider == "site" else f"file={seeds}"
        self._arguments = ["crawl", spider, "-a", start]
        self._arguments += settings(FRONTIER_URL=job, CONTENT_STORE=folder / "store", **options)
        self.workers = {}

    def start(self, *names):
        for name in names:
            (self.folder / name).mkdir()
            with (self.folder / f"{name}.log").open("w") as log:
                self.workers[name] = start_scrapy(
                    *self._arguments,
                    *settings(USER_AGENT=name),
                    cwd=self.folder / name,
                    stdout=log,
                    stderr=log,
                )

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    def requests(self, name, since=0.0):
        log = self.site.log[:]
        return [r for r in log if r.headers["user-agent"] == name and r.time > since]

    def wait_for(self, condition):
        def met():
            time.sleep(0.05)
            return condition()

        wait_until(met, PATIENCE)

    def assert_exit(self, code, *names):
        for name in names:
            assert self.workers[name].wait(PATIENCE) == code, self.output(name)
            assert "Traceback" not in self.output(name)

    def export(self):
        result = job_command("export", self.job, "-O", self.folder / "all.jsonl", cwd=self.folder)
        assert result.returncode == 0, result.stderr
        return read_jsonl(self.folder / "all.jsonl")


@pytest.fixture
def fleet_of(tmp_path):
    fleets = []

    def make(site, job, **options):
        fleets.append(Fleet(tmp_path, site, job, **options))
        return fleets[-1]

    yield make
    for fleet in fleets:
        for worker in fleet.workers.values():
            worker.kill()
            worker.wait()


def linked_web(serve, all_clear):
    """Each page is linked from one other host alone, so a link that is lost shows.

    The last pages hang until `all_clear`, so the crawl cannot end before its troubles have.
    """

    def answer(request):
        if request.path == "/robots.txt":
            return status(404)
        number = int(request.path[1:])
        if number >= PAGES_A_HOST - 3:
            all_clear.wait(PATIENCE)
        neighbour = site.hosts[(site.hosts.index(request.host) + 1) % HOSTS]
        children = range(PAGES_A_HOST)[3 * number + 1 : 3 * number + 4]
        links = (site.url(f"/{child}", neighbour) for child in children)
        return page(*links, title=site.url(request.path, request.host))

    site = serve(answer, hosts=HOSTS)
    return site


@pytest.mark.parametrize("setup", ["one server", "cluster", "kvrocks"])
def test_a_crawl_outlives_killed_frozen_and_late_workers(request, serve, fleet_of, setup):
    if setup == "cluster":
        redis = request.getfixturevalue("redis_cluster")
        restarted = redis.nodes[1]
    elif setup == "kvrocks":
        redis = restarted = request.getfixturevalue("kvrocks_server")
    else:
        redis = restarted = request.getfixturevalue("own_redis")()
    all_clear = threading.Event()
    request.addfinalizer(all_clear.set)
    site = linked_web(serve, all_clear)
    fleet = fleet_of(site, redis.url(), DOWNLOAD_TIMEOUT=PATIENCE, ADAPTIVE_THROTTLE=False)

    fleet.start("killed", "frozen", "steady")
    fleet.wait_for(lambda: len(site.log) > 500 and all(map(fleet.requests, fleet.workers)))
    fleet.workers["killed"].kill()
    fleet.workers["frozen"].send_signal(signal.SIGSTOP)
    fleet.start("late")

    def all_hosts_are_taken_over():
        last_asker = {each.host: each.headers["user-agent"] for each in site.log.on()}
        return set(last_asker.values()) <= {"steady", "late"}

    fleet.wait_for(all_hosts_are_taken_over)
    thawed_at = time.time()
    fleet.workers["frozen"].send_signal(signal.SIGCONT)
    fleet.wait_for(lambda: fleet.requests("late") and fleet.requests("frozen", thawed_at))
    restarted.kill()
    fleet.wait_for(lambda: "is away" in fleet.output("steady"))
    restarted.start()
    all_clear.set()
    fleet.assert_exit(0, "frozen", "steady", "late")

    pages = Counter(site.url(f"/{n}", host) for host in site.hosts for n in range(PAGES_A_HOST))
    rows = fleet.export()
    assert Counter(row["url"] for row in rows) == pages
    assert all(row["title"] == row["url"] for row in rows)
    with open_archive(fleet.job) as archive:
        assert Counter(each.url for each in archive if each.url in each.html()) == pages

    # SIGSTOP can land between a request's last check and its write. No program can prevent that.
    under_way = fleet.requests("frozen", thawed_at)[0]
    for host in site.hosts:
        times = [each.time for each in site.log.on(host) if each is not under_way]
        assert min(later - earlier for earlier, later in pairwise(times)) >= DELAY, host


def test_crawl_delay_and_retry_after_outlive_the_worker_that_saw_them(
    serve,
    own_redis,  # noqa: F811
    fleet_of,
):
    crawl_delay, retry_after = 4, 5
    busy = sequence(status(429, {"Retry-After": str(retry_after)}), page())

    def answer(request):
        if request.path == "/robots.txt":
            return f"User-agent: *\nCrawl-delay: {crawl_delay if request.host == slow else 0}"
        return page() if request.host == slow else busy

    site = serve(answer, hosts=2)
    slow, overloaded = site.hosts
    fleet = fleet_of(site, own_redis().url(), FRONTIER_LEASE=1)
    fleet.start("first")
    fleet.wait_for(lambda: site.log.to("/0", overloaded))
    with closing(read_job(fleet.job)) as job:
        fleet.wait_for(lambda: all(h.crawl_delay or h.held_until for h, _ in job.hosts()))
    fleet.workers["first"].kill()
    fleet.start("second")
    fleet.assert_exit(0, "second")

    assert min(site.log.gaps(slow)) >= crawl_delay
    assert site.log.gaps(overloaded)[1] >= retry_after
    assert [row["status"] for row in fleet.export()] == [200, 200]


def test_ctrl_c_ends_a_worker_that_waits_for_redis(serve, own_redis, fleet_of):  # noqa: F811
    redis = own_redis(password="open-sesame")
    site = serve(lambda request: page(f"{request.path}0"))
    fleet = fleet_of(site, redis.url().replace("//", "//:open-sesame@"), FRONTIER_LEASE=30)
    fleet.start("only")
    fleet.wait_for(lambda: len(site.log) > 2)
    redis.kill()
    fleet.wait_for(lambda: "is away" in fleet.output("only"))
    fleet.workers["only"].send_signal(signal.SIGINT)
    fleet.assert_exit(128 + signal.SIGINT, "only")
    assert "open-sesame" not in fleet.output("only")


def test_a_host_set_aside_under_a_lapsed_lease_does_not_hang_the_crawl(
    serve,
    own_redis,  # noqa: F811
    fleet_of,
):
    redis = own_redis()

    def last_page(request):
        if len(site.log.to("/1")) == 1:
            redis.kill()
        return page()

    site = serve({"/0": page("/1", "/2"), "/1": last_page, "/2": page()})
    fleet = fleet_of(site, redis.url(), HOST_PAGE_LIMIT=2, DOWNLOAD_DELAY=0.5)
    fleet.start("only")
    fleet.wait_for(lambda: "is away" in fleet.output("only"))
    time.sleep(LEASE)
    redis.start()
    fleet.assert_exit(0, "only")
    assert sorted(row["url"] for row in fleet.export()) == [site.url("/0"), site.url("/1")]


def test_every_worker_knows_of_a_host_that_one_set_aside(serve, own_redis, fleet_of):  # noqa: F811
    both_joined = threading.Event()
    site = serve(lambda request: both_joined.wait(PATIENCE) and "User-agent: *\nCrawl-delay: 1e9")
    fleet = fleet_of(site, own_redis().url(), spider="site", FRONTIER_LEASE=30)
    fleet.start("first")
    fleet.wait_for(lambda: site.log)
    fleet.start("second")
    with closing(read_job(fleet.job)) as job:
        fleet.wait_for(lambda: len(job.workers()) == 2)
    both_joined.set()
    fleet.assert_exit(1, "first", "second")
    assert all("127.0.0.1 was set aside" in fleet.output(name) for name in fleet.workers)


def test_a_worker_says_when_it_joined_too_late_to_retry(serve, own_redis, fleet_of):  # noqa: F811
    site = serve({"/0": page("/gone", "/1"), "/1": sequence(hang(), page())})
    url = own_redis().url()
    fleet = fleet_of(site, url, FRONTIER_LEASE=30, DOWNLOAD_TIMEOUT=PATIENCE)
    retrying = fleet_of(site, url, RETRY_FAILED=1)
    fleet.start("first")
    fleet.wait_for(lambda: site.log.to("/1"))
    retrying.start("joiner")
    with closing(read_job(url)) as job:
        fleet.wait_for(lambda: len(job.workers()) == 2)
    site.drop_connections()
    fleet.assert_exit(0, "first")
    retrying.assert_exit(0, "joiner")
    assert "RETRY_FAILED" in retrying.output("joiner").partition("joined a run")[2]

    retrying.start("again")
    retrying.assert_exit(0, "again")
    assert "joined a run" not in retrying.output("again") + fleet.output("first")
    assert [each.path for each in retrying.requests("again")] == ["/robots.txt", "/gone"]


def test_a_shared_crawl_without_a_store_does_not_begin(serve, own_redis, tmp_path):  # noqa: F811
    site, url = serve({"/": page()}), own_redis().url()
    start = f"start_url={site.url()}"
    done = scrapy("crawl", "site", "-a", start, *settings(FRONTIER_URL=url), cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: a shared crawl needs CONTENT_STORE")
    assert not site.log.hits()
    assert "State:        stopped" in scrapy("status", url).stdout


def test_orders_reach_every_worker_and_a_later_run_takes_what_one_denied(
    serve, redis_server, tmp_path
):
    def endless(request):
        number = request.path[1:]
        return page(f"/{int(number) + 1}", f"/side{number}") if number.isdigit() else page()

    site, job = serve(endless, hosts=20), redis_server.url()
    (tmp_path / "seeds.txt").write_text("\n".join(site.url("/0", host) for host in site.hosts))
    crawl = ["crawl", "web", "-a", "file=seeds.txt"]
    crawl += settings(FRONTIER_URL=job, WARC_ENABLED=0, FRONTIER_LEASE=LEASE, TRAP_DETECTION=0)

    def start(name, *more):
        options = settings(USER_AGENT=name, DOWNLOAD_DELAY=DELAY)
        worker = start_scrapy(*crawl, *options, "-O", f"{name}.jsonl", *more, cwd=tmp_path)
        wait_until(lambda: sum(r.headers["user-agent"] == name for r in site.log[:]) > 30, PATIENCE)
        return worker

    with start("one") as one, start("two", "-a", "deny=side") as two:
        try:
            refused = scrapy(*crawl, "-O", "one.jsonl", cwd=tmp_path)
            assert refused.returncode == 2 and "one.jsonl" in refused.stderr
        finally:
            scrapy("steer", job, "--deny", r"/\d+$", "--stop")
        assert [one.wait(PATIENCE), two.wait(PATIENCE)] == [0, 0]
    with closing(read_job(job)) as reader:
        assert reader.counts()["skipped:matches deny"]
    assert scrapy(*crawl, *settings(DOWNLOAD_DELAY=0), cwd=tmp_path).returncode == 0
    with closing(read_job(job)) as reader:
        assert set(reader.counts()) == {"succeeded", "skipped:denied by steer"}
