"""Opening a job by the name that the user gave, and finding rows in it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crawlerproj.core.errors import UsageError
from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.output import to_json
from crawlerproj.core.urls import hostname, redact, repair, route_of
from crawlerproj.frontier.keys import entry_key, page_key, route_key, sitemap_key
from crawlerproj.frontier.model import Record, State, Visit
from crawlerproj.frontier.protocol import Frontier, JobControl, JobReader
from crawlerproj.frontier.sqlite import SqliteControl, SqliteFrontier, SqliteReader, job_folders
from crawlerproj.http.redirects import MAX_HOPS

UNQUEUED_NOTE = "unqueued"
_REDIS_SCHEMES = ("redis://", "rediss://")


def is_shared(job: str) -> bool:
    """Whether `job` names a Redis server, not a folder."""
    if "://" in job and not job.startswith(_REDIS_SCHEMES):
        raise UsageError(f"{redact(job)} is neither a job folder nor a redis:// or rediss:// URL")
    return "://" in job


def new_frontier(job: str, lease_seconds: float) -> Frontier:
    if not is_shared(job):
        return SqliteFrontier(Path(job))
    from crawlerproj.frontier.redis import RedisFrontier

    return RedisFrontier(job, lease_seconds=lease_seconds)


def read_job(job: str) -> JobReader:
    if not is_shared(job):
        return SqliteReader(Path(job))
    from crawlerproj.frontier.redis import RedisReader

    return RedisReader(job)


def control_job(job: str) -> JobControl:
    if not is_shared(job):
        return SqliteControl(Path(job))
    from crawlerproj.frontier.redis import RedisControl

    return RedisControl(job)


def jobs_in(place: str) -> dict[str, str]:
    """The jobs in a folder or on a Redis server: each one's name, and what `read_job` takes."""
    if not is_shared(place):
        return job_folders(Path(place))
    from crawlerproj.frontier.redis import job_urls

    return job_urls(place)


def counts_of(reader: JobReader) -> dict[str, int]:
    """Return the job's counts. The part of a list that is not queued yet counts as waiting."""
    counts = dict(reader.counts())
    if unqueued := int(reader.notes().get(UNQUEUED_NOTE, 0)):
        counts["waiting"] = counts.get("waiting", 0) + unqueued
    return counts


def set_aside_in(reader: JobReader, run: int) -> dict[str, str]:
    """The hosts that any worker set aside in a run, each with the reason."""
    states = (state for state, _ in reader.hosts() if state.run == run)
    return {state.host: state.set_aside for state in states if state.set_aside}


def has_any_page(reader: JobReader) -> bool:
    """Say whether any request of the job has had a good answer."""
    return any(record.visit and record.visit.is_success for record in reader.records(State.DONE))


def stored_records(reader: JobReader) -> Iterator[Record]:
    """Yield the records that have a visit, in the order in which those were stored."""
    records, cursor = reader.stored_after(None)
    while records:
        yield from records
        records, cursor = reader.stored_after(cursor)


def find(reader: JobReader, url: str) -> Record | None:
    """The record of a URL, spelled as a user might type it."""
    repaired = repair(url)
    if repaired is None:
        return reader.record("", entry_key(redact(url)))
    host = hostname(repaired)
    keys = [make_key(repaired) for make_key in (entry_key, page_key, sitemap_key)]
    if route := route_of(url):
        keys = [entry_key(repaired + route), route_key(repaired + route), *keys]
    return next((record for key in keys if (record := reader.record(host, key))), None)


def redirect_targets(reader: JobReader, visit: Visit | None) -> Iterator[Record]:
    """Yield the records that a visit's redirects lead through, up to one past the hop limit."""
    for _ in range(MAX_HOPS + 1):
        if visit is None or visit.location is None or visit.next_key is None:
            return
        target = reader.record(hostname(visit.location), bytes.fromhex(visit.next_key))
        if target is None:
            return
        yield target
        visit = target.visit


def final_record(reader: JobReader, record: Record) -> Record:
    """Where a record's redirects end, or the record itself."""
    return [record, *redirect_targets(reader, record.visit)][-1]


@dataclass(frozen=True, slots=True)
class RedirectChain:
    stops: list[Record]
    """The record itself, then each redirect's target."""
    loop: str | None = None
    """The error of a chain without end.

    A crawl can miss such a loop: if links led to each of its URLs, every hop is a plain 3xx row.
    """


def route_from(reader: JobReader, record: Record) -> RedirectChain:
    """Return the record's redirects, as far as they go without a loop."""
    stops = [record]
    for target in redirect_targets(reader, record.visit):
        is_repeat = any(stop.link.key == target.link.key for stop in stops)
        if is_repeat or len(stops) > MAX_HOPS:
            why = f"back to {target.link.url} again" if is_repeat else f"more than {MAX_HOPS} hops"
            return RedirectChain(stops, failure(FailureKind.REDIRECT_LOOP, why).text)
        stops.append(target)
    return RedirectChain(stops)


def outcome_text(record: Record) -> str:
    """Say in a few words what became of one URL."""
    if record.skip_reason is not None:
        return f"Skipped: {record.skip_reason}"
    if record.visit is None:
        return "Waiting"
    return record.visit.error or f"HTTP {record.visit.status}"


def json_rows(record: Record) -> Iterator[str]:
    """A record's rows, each as a line of JSON: its items, the first once for each list entry."""
    if record.visit is None or record.visit.rows is None:
        return
    first, *others = record.visit.rows.split("\n")
    yield first
    for entry in record.link.entries[1:]:
        yield to_json({**json.loads(first), "url": entry})
    yield from others


def rows(record: Record) -> list[dict[str, Any]]:
    return [json.loads(line) for line in json_rows(record)]
