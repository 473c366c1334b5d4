import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support import run_async
from threaded_baseline.ratelimit import AsyncDomainRateLimiter, DomainRateLimiter

ONE_HOST = ["http://a.test/", "https://A.test:8443/x", "a.test/y", "http://a.test/z"]


def test_threads_pass_one_delay_apart():
    limiter, start = DomainRateLimiter(0.05), time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        passed = pool.map(lambda url: limiter.wait(url) or time.monotonic() - start, ONE_HOST)
    assert all(moment >= 0.05 * n for n, moment in enumerate(sorted(passed)))


def test_tasks_pass_one_delay_apart_and_hold_up_no_other_host():
    async def run():
        limiter, start, passed = AsyncDomainRateLimiter(0.05), time.monotonic(), {}

        async def visit(url):
            await limiter.wait(url)
            passed[url] = time.monotonic() - start

        await asyncio.gather(*map(visit, [*ONE_HOST, "http://b.test/"]))
        return passed

    passed = run_async(run())
    assert list(passed) == [ONE_HOST[0], "http://b.test/", *ONE_HOST[1:]]
    assert all(passed[url] >= 0.05 * n for n, url in enumerate(ONE_HOST))
