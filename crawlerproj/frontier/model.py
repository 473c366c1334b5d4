"""What a job stores, on any back end."""

import os
import socket
import time
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.failures import GONE_STATUSES, kind_of

_LOADED_AT = time.time()

TDM_PATH = "/.well-known/tdmrep.json"
"""Where a site reserves its text and data mining rights."""
MISSING_PATH = "/crawlerprojprobeqzvxkwjh"
"""What an audit asks for, as a page that cannot exist."""

KEPT = ", earlier version kept"
"""Ends the label of a record whose good version has outlived a failure."""

PipelineInput = tuple[str, str, bool]
"""A pipeline, the item that it got (empty if the same as the last), and whether it dropped it."""


class State(StrEnum):
    WAITING = "waiting"
    """Queued or leased."""
    DONE = "done"
    REFUSED = "refused"
    """Skipped when it was found. Another path to it, such as a shorter one, can still queue it."""
    SKIPPED = "skipped"
    """Skipped when its turn came."""


class Purpose(IntEnum):
    """Why a URL is fetched. The numbers are stored."""

    PAGE = 0
    SITEMAP = 1
    ASSET = 2
    """Something that a page embeds."""
    OUTSIDE = 3
    """A link that leaves the scope, and is only checked."""
    REQUEST = 4
    """The spider made a Scrapy request for it."""


@dataclass(slots=True)
class Link:
    """A URL to fetch, and how the job came by it."""

    key: bytes
    """16 bytes. Links with one key are one piece of work, and always have one host."""
    url: str
    host: str
    """Empty for a list entry that is no URL."""
    depth: int = 0
    referrer: str | None = None
    chain: tuple[str, ...] = ()
    """The URLs that redirected here, first to last."""
    entries: tuple[str, ...] = ()
    """The list entries, as given, that each get this URL's row."""
    purpose: Purpose = Purpose.PAGE
    refusal: str | None = None
    """Why it is not to be fetched: one of a few fixed texts."""
    priority: int = 0
    """Among the links of one host, higher ones go first."""
    request: str | None = None
    """A request that is more than its URL, in a form that only the add-on reads."""

    @property
    def is_page(self) -> bool:
        """Whether it is neither an asset, a sitemap nor an outside link."""
        return self.purpose in (Purpose.PAGE, Purpose.REQUEST)

    @property
    def is_sitemap(self) -> bool:
        return self.purpose is Purpose.SITEMAP

    @property
    def is_probe(self) -> bool:
        """Whether no page names it, and we ask for it only to learn about its site."""
        path = TDM_PATH if self.purpose is Purpose.ASSET else MISSING_PATH
        return (self.chain[0] if self.chain else self.url).endswith(path)


@dataclass(slots=True)
class Visit:
    """What fetching a link left behind. `job.versions` decides what stays of earlier ones."""

    run: int
    """The run of the latest attempt."""
    fetched_at: str
    status: int | None
    error: str | None
    duration_ms: int
    rows: str | None = None
    """Its items, each as one line of JSON. None if it gave none."""
    content_type: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    location: str | None = None
    """A redirect's absolute target."""
    next_key: str | None = None
    """The key, in hex, under which that target was queued."""
    content_hash: str | None = None
    """SHA-256, in hex, of the body. It is there with the archive off, too."""
    capture: Capture | None = None
    never_changing: list[str] | None = None
    """For a sitemap, its URLs with `changefreq=never`."""
    listed: list[str] | None = None
    """For a sitemap, the page URLs in it."""
    pickled_items: str | None = None
    """The items of `rows` as objects, if JSON cannot bring them back. Only feeds read them."""
    pipeline_inputs: list[PipelineInput] | None = None
    """The items as the pipelines got them, if any pipeline needs them again after a stop."""
    writer: str = ""
    serial: int = 0
    """The process that stored it, and its number there, if an output must know its own rows."""
    is_empty_result: bool = False
    """It gave no item, yet it succeeded or failed as a page does. A sitemap or a hop is neither."""
    loaded: list[str] | None = None
    """For a rendered page, the URLs of its files and data. Each has an `exchange_name`."""
    is_shell: bool = False
    """It was not rendered, and is almost empty but for its scripts."""
    digest: str | None = None
    template: str | None = None
    """These two are the page's `Identity`, once a round has needed it."""
    opt_out_headers: list[str] | None = None
    """The headers that may limit its use, as "name: value". A 304 can bring new ones."""
    first_seen_at: str | None = None
    """When this version was first fetched, if that was in an earlier round."""
    change: str | None = None
    """How it differs from the version at its round's start: new, changed, unchanged or gone."""
    before: "Visit | None" = None
    """That version, unless there was none, or it is unchanged and so is the archived response."""
    failed_attempt: "Visit | None" = None
    """The latest attempt, if that failed and this good version stays in its place."""
    earlier_good: "Visit | None" = None
    """The last good version, if this is a list's failure, whose row does take its place."""

    @property
    def is_result(self) -> bool:
        return bool(self.rows or self.is_empty_result)

    @property
    def is_success(self) -> bool:
        return self.error is None and 200 <= (self.status or 0) < 300

    @property
    def is_gone(self) -> bool:
        return self.status in GONE_STATUSES

    @property
    def says_nothing(self) -> bool:
        """Whether it is a failure that tells nothing of the page."""
        return self.error is not None and not self.is_gone

    @property
    def latest_attempt(self) -> "Visit":
        return self.failed_attempt or self

    @property
    def good_version(self) -> "Visit | None":
        return self.earlier_good or (self if self.status and self.error is None else None)


@dataclass(slots=True)
class Record:
    """All that a job knows of one link."""

    link: Link
    state: State
    visit: Visit | None = None
    """The version that its rows come from. A link that waits for a recrawl still has it."""
    skip_reason: str | None = None
    """Set in the states REFUSED and SKIPPED."""

    @property
    def attempt(self) -> Visit | None:
        """The latest fetch, good or not. A skip has a visit without one, to say that it is gone."""
        visit = self.visit
        return (
            visit.latest_attempt if visit and (visit.status or visit.error or visit.rows) else None
        )

    @property
    def archived(self) -> "Record":
        """The record with its last good version, even where a list's row reports a failure."""
        good = self.visit and self.visit.earlier_good
        return replace(self, visit=good) if good else self

    @property
    def label(self) -> str:
        """What this record counts as in `JobReader.counts`."""
        if self.state is State.WAITING:
            return "waiting"
        if self.skip_reason is not None:
            return f"skipped:{self.skip_reason}"
        if self.visit is None or not self.visit.is_result:
            return "no row"
        if (error := self.visit.latest_attempt.error) is None:
            return "succeeded"
        return f"failed:{kind_of(error) or 'Other'}{KEPT if self.visit.failed_attempt else ''}"


NOT_LEASED = -1
"""The token of work that never waited in the frontier: a request that cannot be stored, say."""


@dataclass(slots=True)
class Lease:
    """The right to fetch a link and to store its outcome."""

    link: Link
    previous: Visit | None = None
    token: int = 0
    """The fencing token under which the host was held, or `NOT_LEASED`."""

    @property
    def is_real(self) -> bool:
        return self.token != NOT_LEASED


@dataclass(slots=True)
class Outcome:
    """What became of a lease: a visit, a skip, or both."""

    lease: Lease
    visit: Visit | None = None
    skip_reason: str | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    """What is archived with it: the link's own exchange, and those made on its behalf."""

    @property
    def record(self) -> Record:
        state = State.DONE if self.skip_reason is None else State.SKIPPED
        return Record(self.lease.link, state, self.visit, self.skip_reason)


@dataclass(slots=True)
class HostState:
    """What the next run or worker must know to stay polite to a host."""

    host: str
    run: int = 0
    """The run that `pages` and `set_aside` speak of."""
    pages: int = 0
    set_aside: str | None = None
    """Why the host's URLs stay queued for the rest of that run."""
    crawl_delay: float = 0.0
    held_until: float = 0.0
    """Unix time, on this machine's clock. A shared back end converts to and from its own."""
    hold_reason: str | None = None
    good_origin: str | None = None
    """An origin of this host that has answered a request for a page."""
    good_page: str | None = None
    """The page that it last served well."""


@dataclass(slots=True)
class Grant:
    """A host that this worker holds, and that has links to lease."""

    state: HostState
    inherited: bool
    """An earlier run or another worker may have sent it a request up to the moment of taking it."""


@dataclass(slots=True)
class HostChanges:
    """What changed since the last `Frontier.poll`. Apply `lost` first."""

    grants: list[Grant] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """Hosts that this worker no longer holds. Its leases on them are void."""
    done: bool = False
    """Nothing is waiting anywhere in the job, but on hosts that are set aside for this run."""


@dataclass(frozen=True, slots=True)
class JoinedRun:
    number: int
    """From 1. Workers that overlap in time share a run."""
    first_worker: bool
    """Whether this worker began the run."""
    worker: "Worker | None" = field(default=None, compare=False)
    """How the others know it, in a shared job."""


@dataclass(frozen=True, slots=True)
class Worker:
    name: str
    """`hostname:pid`."""
    started_at: float

    @property
    def has_ended_here(self) -> bool:
        """Whether it ran on this machine, and has ended. Redis counts it as alive for a while."""
        host, _, pid = self.name.rpartition(":")
        if host != socket.gethostname():
            return False
        if int(pid) == os.getpid():  # In a container, each start may get the same one.
            return self.started_at < _LOADED_AT - 0.001
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
