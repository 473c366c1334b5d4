"""Render one host with Crawlee. Arguments: start URL, Chromium's path, JSON Lines file."""

import json
import sys
from pathlib import Path
from typing import TextIO

import uvloop
from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

_TABS = 8


async def crawl(start_url: str, chromium: str, output: TextIO) -> None:
    async def handle(context: PlaywrightCrawlingContext) -> None:
        await context.page.wait_for_selector("main p")  # It must be told when a page is finished.
        output.write(json.dumps({"title": await context.page.title()}) + "\n")
        await context.enqueue_links(strategy="same-hostname")

    crawler = PlaywrightCrawler(
        request_handler=handle,
        configuration=Configuration(log_level="WARNING"),
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=_TABS, desired_concurrency=_TABS, max_concurrency=_TABS
        ),
        browser_launch_options={"executable_path": chromium, "chromium_sandbox": False},
        fingerprint_generator=None,
        use_session_pool=False,
        retry_on_blocked=False,
    )
    await crawler.run([start_url])


if __name__ == "__main__":
    with Path(sys.argv[3]).open("w") as rows:
        uvloop.run(crawl(sys.argv[1], sys.argv[2], rows))
