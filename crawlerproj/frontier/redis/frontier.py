"""The frontier's verbs on Redis."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.frontier.model import (
    Grant,
    HostChanges,
    HostState,
    JoinedRun,
    Lease,
    Link,
    Outcome,
    Record,
    State,
)
from crawlerproj.frontier.orders import Order
from crawlerproj.frontier.redis import faults, packing, scripts
from crawlerproj.frontier.redis.address import parse_address
from crawlerproj.frontier.redis.census import Census
from crawlerproj.frontier.redis.connection import Connection
from crawlerproj.frontier.redis.holds import Hold, Holds
from crawlerproj.frontier.redis.layout import KeyLayout, partition_of
from crawlerproj.frontier.redis.membership import Bulletin, Membership
from crawlerproj.frontier.redis.migration import migrate
from crawlerproj.frontier.redis.order_log import order_read, orders_found
from crawlerproj.frontier.redis.originals import Originals
from crawlerproj.frontier.redis.reader import RedisReader
from crawlerproj.frontier.redis.values import ValueReader, value_writes

_SHORTEST_LEASE = 1.0
_HEARTBEATS_PER_LEASE = 5
_RECORDS_PER_SCRIPT = 500
"""Redis serves nobody else while a script runs."""
_FAREWELL_SECONDS = 2.0

_Arguments = defaultdict[Hold, list[str | bytes | int]]


class RedisFrontier:
    poll_interval: float | None = 0.1

    def __init__(self, url: str, *, lease_seconds: float) -> None:
        if not _SHORTEST_LEASE <= lease_seconds < float("inf"):
            raise UsageError(f"FRONTIER_LEASE is a number of seconds from {_SHORTEST_LEASE:g} up")
        address = parse_address(url)
        lease_ms = int(lease_seconds * 1000)
        self._url = url
        self._layout = KeyLayout(address.crawl)
        self._connection = Connection(address)
        self._membership = Membership(self._connection, self._layout.job, lease_ms)
        self._holds = Holds(self._connection, self._layout, self._membership.worker_id, lease_ms)
        self._census = Census(self._connection, self._layout, self._membership)
        self._originals = Originals(self._connection, self._layout)
        self._values = ValueReader(self._connection, self._layout)
        self._heartbeat_seconds = lease_seconds / _HEARTBEATS_PER_LEASE
        self._heartbeat: asyncio.Task[None] | None = None
        self._as_holder = asyncio.Lock()
        self._run = 0

    async def open(self, identity: Mapping[str, str]) -> JoinedRun:
        try:
            while (run := await self._membership.join(identity)) is None:
                await migrate(self._connection, self._layout)
        except BaseException:
            await self._connection.close()
            raise
        self._run = run.number
        self._heartbeat = asyncio.create_task(self._beat())
        return run

    def reader(self) -> RedisReader:
        return RedisReader(self._url)

    async def set_notes(self, notes: Mapping[str, str]) -> None:
        if notes:
            await self._connection.run_one(("HSET", self._layout.job.notes, *chain(*notes.items())))

    async def get_values(self, names: Collection[str]) -> dict[str, str]:
        return await self._values.get(names)

    async def set_values(self, values: Mapping[str, str | None]) -> None:
        await self._connection.run(value_writes(self._layout, values))

    async def forget_values(self, prefix: str) -> None:
        cursors = dict.fromkeys(self._layout.values, 0)
        while cursors:
            scans = [("HSCAN", key, at, "MATCH", f"{prefix}*") for key, at in cursors.items()]
            pages = dict(zip(cursors, await self._connection.run(scans), strict=True))
            found: list[scripts.Command] = [
                ("HDEL", key, *names) for key, (_, names) in pages.items() if names
            ]
            await self._connection.run(found)
            cursors = {key: at for key, (at, _) in pages.items() if at}

    async def orders(self, after: int) -> list[Order]:
        stored = await self._connection.run_one(order_read(self._layout, after))
        return orders_found(self._connection.label, after, stored)

    async def claim_output(self, path: Path) -> None:
        await self._membership.claim_output(path)

    async def add(self, links: Sequence[Link]) -> list[bool]:
        records = [
            Record(link, State.REFUSED if link.refusal else State.WAITING, None, link.refusal)
            for link in links
        ]
        return await self._store(scripts.ADD, records)

    async def rewrite(self, records: Sequence[Record]) -> None:
        await self._store(scripts.REWRITE, records)

    async def forget(self, links: Sequence[Link]) -> None:
        await self._store(scripts.FORGET, [Record(link, State.DONE) for link in links])

    async def poll(self) -> HostChanges:
        if self._heartbeat is not None and self._heartbeat.done():
            self._heartbeat.result()
        async with self._as_holder:
            bulletin = await self._attend()
            lost = await self._holds.keep_only(bulletin.share)
            lost += self._holds.forget_finished_hosts()
            await self._holds.take(bulletin.share, self._run)
            grants = await self._collect_grants()
            busy = grants or bulletin.anyone_seeding or any(hold.leased for hold in self._holds)
            # The last call would notice a Redis that is empty because it has lost the job.
            done = not busy and await self._census.is_empty(self._run)
            return HostChanges(grants, lost, done and not (await self._attend()).anyone_seeding)

    def holds(self, lease: Lease) -> bool:
        hold = self._hold_of(lease)
        return hold is not None and hold.allows(lease.link.host, lease.link.key)

    async def lease(self, wanted: Mapping[str, int]) -> dict[str, list[Lease]]:
        leases: dict[str, list[Lease]] = {host: [] for host in wanted}
        async with self._as_holder:
            arguments: _Arguments = defaultdict(list)
            for host, count in wanted.items():
                if (hold := self._holds.of(host)) and hold.takes_work and host in hold.hosts:
                    arguments[hold] += host, count
            replies = await self._holds.call(scripts.LEASE, arguments)
            with faults.unpacking(self._connection.label):
                for hold, keyed_records in replies.items():
                    for keyed in keyed_records:
                        record = packing.unpack_record(keyed[:16], keyed[16:])
                        link = record.link
                        hold.leased.setdefault(link.host, set()).add(link.key)
                        leases[link.host].append(Lease(link, record.visit, hold.token))
        return leases

    async def release(self, leases: Sequence[Lease]) -> None:
        async with self._as_holder:
            arguments: _Arguments = defaultdict(list)
            for lease in leases:
                if hold := self._hold_of(lease):
                    hold.forget(lease.link.host, lease.link.key)
                    arguments[hold].append(lease.link.key)
            await self._holds.call(scripts.UNLEASE, arguments)

    async def originals(self, content_hashes: Collection[str]) -> dict[str, Capture]:
        return await self._originals.find(content_hashes)

    async def finish(
        self,
        outcomes: Sequence[Outcome],
        hosts: Sequence[HostState],
        *,
        links: Sequence[Link] = (),
        values: Mapping[str, str | None] = {},
    ) -> list[bool]:
        # A host's state is of the hold that we have now, not of one taken while this call waits.
        held = [(h, s) for s in hosts if (h := self._holds.of(s.host)) and s.host in h.hosts]
        await self.add(links)
        async with self._as_holder:
            stored = await self._commit(outcomes, held)
        await self.set_values(values)
        await self._originals.offer(
            outcome.visit.capture.served
            for outcome, was_stored in zip(outcomes, stored, strict=True)
            if was_stored and outcome.visit and outcome.visit.capture
        )
        return stored

    async def close(self) -> None:
        heartbeat, self._heartbeat = self._heartbeat, None
        if heartbeat is not None:
            heartbeat.cancel()
            # If Redis is away, the lease runs out by itself.
            with suppress(TimeoutError, CrawlerError):
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await asyncio.gather(heartbeat, return_exceptions=True)
                    await self._originals.offers.wait()
                    await self._holds.release_all()
                    await self._membership.leave()
        self._originals.offers.cancel()
        with suppress(*faults.REDIS_ERRORS):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await self._connection.close()

    async def _beat(self) -> None:
        await asyncio.sleep(self._heartbeat_seconds)  # Joining was the first beat.
        while True:
            pause = asyncio.sleep(self._heartbeat_seconds)
            beats = self._membership.renew(), self._holds.renew()
            for result in await asyncio.gather(pause, *beats, return_exceptions=True):
                if isinstance(result, BaseException):
                    raise result

    async def _attend(self) -> Bulletin:
        bulletin = await self._membership.attend()
        self._holds.expect_grants(bulletin.rung)
        return bulletin

    def _hold_of(self, lease: Lease) -> Hold | None:
        hold = self._holds.of(lease.link.host)
        return hold if hold is not None and hold.token == lease.token else None

    async def _store(self, script: scripts.Script, records: Sequence[Record]) -> list[bool]:
        """Says for each record whether the script found it new."""
        keyed = [record.link.key + packing.pack_record(record) for record in records]
        positions: defaultdict[int, list[int]] = defaultdict(list)
        for position, record in enumerate(records):
            positions[partition_of(record.link.host)].append(position)
        await self._membership.announce(positions)
        were_new = [False] * len(records)
        # One script for each partition at a time, so that a retry cannot change their order.
        for start in range(0, max(map(len, positions.values()), default=0), _RECORDS_PER_SCRIPT):
            batches = {
                partition: batch
                for partition, own in positions.items()
                if (batch := own[start : start + _RECORDS_PER_SCRIPT])
            }
            replies = await self._connection.run(
                [
                    script(self._layout.partitions[partition], *(keyed[n] for n in batch))
                    for partition, batch in batches.items()
                ]
            )
            ready = []
            for (partition, batch), (has_grants, digits) in zip(
                batches.items(), replies, strict=True
            ):
                if has_grants:
                    ready.append(partition)
                for position, digit in zip(batch, digits.decode(), strict=False):
                    were_new[position] = digit == "1"
            self._membership.ring(self._holds.expect_grants(ready))
        return were_new

    async def _collect_grants(self) -> list[Grant]:
        due: dict[Hold, list[str]] = {h: [] for h in self._holds if h.has_grants and h.takes_work}
        for hold in due:
            hold.has_grants = False
        grants = []
        replies = await self._holds.call(scripts.GRANT, due)
        with faults.unpacking(self._connection.label):
            for hold, hosts in replies.items():
                for state in (packing.unpack_host(*host) for host in hosts):
                    grants.append(Grant(state, hold.inherited and state.host not in hold.hosts))
                    hold.hosts.add(state.host)
                    self._holds.finished_hosts.pop(state.host, None)
        return grants

    async def _commit(
        self, outcomes: Sequence[Outcome], hosts: Sequence[tuple[Hold, HostState]]
    ) -> list[bool]:
        positions: defaultdict[Hold, list[int]] = defaultdict(list)
        for position, outcome in enumerate(outcomes):
            if hold := self._hold_of(outcome.lease):
                positions[hold].append(position)
                hold.forget(outcome.lease.link.host, outcome.lease.link.key)
        arguments: _Arguments = defaultdict(lambda: [0])
        for hold, own in positions.items():
            records = (outcomes[position].record for position in own)
            arguments[hold] = [len(own), *(r.link.key + packing.pack_record(r) for r in records)]
        for hold, state in hosts:
            if self._holds.of(state.host) is hold:
                set_aside = bool(state.set_aside) and state.run == self._run
                arguments[hold] += state.host, *packing.pack_host(state), int(set_aside)
                if set_aside:
                    hold.leased.pop(state.host, None)
        stored = [False] * len(outcomes)
        for hold, (flags, emptied) in (await self._holds.call(scripts.FINISH, arguments)).items():
            self._holds.finished_hosts.update((host.decode(), None) for host in emptied)
            for position, flag in zip(positions[hold], flags, strict=True):
                stored[position] = bool(flag)
        return stored
