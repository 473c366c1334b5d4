"""A request's outcome while it is being put together, and how it becomes the `Outcome`."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.errors import describe
from crawlerproj.core.failures import FailureKind, http_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import ScrapeResult, timestamp
from crawlerproj.engine.conditional import has_conditions
from crawlerproj.engine.messages import fetch_error_of
from crawlerproj.engine.meta import DURATION
from crawlerproj.engine.stored_items import StoredItem, put_items
from crawlerproj.engine.stored_requests import Carrier
from crawlerproj.frontier.model import Lease, Link, Outcome, PipelineInput, Purpose, Visit
from crawlerproj.items import Links
from crawlerproj.page.identity import Identity

Result = Response | Request | Failure
"""What the downloader gives: a response, a request in its place, or a failure."""

SKIPPED_FAILURES = {
    FailureKind.DISALLOWED: "disallowed by robots.txt",
    FailureKind.PRIVATE_ADDRESS: "on a private address",
    FailureKind.NOT_ARCHIVED: "not in the archive",
}
"""A request that fails in one of these ways, and gives no item, ends as a skip."""
_OPT_OUTS = ("x-robots-tag", "tdm-reservation", "content-usage")
_NOT_ARCHIVED = (Purpose.SITEMAP, Purpose.OUTSIDE)


@dataclass(slots=True, eq=False, weakref_slot=True)
class Draft:
    """Each step of the path adds its part."""

    link: Link | None
    request: Request | None = None
    previous: Visit | None = None
    is_open: bool = True
    began_at: float = field(default_factory=time.monotonic)

    # From `send`.
    exchange: Exchange | None = None
    """The request and its response as they went over the wire, before any middleware."""
    side_exchanges: list[Exchange] = field(default_factory=list)
    lacking_downloads: int = 0
    """Those on its behalf, such as a media pipeline's, that their host has not served."""
    identity: Identity | None = None
    replayed: Capture | None = None
    """Where the response came from, in an offline run."""

    # From `render`.
    loaded: list[str] | None = None

    # From the scheduler.
    replacement: Request | None = None
    """What a downloader middleware returned in place of a response."""
    is_retry: bool = False
    """Whether the replacement asks for the same URL again, under the same lease."""
    redirect: Link | None = None
    follow_ups: list[Link] = field(default_factory=list)
    carriers: list[Carrier] = field(default_factory=list)
    unfiltered: dict[bytes, int] = field(default_factory=dict)
    """How many follow-ups with `dont_filter` have had each fingerprint."""

    # From the callback and the pipelines.
    batches: list[Links] = field(default_factory=list)
    is_shell: bool = False
    row: ScrapeResult | None = None
    """The spider's own account of the fetch, if it gave one."""
    items: list[StoredItem] = field(default_factory=list)
    pipeline_inputs: list[PipelineInput] = field(default_factory=list)
    has_dropped_item: bool = False
    made_requests: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    """What it has added to the statistics."""
    error: str | None = None
    """What a callback or a pipeline raised."""

    def note_error(self, culprit: str, error: BaseException) -> None:
        self.error = self.error or f"{FailureKind.PARSE}: {culprit} raised {describe(error)}"


START = Draft(None, is_open=False)
"""Stands for the spider's `start()`."""

current_draft: ContextVar[Draft | None] = ContextVar("current_draft", default=None)
"""Each request has a task of its own, so this finds it from any code that runs on its behalf."""


def open_draft() -> Draft | None:
    draft = current_draft.get()
    return draft if draft and draft.is_open else None


def is_unchanged(lease: Lease, result: Result) -> bool:
    """Say whether this is a 304 on a recrawl. Its items and follow-ups are in the job already."""
    if not (isinstance(result, Response) and result.status == 304 and has_conditions(result)):
        return False
    return lease.previous is not None and lease.previous.good_version is lease.previous


def outcome_of(lease: Lease, draft: Draft, result: Result, *, run: int, archiving: bool) -> Outcome:
    """Return the outcome of this attempt alone. `Versions` then sets it beside earlier ones."""
    outcome = Outcome(lease, exchanges=draft.side_exchanges)
    link, previous, exchange = lease.link, lease.previous, draft.exchange
    if isinstance(result, Failure) and not draft.items and (why := _skip_reason(result, previous)):
        outcome.skip_reason = why
        return outcome
    is_archived = archiving and link.host and link.purpose not in _NOT_ARCHIVED
    if previous and exchange and is_unchanged(lease, result):
        visit = replace(previous, run=run, fetched_at=timestamp(), failed_attempt=None)
        visit.opt_out_headers = _opt_out_headers(exchange.reply, visit.opt_out_headers)
    else:
        visit = _visit(draft, result, exchange, run)
        if exchange and (previous or not is_archived):  # Otherwise the archive's helpers hash it.
            visit.content_hash = exchange.content_hash or exchange.reply.body_hash()
        if draft.row and not draft.items and not draft.error:
            culprit = "pipeline" if draft.has_dropped_item else "middleware"
            outcome.skip_reason = f"dropped by a {culprit}"
        is_result = not (draft.redirect or draft.replacement or link.is_sitemap or link.is_probe)
        visit.is_empty_result = is_result and not (draft.items or outcome.skip_reason)
        visit.change = "new" if visit.is_result else None
        if outcome.skip_reason or link.is_sitemap:
            visit.etag = visit.last_modified = None
    if draft.replayed:
        _date_back(visit, draft.replayed, previous)
    outcome.visit = visit
    if exchange and is_archived:
        exchange.fetched_at, exchange.content_hash = visit.fetched_at, visit.content_hash or ""
        exchange.unchanged = visit.capture and visit.capture.served
        outcome.exchanges = [exchange, *draft.side_exchanges]
    return outcome


def _visit(draft: Draft, result: Result, exchange: Exchange | None, run: int) -> Visit:
    assert draft.request is not None
    reply = exchange.reply if exchange else None
    if row := draft.row:
        visit = Visit(run, row.fetched_at, row.status, row.error, row.duration_ms)
    else:
        answer = result if isinstance(result, Response) else reply
        status = answer.status if answer else None
        duration_ms = draft.request.meta.get(DURATION, 0)
        visit = Visit(run, timestamp(), status, _error_text(result), duration_ms)
    visit.error = visit.error or draft.error
    visit.is_shell, visit.loaded = draft.is_shell, draft.loaded
    put_items(visit, draft.items)
    visit.pipeline_inputs = draft.pipeline_inputs or None
    if draft.redirect:
        visit.location, visit.next_key = draft.redirect.url, draft.redirect.key.hex()
    for batch in draft.batches:
        visit.listed = batch.listed or visit.listed
        visit.never_changing = batch.never_changing or visit.never_changing
    if reply:
        visit.content_type = reply.content_type
        visit.digest, visit.template = draft.identity or (None, None)
        visit.opt_out_headers = _opt_out_headers(reply, None)
        if visit.error is None and 200 <= reply.status < 300:
            visit.etag = reply.header("etag")
            visit.last_modified = reply.header("last-modified")
    return visit


def _date_back(visit: Visit, capture: Capture, previous: Visit | None) -> None:
    """Make the visit that of the archived fetch, which a 304 may have confirmed since."""
    visit.capture, visit.content_hash = capture, capture.content_hash
    visit.fetched_at = capture.fetched_at
    if previous and previous.capture == capture:
        visit.content_hash, visit.opt_out_headers = previous.content_hash, previous.opt_out_headers
        visit.loaded = previous.loaded


def _opt_out_headers(reply: Reply, earlier: list[str] | None) -> list[str] | None:
    """As in a cache, a header that a 304 leaves out stays as it was."""
    sent = [
        f"{name.lower()}: {value}" for name, value in reply.headers if name.lower() in _OPT_OUTS
    ]
    names = tuple(line.partition(" ")[0] for line in sent)
    return sorted(sent + [line for line in earlier or () if not line.startswith(names)]) or None


def _skip_reason(failure: Failure, previous: Visit | None) -> str | None:
    if error := fetch_error_of(failure.value):
        if error.kind is not FailureKind.DISALLOWED and previous and previous.good_version:
            return None  # That is nothing against the page.
        return SKIPPED_FAILURES.get(error.kind) if error.kind else None
    if isinstance(failure.value, IgnoreRequest):
        return str(failure.value) or "ignored by a middleware"
    return None


def _error_text(result: Result) -> str | None:
    if isinstance(result, Failure) and result.value is not None:
        error = fetch_error_of(result.value)
        return error.text if error else describe(result.value)
    if isinstance(result, Response) and result.status >= 400:
        return http_error(result.status).text
    return None
