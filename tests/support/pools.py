"""Making tests use helper processes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from crawlerproj.core.helpers import mapping
from crawlerproj.core.helpers.pool import HelperPool


def with_pool(scenario, max_helpers, run=asyncio.run):
    """On a loop and thread of its own, so that the reactor's loop is left alone."""

    async def main():
        with closing(HelperPool(max_helpers)) as pool:
            return await asyncio.wait_for(scenario(pool), 60)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(run, main()).result()


def use_helpers_at_once(monkeypatch):
    """Make even a tiny export or audit send its pages to helpers."""
    monkeypatch.setattr(mapping, "SECONDS_ALONE", 0)
    monkeypatch.setattr(mapping, "BATCH_ITEMS", 1)
