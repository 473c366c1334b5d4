from contextlib import closing

from benchmarks.scale.bloom import time_adding
from benchmarks.scale.filling import fill
from crawlerproj.core.parser import read_document
from crawlerproj.frontier.jobs import read_job
from crawlerproj.frontier.model import State
from crawlerproj.samplesite import SampleWeb
from crawlerproj.samplesite.pages import Pages
from tests.support import run_async

PAGES = Pages(SampleWeb(hosts=4, pages=200), 8000)


def waiting(job):
    with closing(read_job(str(job))) as reader:
        return {record.link.url for record in reader.records(State.WAITING)}


def test_a_long_queue_is_the_short_one_and_urls_that_no_page_links_to(tmp_path):
    run_async(fill(tmp_path / "short", PAGES, 100))
    run_async(fill(tmp_path / "long", PAGES, 1000))
    short, long = waiting(tmp_path / "short"), waiting(tmp_path / "long")
    assert (len(short), len(long)) == (100, 1000)
    assert long & {PAGES.url(page).decode() for page in range(200)} == short


def test_every_variant_of_add_does_the_same_work_on_its_own_copy(tmp_path):
    job, scratch, sources = tmp_path / "job", tmp_path / "scratch", range(4, 20)
    queued = {PAGES.url(page).decode() for page in range(100)}
    linked = {
        url
        for page in sources
        for url in read_document(PAGES.html(page).decode(), PAGES.url(page).decode()).follow
    }
    run_async(fill(job, PAGES, 100))

    costs = run_async(time_adding(job, scratch, PAGES, sources))

    assert waiting(job) == queued
    assert [waiting(copy) for copy in scratch.iterdir()] == [queued | linked] * 3
    assert 0 < costs.new_links == len(linked - queued) < costs.links
