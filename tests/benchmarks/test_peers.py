import json
import sys
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from benchmarks.harness.processes import measure
from benchmarks.harness.servers import Request, sample_server
from benchmarks.peers import chart, polite, race, tables
from benchmarks.peers.crawlers import CRAWLERS, Crawler
from benchmarks.peers.workloads import Workload, workload
from crawlerproj.core.errors import CrawlerError
from crawlerproj.samplesite import SampleWeb
from crawlerproj.samplesite.pages import Pages
from threaded_baseline.comparison.cost import Cost

WEB = SampleWeb(pages=4)
PATHS = [Pages(WEB, 80).path(page).decode() for page in range(WEB.pages)]
TINY = Workload("Tiny", partial(sample_server, WEB), (), {})


def fetching(label, paths, *, title="A title", seconds=1.0):
    """A crawler that asks for just these paths."""

    def run(server, folder):
        connection = HTTPConnection(urlsplit(server.start_urls[0]).netloc)
        for path in paths:
            connection.request("GET", path)
            connection.getresponse().read()
        connection.close()
        rows = [json.dumps({"url": path, "title": title, "word_count": 9}) for path in paths]
        (folder / "rows.jsonl").write_text("\n".join(rows))
        return Cost(seconds, seconds, 1)

    return Crawler(label, run)


@pytest.fixture
def run_race(monkeypatch):
    def run(*crawlers, runs=1, on=TINY):
        for crawler in crawlers:
            monkeypatch.setitem(CRAWLERS, crawler.label, crawler)
        return race.race(on, [crawler.label for crawler in crawlers], runs)

    return run


def figures(seconds, megabytes):
    return race.Figures([seconds], seconds, megabytes * 10**6, 0.1, 50_500, 50_000)


def test_our_crawler_passes_the_checks(run_race):
    results = run_race(CRAWLERS["ours"], fetching("peer", [*PATHS, "/sitemap.xml", "/gone.html"]))
    counts = {name: (each.pages, each.requests) for name, each in results.items()}
    assert counts == {"crawlerproj": (4, 5), "peer": (4, 6)}


def test_as_many_pages_but_others_fail(run_race):
    with pytest.raises(CrawlerError) as raised:
        run_race(fetching("first", PATHS[:3]), fetching("second", PATHS[1:]))
    assert str(raised.value) == (
        "second did not fetch the same pages as first:"
        f" 1 missed, such as 127.0.0.1/; 1 extra, such as 127.0.0.1{PATHS[3]}"
    )


def test_a_lone_crawler_must_find_a_known_number_of_pages(run_race):
    with pytest.raises(CrawlerError, match="lazy fetched 3 pages, not 4"):
        run_race(fetching("lazy", PATHS[:3]), on=replace(TINY, pages=4))


def test_fetching_without_extracting_fails(run_race):
    with pytest.raises(CrawlerError, match="blind extracted 0 of its 4 pages"):
        run_race(fetching("blind", PATHS, title=None))


def test_a_long_run_is_repeated_only_when_asked(run_race):
    slow = fetching("slow", PATHS, seconds=600)
    results = run_race(fetching("quick", PATHS), slow, runs=None)
    assert (results["quick"].times, results["slow"].times) == ([1, 1, 1], [600])
    assert run_race(slow, runs=2)["slow"].times == [600, 600]


def test_a_failed_process_gives_no_figure(tmp_path):
    with pytest.raises(CrawlerError, match="peer failed: out of luck"):
        measure("peer", [sys.executable, "-c", "raise SystemExit('out of luck')"], tmp_path)


def test_verdicts():
    results = {"ours": figures(100, 150), "ours-workers": figures(40, 400)}
    assert list(
        tables.verdicts(workload("broad", 50_000), results | {"scrapy": figures(590, 300)})
    ) == [
        "- 5.90 times Stock Scrapy's speed (target: 6): MISSED",
        "- 0.50 times Stock Scrapy's memory (target: under 1): met",
        "- crawlerproj: 500 pages/s (target: 1,000): MISSED",
        "- crawlerproj, two workers: 1,250 pages/s (target: 1,000): met",
    ]


def test_bars_are_to_scale():
    svg = chart.draw({"A & B": {"scrapy": figures(40, 1), "ours": figures(10, 1)}})
    bars = ElementTree.fromstring(svg).findall("{*}g/{*}rect")
    assert [float(bar.get("width")) for bar in bars] == [100, 400]


def test_the_steady_rate_leaves_out_a_slow_start_and_end():
    times = [-50, *(n / 10 for n in range(98)), 500]
    assert polite.steady_rate([Request(at, "a", "/", 200) for at in times]) == pytest.approx(10)


def test_the_least_gap_is_within_a_host():
    log = [(0, "a"), (0.125, "b"), (1, "a"), (1.5, "b"), (1.75, "a")]
    assert polite.least_gap([Request(at, host, "/", 200) for at, host in log]) == 0.75
