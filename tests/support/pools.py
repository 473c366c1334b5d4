"""Running a scenario with a pool of helper processes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from crawlerproj.core.helpers.pool import HelperPool


def with_pool(scenario, max_helpers, run=asyncio.run):
    """On a loop and thread of its own, so that the reactor's loop is left alone."""

    async def main():
        with closing(HelperPool(max_helpers)) as pool:
            return await asyncio.wait_for(scenario(pool), 60)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run, main()).result()
