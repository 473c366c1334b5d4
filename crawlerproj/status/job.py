"""A job's state, as the object that `status --json` prints and as text."""

import heapq
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.output import printable
from crawlerproj.core.result import timestamp
from crawlerproj.core.secrecy import hide_in_command, hide_in_text
from crawlerproj.core.summary import summary_line
from crawlerproj.core.urls import redact
from crawlerproj.frontier.jobs import counts_of
from crawlerproj.frontier.model import HostState
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import RoundState, noted_round, round_of
from crawlerproj.steering.state import read_steering

FORMAT_VERSION = 1
_HOSTS_SHOWN = 10


def job_status(reader: JobReader, job: str) -> dict[str, Any]:
    notes, labels, workers = reader.notes(), counts_of(reader), reader.workers()
    counts, errors, skips = job_counts(reader)
    hosts = list(reader.hosts())
    busiest = heapq.nsmallest(_HOSTS_SHOWN, hosts, key=_most_waiting_first)
    held = [(state, count) for state, count in hosts if hold_of(state, notes)]
    steering, urls_to_add = read_steering(reader)
    current = round_of(reader)
    return {
        "version": FORMAT_VERSION,
        "job": redact(job),
        "spider": notes.get("spider"),
        "start": (start := notes.get("start")) and hide_in_text(start),
        "command": (command := notes.get("command")) and _without_secrets(command),
        "state": state_of(labels, notes, bool(workers), urls_to_add),
        "round": {"number": current.number, "state": current.state, "failure": current.failure},
        "counts": counts,
        "errors": errors,
        "skips": skips,
        "workers": [
            {"name": worker.name, "started_at": timestamp(worker.started_at)} for worker in workers
        ],
        "waiting_hosts": len(hosts),
        "busiest_hosts": [
            {"host": state.host, "waiting": count, "crawl_delay": state.crawl_delay}
            for state, count in busiest
        ],
        "held_hosts": [
            {"host": state.host, "waiting": count, **hold_of(state, notes)}
            for state, count in sorted(held, key=_most_waiting_first)
        ],
        "steering": {
            "denied": steering.denied,
            "paused": sorted(steering.paused),
            "delays": dict(sorted(steering.delays.items())),
            "urls_to_add": urls_to_add,
            "stopping": bool(workers) and steering.stops(int(notes.get("run", 1))),
        },
    }


def job_counts(reader: JobReader) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """Return a job's totals, its failures by kind, and its skips by reason."""
    labels = counts_of(reader)
    errors, skips = _with_prefix(labels, "failed:"), _with_prefix(labels, "skipped:")
    totals = {
        "total": sum(labels.values()),
        "succeeded": labels.get("succeeded", 0),
        "failed": sum(errors.values()),
        "skipped": sum(skips.values()),
        "waiting": labels.get("waiting", 0),
        "without_row": labels.get("no row", 0),
    }
    return totals, errors, skips


def _without_secrets(command: str) -> str:
    """Hide the secrets that an earlier release left in a stored command."""
    try:
        return shlex.join(hide_in_command(shlex.split(command)))
    except ValueError as error:
        raise CrawlerError(f"the job's command is damaged: {error}") from error


def state_of(
    labels: Mapping[str, int], notes: Mapping[str, str], has_workers: bool, urls_to_add: int
) -> str:
    if has_workers:
        return "running"
    if (last := noted_round(notes)) and last.state is not RoundState.COMPLETE:
        return "stopped"
    began = any(labels.values())  # Without any URL, it failed before its seeds.
    return "finished" if began and not labels.get("waiting") and not urls_to_add else "stopped"


def hold_of(state: HostState, notes: Mapping[str, str]) -> dict[str, str | None]:
    """Why a host gets no requests, and until when (None: the next run). Empty if it gets them."""
    if state.set_aside and notes.get("run") == str(state.run):
        return {"reason": state.set_aside, "until": None}
    if state.hold_reason and state.held_until > time.time():
        return {"reason": state.hold_reason, "until": timestamp(state.held_until)}
    return {}


def hold_text(hold: Mapping[str, Any]) -> str:
    until = moment_text(hold["until"]) if hold["until"] else "the next run"
    return f"{hold['reason']} (until {until})"


def moment_text(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:19]} UTC"


def status_lines(status: Mapping[str, Any]) -> Iterator[str]:
    counts = status["counts"]
    yield summary_line("Job", status["job"])
    yield summary_line("Spider", " ".join(filter(None, (status["spider"], status["start"]))))
    yield summary_line("State", status["state"])
    if (current := status["round"])["number"] > 1 or current["failure"]:
        cause = f": {current['failure']}" if current["failure"] else ""
        yield summary_line("Round", f"{current['number']}, {current['state']}{cause}")
    if status["state"] == "stopped" and status["command"]:
        program = status["command"].partition(" ")[0]
        yield summary_line("Command", status["command"])
        yield summary_line("Resume with", printable(shlex.join([program, "resume", status["job"]])))
    yield ""
    yield summary_line("Total URLs", f"{counts['total']:,}")
    for name in ("succeeded", "failed", "skipped", "waiting"):
        yield summary_line(name.title(), f"{counts[name]:,}")
    if counts["without_row"]:
        yield summary_line(
            "No row", f"{counts['without_row']:,} (sitemaps, probes, a list's redirects)"
        )

    yield from _section("Errors", [f"{n:>9,}  {kind}" for kind, n in status["errors"].items()])
    yield from _section("Skips", [f"{n:>9,}  {reason}" for reason, n in status["skips"].items()])
    busiest = [_host_line(host, _delay_text(host)) for host in status["busiest_hosts"]]
    yield from _section("Busiest hosts, by URLs waiting", busiest, status["waiting_hosts"])
    held = [_host_line(host, hold_text(host)) for host in status["held_hosts"]]
    yield from _section("Held hosts", held[:_HOSTS_SHOWN], len(held))
    yield from _section("Steering", [f"  {line}" for line in _steering_lines(status["steering"])])
    workers = [f"  {w['name']}  since {moment_text(w['started_at'])}" for w in status["workers"]]
    yield from _section("Workers", workers)


def _steering_lines(steering: Mapping[str, Any]) -> Iterator[str]:
    if steering["stopping"]:
        yield "The workers were told to stop"
    if steering["urls_to_add"]:
        yield f"Added URLs that no worker has taken up yet: {steering['urls_to_add']:,}"
    yield from (f"Denied: {pattern}" for pattern in steering["denied"])
    yield from (f"Paused: {host}" for host in steering["paused"])
    yield from (f"Delay: {host} {seconds:g}s" for host, seconds in steering["delays"].items())


def _with_prefix(labels: Mapping[str, int], prefix: str) -> dict[str, int]:
    ranked = Counter(dict(sorted(labels.items()))).most_common()
    return {label.removeprefix(prefix): n for label, n in ranked if label.startswith(prefix)}


def _most_waiting_first(host: tuple[HostState, int]) -> tuple[int, str]:
    return -host[1], host[0].host


def _delay_text(host: Mapping[str, Any]) -> str:
    return f"Crawl-delay {host['crawl_delay']:g}s" if host["crawl_delay"] else ""


def _host_line(host: Mapping[str, Any], remark: str) -> str:
    return f"{host['waiting']:>9,}  {host['host'] or '(no URL)'}  {remark}".rstrip()


def _section(title: str, lines: list[str], total: int = 0) -> Iterator[str]:
    if lines:
        yield from ("", title, *map(printable, lines))
    if total > len(lines):
        yield f"{'':>9}  and {total - len(lines):,} more"
