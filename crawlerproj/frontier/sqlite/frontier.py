"""The frontier's verbs on SQLite."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rbloom import Bloom

from crawlerproj.core.capture import Capture
from crawlerproj.frontier import codec
from crawlerproj.frontier.model import (
    HostChanges,
    HostState,
    JoinedRun,
    Lease,
    Link,
    Outcome,
    Record,
    State,
    Visit,
)
from crawlerproj.frontier.orders import Order
from crawlerproj.frontier.sqlite import database
from crawlerproj.frontier.sqlite.database import REFUSED, STATES, WAITING
from crawlerproj.frontier.sqlite.hosts import ActiveHosts
from crawlerproj.frontier.sqlite.lock import FolderLock
from crawlerproj.frontier.sqlite.migration import migrate
from crawlerproj.frontier.sqlite.order_log import read_orders
from crawlerproj.frontier.sqlite.reader import SqliteReader
from crawlerproj.frontier.sqlite.values import read_values, write_values

_BLOOM_KEYS = 10_000_000
_BLOOM_ERROR_RATE = 0.02
_INSERT = (
    "INSERT INTO links (key, host, priority, depth, state, label, link)"
    " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
)
_REPLACE = "UPDATE links SET priority = ?, depth = ?, state = ?, label = ?, link = ? WHERE id = ?"
_DELETE_UNLESS_LAST = "DELETE FROM visits WHERE link = ? AND id < (SELECT max(id) FROM visits)"
_DELETE_VALUES = "DELETE FROM named_values WHERE name BETWEEN ? AND ?"


class SqliteFrontier:
    """Runs on the event loop's own thread.

    Its calls are short, and on another thread each row would wait for the interpreter lock.

    The Bloom filter is only a hint of which statement to try first: a key that it does not know is
    inserted without a look-up, and one that it knows is looked up. The table's unique index has
    the last word both ways, so a wrong hint costs time and never a page, and the filter can start
    empty on every run.
    """

    poll_interval: float | None = None

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._resources = ExitStack()
        self._probably_seen = Bloom(_BLOOM_KEYS, _BLOOM_ERROR_RATE)
        self._run = 0

    async def open(self, identity: Mapping[str, str]) -> JoinedRun:
        with database.explained(self._folder), ExitStack() as resources:
            database.refuse_scrapy_jobdir(self._folder)
            database.make_folder(self._folder)
            resources.callback(FolderLock(self._folder).release)
            self._db = database.open_for_writing(self._folder)
            resources.callback(self._db.close)
            self._log_limit = database.LogLimit(self._db, self._folder)
            notes = dict(self._db.execute("SELECT name, value FROM notes"))
            codec.check_identity(str(self._folder), notes, identity)
            if database.format_of(self._db) < database.FORMAT_VERSION:
                migrate(self._db)
            self._run = int(notes.get("run", 0)) + 1
            await self.set_notes({**identity, "run": str(self._run)})
            self._hosts = ActiveHosts(self._db, self._run)
            self._resources = resources.pop_all()
        return JoinedRun(self._run, first_worker=True)

    def reader(self) -> SqliteReader:
        return SqliteReader(self._folder)

    async def set_notes(self, notes: Mapping[str, str]) -> None:
        with self._transaction() as db:
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    async def get_values(self, names: Collection[str]) -> dict[str, str]:
        with database.explained(self._folder):
            return read_values(self._db, names)

    async def set_values(self, values: Mapping[str, str | None]) -> None:
        with self._transaction() as db:
            write_values(db, values)

    async def forget_values(self, prefix: str) -> None:
        with self._transaction() as db:
            start = prefix.encode()
            db.execute(_DELETE_VALUES, (start, start + b"\xff"))

    async def orders(self, after: int) -> list[Order]:
        with database.explained(self._folder):
            return read_orders(self._folder, after)

    async def claim_output(self, path: Path) -> None:
        """A folder has no other worker."""

    async def add(self, links: Sequence[Link]) -> list[bool]:
        with self._transaction():
            return self._add(links)

    async def rewrite(self, records: Sequence[Record]) -> None:
        with self._transaction():
            for record in records:
                found = self._look_up(record.link)
                may_leave = record.state is State.REFUSED and not self._is_leased(record.link)
                if found and (found[1] != WAITING or may_leave):
                    self._replace(found[0], record)
                    if found[1] == WAITING:
                        self._hosts.forget_if_finished(record.link.host)
                    if record.visit != self._stored_visit(found[0]):
                        self._store_visit(found[0], record.visit)

    async def forget(self, links: Sequence[Link]) -> None:
        with self._transaction() as db:
            for found in filter(None, map(self._look_up, links)):
                if found[1] != WAITING:
                    db.execute("DELETE FROM links WHERE id = ?", found[:1])
                    self._store_visit(found[0], None)
                    db.execute(_DELETE_UNLESS_LAST, found[:1])

    async def poll(self) -> HostChanges:
        with database.explained(self._folder):
            grants = self._hosts.next_grants()
        self.poll_interval = 0 if self._hosts.to_grant else None
        return HostChanges(grants, done=not self._hosts.ids)

    def holds(self, lease: Lease) -> bool:
        return lease.token == self._run

    async def lease(self, wanted: Mapping[str, int]) -> dict[str, list[Lease]]:
        with database.explained(self._folder):
            return {name: self._lease(name, count) for name, count in wanted.items()}

    async def release(self, leases: Sequence[Lease]) -> None:
        for lease in leases:
            if self.holds(lease):
                self._hosts.end_lease(lease.link.host, lease.link.key)

    async def originals(self, content_hashes: Collection[str]) -> dict[str, Capture]:
        query = "SELECT capture FROM originals WHERE hash = ?"
        with database.explained(self._folder):
            return {
                content_hash: codec.decode_capture(row[0])
                for content_hash in content_hashes
                if (row := self._db.execute(query, (bytes.fromhex(content_hash),)).fetchone())
            }

    async def finish(
        self,
        outcomes: Sequence[Outcome],
        hosts: Sequence[HostState],
        *,
        links: Sequence[Link] = (),
        values: Mapping[str, str | None] = {},
    ) -> list[bool]:
        with self._transaction() as db:
            self._add(links)
            stored = [self._finish(outcome) for outcome in outcomes]
            for state in hosts:
                self._hosts.save(state)
            for name in {outcome.lease.link.host for outcome in outcomes}:
                self._hosts.forget_if_finished(name)
            write_values(db, values)
        return stored

    async def close(self) -> None:
        with database.explained(self._folder):
            self._resources.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with database.explained(self._folder), self._db:
            self._log_limit.fit_to_disk()
            yield self._db

    def _look_up(self, link: Link) -> tuple[int, int, int] | None:
        query = "SELECT id, state, depth FROM links WHERE key = ?"
        found: tuple[int, int, int] | None = self._db.execute(query, (link.key,)).fetchone()
        return found

    def _add(self, links: Sequence[Link]) -> list[bool]:
        were_new = []
        for link in links:
            if link.key in self._probably_seen:
                were_new.append(self._merge(link))
            else:
                self._probably_seen.add(link.key)
                were_new.append(self._insert(link) or self._merge(link))
        return were_new

    def _insert(self, link: Link) -> bool:
        """Says whether the key was new."""
        state, label = (REFUSED, f"skipped:{link.refusal}") if link.refusal else (WAITING, None)
        place = (self._hosts.id_of(link.host), codec.queue_priority(link), link.depth)
        row = (link.key, *place, state, label, codec.encode_link(link))
        inserted = self._db.execute(_INSERT, row).rowcount
        if inserted and state == WAITING:
            self._hosts.note_waiting(link.host)
        return bool(inserted)

    def _merge(self, link: Link) -> bool:
        """Says whether the key was new, or so far refused."""
        found = self._look_up(link)
        if found is None:
            return self._insert(link)
        row_id, state, depth = found
        shallower = state == WAITING and link.depth < depth and not self._is_leased(link)
        if (state == REFUSED or shallower) and not link.refusal:
            self._replace(row_id, Record(link, State.WAITING))
        return state == REFUSED

    def _is_leased(self, link: Link) -> bool:
        return link.key in self._hosts.leased.get(link.host, ())

    def _replace(self, row_id: int, record: Record) -> None:
        link, waiting = record.link, record.state is State.WAITING
        label = None if waiting else record.label
        row = (codec.queue_priority(link), link.depth, STATES.index(record.state), label)
        self._db.execute(_REPLACE, (*row, codec.encode_link(link), row_id))
        if waiting:
            self._hosts.note_waiting(link.host)

    def _lease(self, name: str, count: int) -> list[Lease]:
        if name not in self._hosts.ids:
            return []
        taken = set(self._hosts.leased.get(name, {}).values())
        queue = self._db.execute(
            "SELECT id FROM links WHERE host = ? AND state = 0"
            " ORDER BY priority DESC, depth, id LIMIT ?",
            (self._hosts.ids[name], count + len(taken)),
        )
        leases = []
        for row_id in [row_id for (row_id,) in queue if row_id not in taken][:count]:
            key, depth, link, visit = self._db.execute(
                "SELECT key, depth, links.link, visit FROM links"
                " LEFT JOIN visits ON visits.link = links.id WHERE links.id = ?",
                (row_id,),
            ).fetchone()
            self._hosts.leased.setdefault(name, {})[key] = row_id
            previous = codec.decode_visit(visit) if visit else None
            leases.append(Lease(codec.decode_link(key, name, depth, link), previous, self._run))
        return leases

    def _finish(self, outcome: Outcome) -> bool:
        link = outcome.lease.link
        if not self.holds(outcome.lease):
            return False
        row_id = self._hosts.end_lease(link.host, link.key)
        if row_id is None:
            # A host that was set aside can still have had requests on their way.
            found = self._look_up(link)
            if found is None or found[1] != WAITING:
                return False
            row_id = found[0]
        record = outcome.record
        update = "UPDATE links SET state = ?, label = ? WHERE id = ?"
        self._db.execute(update, (STATES.index(record.state), record.label, row_id))
        self._store_visit(row_id, record.visit)
        return True

    def _stored_visit(self, row_id: int) -> Visit | None:
        row = self._db.execute("SELECT visit FROM visits WHERE link = ?", (row_id,)).fetchone()
        return codec.decode_visit(row[0]) if row and row[0] else None

    def _store_visit(self, row_id: int, visit: Visit | None) -> None:
        if visit is None:
            self._db.execute("UPDATE visits SET visit = '' WHERE link = ?", (row_id,))
            return
        row = (row_id, codec.encode_visit(visit))
        self._db.execute("REPLACE INTO visits (link, visit) VALUES (?, ?)", row)
        capture = visit.capture and visit.capture.served
        if capture and capture.reusable:
            original = (bytes.fromhex(capture.content_hash), codec.encode_capture(capture))
            self._db.execute("INSERT OR IGNORE INTO originals VALUES (?, ?)", original)
