"""The rules without a network: the test plays the engine."""

import pytest

from crawlerproj.core.progress import Progress
from crawlerproj.core.reply import Reply
from threaded_baseline.rules.options import Options
from threaded_baseline.rules.scrape import Scrape
from threaded_baseline.rules.steps import Request


def play(scrape, answer):
    """Answer every request that may go now, and return the rows that come of it."""
    rows = []
    while steps := list(scrape.schedule.advance()):
        for step in steps:
            if isinstance(step, Request):
                step.sent()
                step.receive(Reply(step.url, *answer(step.url)))
                scrape.schedule.finish(step)
            else:
                rows.append(step)
    return rows


@pytest.mark.parametrize(
    ("delay", "answer", "held_by"),
    [
        (300, (404, []), "the 300s delay (--domain-delay)"),
        (
            1,
            (200, [], b"User-agent: *\nCrawl-delay: 400"),
            "the 400s Crawl-delay of a.test (robots.txt)",
        ),
        (0, (404, [("Retry-After", "500")]), "a Retry-After from a.test"),
    ],
)
def test_progress_names_what_holds_the_rate(delay, answer, held_by):
    with Scrape(["a.test/1", "a.test/2", "?"], Options(domain_delay=delay)) as scrape:
        play(scrape, lambda url: answer)
        assert scrape.progress() == Progress(done=1, queued=2, failed=1, held_by=held_by)


def test_a_waiting_host_holds_up_none_of_more_hosts_than_take_turns():
    entries = [f"h{n}.test/{page}" for n in range(1500) for page in "ab"]
    options = Options(concurrency=1, domain_delay=600, ignore_robots=True)
    with Scrape(entries, options) as scrape:
        rows = []
        for _ in range(20):  # `advance` does a bounded amount of work.
            rows += play(scrape, lambda url: (200, []))
        assert sorted(row.url for row in rows) == sorted(entries[::2])
