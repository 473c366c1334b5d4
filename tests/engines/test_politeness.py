"""Connections, delays and waits, as the server sees them. Load can only lengthen a gap."""

import threading
from itertools import pairwise

from tests.support import page, redirect, sequence, status

SLACK = 0.02


def test_slow_urls_overlap_on_at_most_ten_connections(engine, serve):
    together = threading.Barrier(10)

    def answer(request):
        together.wait(timeout=30)
        return page()

    site = serve({"/robots.txt": 404, "*": answer}, latency=0.02)
    outcome = engine.run([site.url(f"/{n}") for n in range(50)])
    assert [row["error"] for row in outcome.rows] == [None] * 50
    assert (site.peak_requests, site.peak_connections, site.connections) == (10, 10, 10)


def test_idle_connections_count_toward_the_cap(engine, serve):
    site = serve(page(), hosts=50)
    urls = [site.url(f"/{n}", host) for host in site.hosts for n in range(2)]
    assert engine.run(urls, concurrency=3).errors() == dict.fromkeys(urls)
    assert site.peak_connections <= 3


def test_every_request_keeps_its_hosts_gap(engine, serve):
    site = serve(hosts=4, latency=0.12)
    _, second, slower, pausing = site.hosts
    site.routes |= {
        "/robots.txt": lambda request: (
            "User-agent: *\nCrawl-delay: 0.3" if request.host == slower else 404
        ),
        "/retried": sequence(503, page()),
        "/across": redirect(site.url("/landed", second)),
        "/moved": redirect("/landed"),
        "/busy": sequence(status(429, {"Retry-After": "1"}), page()),
        "*": page(),
    }
    urls = [site.url(path) for path in ("/retried", "/across", "/moved", "/a")]
    urls += [site.url(path, host) for host in (second, slower) for path in ("/a", "/b")]
    urls.append(site.url("/busy", pausing))
    assert engine.run(urls, delay=0.1, concurrency=3).errors() == dict.fromkeys(urls)

    assert [len(site.log.on(host)) for host in site.hosts] == [7, 4, 3, 3]
    assert all(min(site.log.gaps(host)) > 0.1 - SLACK for host in site.hosts)
    assert min(site.log.gaps(slower)) > 0.3 - SLACK
    assert site.log.gaps(pausing)[-1] > 1


def test_a_500_is_retried_with_growing_waits_and_a_404_is_not(engine, serve):
    site = serve({"/500": 500, "/408": 408, "/429": 429})
    urls = [site.url(f"/{code}") for code in (500, 404, 408, 429)]
    errors = engine.run(urls, base_delay=0.06).errors()
    assert [errors[url] for url in urls] == [
        "HTTP 500: Internal Server Error (after 3 retries)",
        "HTTP 404: Not Found",
        "HTTP 408: Request Timeout",
        "HTTP 429: Too Many Requests",
    ]
    assert site.log.hits() == {"/robots.txt": 1, "/500": 4, "/404": 1, "/408": 1, "/429": 1}
    waits = [later.time - earlier.time for earlier, later in pairwise(site.log.to("/500"))]
    assert all(wait >= 0.03 * 2**attempt for attempt, wait in enumerate(waits))


def test_500_urls_of_one_host_do_not_keep_the_others_waiting(engine, serve):
    site = serve(page(), hosts=3)
    urls = [site.url(f"/{n}") for n in range(500)] + [site.url("/x", h) for h in site.hosts[1:]]
    assert engine.run(urls, concurrency=4, ignore_robots=True).errors() == dict.fromkeys(urls)
    assert site.log.targets()[:100].count("/x") == 2
    assert "/robots.txt" not in site.log.hits()
