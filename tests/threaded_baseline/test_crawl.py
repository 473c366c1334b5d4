import asyncio
import random
import threading
from collections import Counter

import pytest

from tests.support import page, redirect, run_async
from threaded_baseline.crawl import crawl, crawl_async, crawl_threaded
from threaded_baseline.links import AsyncHttpLinks, HttpLinks


class Graph:
    """A URL that is not in the graph raises."""

    def __init__(self, links):
        self.links = links
        self.calls = []

    def getUrls(self, url):
        self.calls.append(url)
        return self.links[url]


class AsyncGraph:
    def __init__(self, graph):
        self.graph = graph

    async def getUrls(self, url):
        await asyncio.sleep(0)
        return self.graph.getUrls(url)


def crawl_on_a_loop(start, graph):
    return run_async(crawl_async(start, AsyncGraph(graph), 3))


forms = pytest.mark.parametrize("form", [crawl, crawl_threaded, crawl_on_a_loop])


@forms
def test_one_hostname_as_written_without_fragments(form, caplog):
    kept = ["http://a.test", "http://a.test/", "https://A.test:8443/x?b&a", "http://a.test/fails"]
    left = ["http://www.a.test/", "http://a.test.b.test/", "http://a.test@b.test/", "http://[", ""]
    links = {url: [] for url in kept[:3]}
    links[kept[0]] = [kept[3], f"{kept[1]}#one", f"{kept[1]}#two", *left]
    links[kept[1]] = [kept[0], kept[2]]
    graph = Graph(links)
    found = form("http://a.test#top", graph)
    assert found[0] == kept[0]
    assert sorted(found) == sorted(graph.calls) == sorted(kept)
    assert caplog.messages == ["no links from http://a.test/fails: KeyError: 'http://a.test/fails'"]


@forms
@pytest.mark.parametrize("seed", range(10))
def test_random_graphs(form, seed):
    chance = random.Random(seed)
    urls = [f"http://{'b' if n % 5 == 4 else 'a'}.test/{n}" for n in range(80)]
    links = {url: chance.sample(urls, chance.randint(1, 4)) for url in urls[:70]}
    reachable = {urls[0]}
    for _ in urls:
        reachable |= {to for url in reachable for to in links.get(url, []) if "//a." in to}
    graph = Graph(links)
    assert Counter(form(urls[0], graph)) == Counter(graph.calls) == Counter(reachable)


def test_the_pool_is_used_in_full_and_no_further():
    together, threads = threading.Barrier(4), set()

    class Wide:
        def getUrls(self, url):
            threads.add(threading.get_ident())
            if url.endswith("/"):
                return [f"{url}{n}" for n in range(12)]
            together.wait(30)
            return [f"{url}-met"] if "-" not in url else []

    assert len(crawl_threaded("http://a.test/", Wide(), 4)) == 25
    assert len(threads) == 4


def over_http(form, start):
    async def on_a_loop():
        async with AsyncHttpLinks(domain_delay=0.02) as links:
            return await crawl_async(start, links)

    if form is crawl_async:
        return run_async(on_a_loop())
    with HttpLinks(domain_delay=0.02) as links:
        return form(start, links)


@pytest.mark.parametrize("form", [crawl, crawl_threaded, crawl_async])
def test_a_real_site(form, serve):
    site = serve(hosts=2)
    elsewhere = site.url("/", site.hosts[1])
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /no",
        "/": page(*(f"{elsewhere}{n}" for n in range(150)), "/old#x", "/gone", "/no", "/away"),
        "/old": redirect("/new/"),
        "/new/": "<iframe src=inner></iframe>",
        "/new/inner": page("/"),
        "/away": redirect(elsewhere),
    }
    paths = ["/", "/away", "/gone", "/new/inner", "/no", "/old"]
    assert sorted(over_http(form, site.url())) == [site.url(path) for path in paths]
    assert set(site.log.hits().values()) == {1}
    assert site.log.to("/no") == site.log.on(site.hosts[1]) == []
    assert min(site.log.gaps()) > 0.015
