"""The verbs that every back end offers.

A back end stores links and says which worker holds which host. The holder keeps that host's clock
in memory (see `dispatcher`), so no back end is asked anything per request. Every method raises
`CrawlerError` when the store is damaged, full or of a newer format.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier.model import (
    HostChanges,
    HostState,
    JoinedRun,
    Lease,
    Link,
    Outcome,
    Record,
    State,
    Worker,
)
from crawlerproj.frontier.orders import Order

ARCHIVE_FOLDER = "warc"
"""Where a job folder keeps its archive, unless `CONTENT_STORE` names another place."""


class JobLostError(CrawlerError):
    """The store has lost the job, or part of it, so that a resume cannot help."""


class NewerFormatError(CrawlerError):
    def __init__(self, job: str, version: int, newest: int) -> None:
        super().__init__(
            f"the job {job} has format {version}, and this crawlerproj reads up to {newest}: "
            "upgrade crawlerproj"
        )


class JobReader(Protocol):
    """A job seen from outside, running or not. Calls block, and change nothing."""

    def notes(self) -> dict[str, str]:
        """The job's facts about itself, such as `spider`, `start` and `content_store`."""

    def records(self, *states: State) -> Iterator[Record]:
        """Stream each record in these states, or in any, once, in no fixed order."""

    def record(self, host: str, key: bytes) -> Record | None: ...

    def stored_after(self, cursor: str | None) -> tuple[list[Record], str]:
        """A batch of the records whose visit was stored after `cursor`, and the next cursor.

        None is the beginning. The batch is empty only when the reader has caught up. Each visit
        comes once, in its record as that is now, unless a later one replaces it before it is read.
        """

    def values(self, names: Collection[str]) -> dict[str, str]:
        """The named values that are set. See `Frontier.set_values`."""

    def orders(self, after: int) -> list[Order]:
        """As `Frontier.orders`."""

    def counts(self) -> dict[str, int]:
        """How many records have each `Record.label`. Labels with none are left out."""

    def hosts(self) -> Iterator[tuple[HostState, int]]:
        """Each host that has waiting links, with their number."""

    def workers(self) -> list[Worker]:
        """The workers that are alive now."""

    def close(self) -> None: ...


class JobControl(Protocol):
    """Changes to a job from outside, which need no worker and wait for none. Calls block."""

    def give(self, orders: Sequence[Order]) -> None:
        """Append to the job's log of orders."""

    def set_values(self, values: Mapping[str, str | None]) -> None:
        """As `Frontier.set_values`, for a job that has had a run of this version."""

    def delete(self) -> None:
        """Remove all but the archive. Raises `CrawlerError` if a worker is alive."""

    def close(self) -> None: ...


class Frontier(Protocol):
    """One worker's hold on a job. Calls may overlap, from tasks of one event loop."""

    poll_interval: float | None
    """Seconds until the next poll, or None if only this worker's own calls can bring news.

    Read it after each poll: it is 0 while grants are left over from a full batch.
    """

    async def open(self, identity: Mapping[str, str]) -> JoinedRun:
        """Create or join the job, and keep `identity` among its notes.

        Raises `UsageError` if a stored note differs from `identity`.
        """

    def reader(self) -> JobReader:
        """A new reader of this job, which the caller closes."""

    async def set_notes(self, notes: Mapping[str, str]) -> None: ...

    async def get_values(self, names: Collection[str]) -> dict[str, str]:
        """The named values that are set."""

    async def set_values(self, values: Mapping[str, str | None]) -> None:
        """Keep texts by name, such as each host's cookies. None deletes one.

        Unlike the notes, they are never read all at once, so there may be millions.
        """

    async def forget_values(self, prefix: str) -> None:
        """Delete the values whose names begin so. The prefix holds no wildcard."""

    async def orders(self, after: int) -> list[Order]:
        """A batch of the orders with a number above `after`, oldest first. Empty if there are none.

        It costs one command or one look at a file, so it may be asked every second.
        """

    async def claim_output(self, path: Path) -> None:
        """Reserve a file for as long as this worker lives.

        Raises `UsageError` if another live worker of the job, on this machine, has claimed it.
        """

    async def add(self, links: Sequence[Link]) -> list[bool]:
        """Store new links: as WAITING, or as REFUSED if they carry a refusal.

        A known key changes only when the link has no refusal: a REFUSED record is replaced and
        queued, and a queued link that is not leased is replaced by a shallower one.

        Says for each link whether it was new: its key was unknown, or its record was REFUSED. If a
        server's reply is lost on the way, a new link is stored but said to be known.
        """

    async def rewrite(self, records: Sequence[Record]) -> None:
        """Replace known records. Those given as WAITING are queued.

        One that is WAITING gives way only to a REFUSED one, and only while it is not leased.
        """

    async def forget(self, links: Sequence[Link]) -> None:
        """Delete these links' records, unless they are WAITING."""

    async def poll(self) -> HostChanges:
        """Report hosts lost, and hosts held that have links to lease.

        A host is granted when it is taken over with waiting links, and again when links were
        queued for it after its queue ran dry. A spare grant is harmless. A host set aside in this
        run is not granted. A host whose links are long finished may be reported as lost, so that
        it can be forgotten.
        """

    def holds(self, lease: Lease) -> bool:
        """Whether a request for this lease may start now. Asks no server."""

    async def lease(self, wanted: Mapping[str, int]) -> dict[str, list[Lease]]:
        """Lease up to so many links of each host: by priority, then shallowest, then oldest.

        Fewer than wanted means that the host has no more until its next grant. A lease lasts as
        long as this worker holds the host; unfinished ones go to the next holder.
        """

    async def release(self, leases: Sequence[Lease]) -> None:
        """Put unfinished leases back in their old places. No grant follows: just lease again."""

    async def originals(self, content_hashes: Collection[str]) -> dict[str, Capture]:
        """The stored payloads among these hashes.

        On Redis, a crash can lose those of the last `finish`, which costs one more copy of each.
        """

    async def finish(
        self,
        outcomes: Sequence[Outcome],
        hosts: Sequence[HostState],
        *,
        links: Sequence[Link] = (),
        values: Mapping[str, str | None] = {},
    ) -> list[bool]:
        """Add `links`, store outcomes and host states, and set `values`, in that order.

        A folder does it all in one transaction. On Redis, each host's part is atomic.

        Says for each outcome whether it was stored: one with a void lease is not, nor is the state
        of a host that is lost. The first `reusable` capture of a hash becomes its original.
        """

    async def close(self) -> None:
        """Leave the job. Unfinished leases wait again."""
