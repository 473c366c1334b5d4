"""What a job stores, on any back end."""

from dataclasses import dataclass, field
from enum import StrEnum

from crawlerproj.core.capture import Capture
from crawlerproj.core.failures import kind_of


class State(StrEnum):
    WAITING = "waiting"
    """Queued or leased."""
    DONE = "done"
    REFUSED = "refused"
    """Skipped when it was found. Another path to it, such as a shorter one, can still queue it."""
    SKIPPED = "skipped"
    """Skipped when its turn came."""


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
    is_sitemap: bool = False
    refusal: str | None = None
    """Why it is not to be fetched: one of a few fixed texts."""


@dataclass(slots=True)
class Visit:
    """What fetching a link left behind."""

    run: int
    fetched_at: str
    status: int | None
    error: str | None
    duration_ms: int
    item: str | None = None
    """The row as one line of JSON. None for what gives no row: a sitemap, a list's redirect."""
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


@dataclass(slots=True)
class Record:
    """All that a job knows of one link."""

    link: Link
    state: State
    visit: Visit | None = None
    """The latest visit. A link that waits for a recrawl still has its earlier one."""
    skip_reason: str | None = None
    """Set in the states REFUSED and SKIPPED."""

    @property
    def label(self) -> str:
        """What this record counts as in `JobReader.counts`."""
        if self.state is State.WAITING:
            return "waiting"
        if self.skip_reason is not None:
            return f"skipped:{self.skip_reason}"
        if self.visit is None or self.visit.item is None:
            return "no row"
        if self.visit.error is None:
            return "succeeded"
        return f"failed:{kind_of(self.visit.error) or 'Other'}"


@dataclass(slots=True)
class Lease:
    """The right to fetch a link and to store its outcome."""

    link: Link
    previous: Visit | None = None
    token: int = 0
    """The fencing token under which the host was held."""


@dataclass(slots=True)
class Outcome:
    lease: Lease
    visit: Visit | None = None
    skip_reason: str | None = None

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
    gate: list[str] | None = None
    """The URL and Set-Cookie values of its latest redirect that set cookies."""


@dataclass(slots=True)
class Grant:
    """A host that this worker holds, and that has links to lease."""

    state: HostState
    inherited: bool
    """An earlier run or another worker may have sent it a request up to the moment of taking it."""


@dataclass(slots=True)
class News:
    """What changed since the last `Frontier.poll`. Apply `lost` first."""

    grants: list[Grant] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """Hosts that this worker no longer holds. Its leases on them are void."""
    done: bool = False
    """Nothing is waiting anywhere in the job, but on hosts that are set aside for this run."""


@dataclass(frozen=True, slots=True)
class Run:
    number: int
    """From 1. Workers that overlap in time share a run."""
    first_worker: bool
    """Whether this worker began the run."""


@dataclass(frozen=True, slots=True)
class Worker:
    name: str
    """`hostname:pid`."""
    started_at: float
