"""A worker's place among the others: its run, its share of the partitions, and their bells."""

import logging
import os
import secrets
import socket
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier import codec
from crawlerproj.frontier.model import JoinedRun, Worker, worker_name
from crawlerproj.frontier.protocol import JobLostError
from crawlerproj.frontier.redis import scripts
from crawlerproj.frontier.redis.connection import Connection
from crawlerproj.frontier.redis.layout import FORMAT_VERSION, JobKeys, check_format

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Bulletin:
    share: bytes
    """The partitions that this worker should hold."""
    rung: bytes
    """The partitions that got new work since the last bulletin."""
    anyone_seeding: bool


def parse_worker(worker_id: bytes) -> Worker:
    name, started_at, _ = worker_id.decode().rsplit(" ", 2)
    return Worker(name, float(started_at))


class Membership:
    def __init__(self, connection: Connection, keys: JobKeys, lease_ms: int) -> None:
        self.worker_id = f"{worker_name()} {time.time():.3f} {secrets.token_hex(4)}"
        self._connection = connection
        self._keys = keys
        self._lease_ms = lease_ms
        self._seeded = False
        self._last_bell = 0
        self._to_ring: set[int] = set()
        self._announced: set[int] = set()

    async def join(self, identity: Mapping[str, str]) -> JoinedRun | None:
        """None if the job must be migrated first."""
        label = self._connection.label
        pairs = chain.from_iterable(identity.items())
        call = scripts.JOIN(self._keys, self.worker_id, self._lease_ms, FORMAT_VERSION, *pairs)
        version, notes, *joined = await self._connection.run_one(call)
        check_format(label, version)
        texts = [text.decode() for text in notes]
        codec.check_identity(label, dict(zip(texts[::2], texts[1::2], strict=True)), identity)
        if version < FORMAT_VERSION:
            raise CrawlerError(
                f"workers of an older crawlerproj are on the job at {label}. Stop them, so that it "
                "can be upgraded. A killed one counts as alive for its FRONTIER_LEASE."
            )
        if not joined:
            return None
        run, began_it, risks = joined
        for risk in risks:
            logger.warning("Redis at %s can lose this crawl: %s.", label, risk.decode())
        return JoinedRun(run, bool(began_it), parse_worker(self.worker_id.encode()))

    async def claim_output(self, path: Path) -> None:
        file = f"{socket.gethostname()} ".encode() + os.fsencode(path.resolve())
        ended = b""
        while rival := await self._connection.run_one(
            scripts.CLAIM(self._keys, self.worker_id, file, ended)
        ):
            worker = parse_worker(rival)
            if not worker.has_ended_here:
                raise UsageError(
                    f"the worker {worker.name} is writing {path}. Give each worker a file of its "
                    "own, or export the job for all rows."
                )
            ended = rival

    async def announce(self, partitions: Iterable[int]) -> None:
        """Have these partitions dealt. Call it before adding to them, lest a crash hide them."""
        if new := set(partitions) - self._announced:
            await self._attend(bytes(new), renew=False)
            self._announced |= new

    def ring(self, partitions: Iterable[int]) -> None:
        """Tell the holders, with the next `attend`, that these partitions have new work.

        A bell that dies with its worker only delays that work, until the holder's next heartbeat.
        """
        self._to_ring.update(partitions)

    async def attend(self) -> Bulletin:
        """The first call ends this worker's seeding, and so gets it a share."""
        self._seeded = True
        ringing, self._to_ring = bytes(self._to_ring), set()
        bulletin, self._last_bell = await self._attend(ringing, renew=False)
        return bulletin

    async def renew(self) -> None:
        await self._attend(b"", renew=True)

    async def leave(self) -> None:
        await self._connection.run_one(scripts.LEAVE(self._keys, self.worker_id))

    async def _attend(self, ringing: bytes, *, renew: bool) -> tuple[Bulletin, int]:
        call = (self.worker_id, self._lease_ms, int(renew), int(self._seeded), self._last_bell)
        reply = await self._connection.run_one(scripts.ATTEND(self._keys, *call, ringing))
        if reply is None:
            raise JobLostError(
                f"the job at {self._connection.label} is gone: it was deleted, or Redis evicted "
                "its keys or restarted without its append-only file"
            )
        share, rung, seeding, last_bell = reply
        return Bulletin(share, rung, bool(seeding)), last_bell
