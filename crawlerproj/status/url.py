"""What a job knows of one URL, as the object that `status --url --json` prints and as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from crawlerproj.core.canonical import canonical
from crawlerproj.core.summary import summary_line
from crawlerproj.core.urls import hostname, redact, repair
from crawlerproj.frontier.jobs import find, outcome_text, route_from, rows
from crawlerproj.frontier.model import Record, State
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.status.job import FORMAT_VERSION, hold_of, hold_text, moment_text
from crawlerproj.steering.state import read_steering


def url_status(reader: JobReader, url: str) -> dict[str, Any]:
    record = find(reader, url) or _by_scanning(reader, url)
    if record is None:
        reason = "nothing in this job has led to it"
        return {"version": FORMAT_VERSION, "url": redact(url), "state": "unknown", "reason": reason}
    link, visit = record.link, record.attempt
    route = route_from(reader, record)
    linked = (link.chain and find(reader, link.chain[0])) or record
    titles = [row.get("title") for row in rows(record)]
    return {
        "version": FORMAT_VERSION,
        "url": link.url,
        "state": _state_name(record),
        "reason": route.loop or _reason(reader, record),
        "status": visit and visit.status,
        "title": titles[0] if titles else None,
        "fetched_at": visit and visit.fetched_at,
        "duration_ms": visit and visit.duration_ms,
        "depth": link.depth,
        "referrer": linked.link.referrer,
        "entries": list(link.entries),
        "redirected_from": list(link.chain),
        "redirects_to": [
            {"url": stop.link.url, "outcome": outcome_text(stop)} for stop in route.stops[1:]
        ],
    }


def url_status_lines(status: Mapping[str, Any]) -> Iterator[str]:
    yield summary_line("URL", status["url"])
    yield summary_line("State", status["state"])
    if status["reason"]:
        yield summary_line("Why", status["reason"])
    if status["state"] == "unknown":
        return
    if status["status"]:
        yield summary_line("Status", status["status"])
    if status["title"]:
        yield summary_line("Title", status["title"])
    if status["fetched_at"]:
        when = moment_text(status["fetched_at"])
        yield summary_line("When", f"{when}, in {status['duration_ms']}ms")
    for stop in status["redirects_to"]:
        yield summary_line("Leads to", f"{stop['url']} ({stop['outcome']})")
    for entry in status["entries"]:
        yield summary_line("List entry", entry)
    if status["referrer"]:
        yield summary_line("Found on", status["referrer"])
    for url in status["redirected_from"]:
        yield summary_line("By way of", url)
    if not status["entries"]:
        yield summary_line("Depth", status["depth"])


def _by_scanning(reader: JobReader, url: str) -> Record | None:
    """A URL alone does not give the key of a spider's own request, or of a redirect in a list."""
    if (repaired := repair(url)) is None:
        return None
    host, wanted = hostname(repaired), canonical(repaired)
    for record in reader.records():
        if record.link.host == host and _is_spelling_of(wanted, record.link.url):
            return record
    return None


def _is_spelling_of(wanted: str, url: str) -> bool:
    repaired = repair(url)
    return repaired is not None and canonical(repaired) == wanted


def _state_name(record: Record) -> str:
    if record.state is State.WAITING:
        return "waiting"
    if record.state is not State.DONE:
        return "skipped"
    return "fetched" if record.attempt and record.attempt.status else "failed"


def _reason(reader: JobReader, record: Record) -> str | None:
    if record.state is not State.WAITING:
        return record.skip_reason or (record.attempt.error if record.attempt else None)
    if record.link.host in read_steering(reader)[0].paused:
        return "its host is paused"
    notes = reader.notes()
    for state, waiting in reader.hosts():
        if state.host != record.link.host:
            continue
        if hold := hold_of(state, notes):
            return f"its host is held: {hold_text(hold)}"
        if reader.workers():
            return f"it is among {waiting:,} queued for its host"
    return "the job is not running"
