"""The table that `jobs` prints."""

from collections.abc import Iterator
from contextlib import closing

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.output import printable
from crawlerproj.core.secrecy import hide_in_text
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import counts_of, jobs_in, read_job
from crawlerproj.status.job import state_of
from crawlerproj.steering.state import read_steering

_HEADINGS = ("Name", "State", "Done", "Waiting", "Spider")


def listing_lines(place: str) -> Iterator[str]:
    rows = [(printable(name), *_cells(job)) for name, job in jobs_in(place).items()]
    if not rows:
        yield printable(f"There are no jobs in {redact(place)}")
        return
    rows.insert(0, _HEADINGS)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, state, done, waiting, spider in rows:
        figures = f"{done:>{widths[2]}}  {waiting:>{widths[3]}}"
        yield f"{name:<{widths[0]}}  {state:<{widths[1]}}  {figures}  {printable(spider)}".rstrip()


def _cells(job: str) -> tuple[str, ...]:
    try:
        with closing(read_job(job)) as reader:
            notes, labels = reader.notes(), counts_of(reader)
            state = state_of(labels, notes, bool(reader.workers()), read_steering(reader)[1])
    except CrawlerError as error:
        return "unreadable", "", "", redact(str(error))
    waiting = labels.get("waiting", 0)
    spider = " ".join(filter(None, (notes.get("spider"), notes.get("start"))))
    return state, f"{sum(labels.values()) - waiting:,}", f"{waiting:,}", hide_in_text(spider)
