"""Making a job with a long queue, as a crawl of the sample web would leave it."""

from pathlib import Path

from crawlerproj.core.urls import hostname
from crawlerproj.frontier.keys import page_key
from crawlerproj.frontier.model import Link
from crawlerproj.frontier.sqlite import SqliteFrontier
from crawlerproj.samplesite.pages import Pages

_BATCH = 20_000


def queued_link(pages: Pages, number: int) -> Link:
    """The link at this place in the queue, as found on an earlier page of its host.

    All but the seeds have one depth, since a breadth-first crawl's queue holds two at most.
    """
    hosts = pages.web.hosts
    lap, page = divmod(number, pages.web.pages // 2)
    url = pages.url(page).decode() + (f"?view={lap}" if lap else "")
    if number < hosts:
        return Link(page_key(url), url, hostname(url))
    referrer = pages.url(page // hosts // 2 * hosts + page % hosts).decode()
    return Link(page_key(url), url, hostname(url), 1, referrer)


async def fill(job: Path, pages: Pages, queued: int) -> None:
    """Queue the first half of the web, then those pages over again under new queries.

    So crawls of a short queue and of a long one fetch the same pages, and find the same links to
    be new. They differ only in what waits behind. The seeds are the home pages.
    """
    frontier = SqliteFrontier(job)
    try:
        await frontier.open({})
        for start in range(0, queued, _BATCH):
            numbers = range(start, min(start + _BATCH, queued))
            await frontier.add([queued_link(pages, number) for number in numbers])
    finally:
        await frontier.close()
