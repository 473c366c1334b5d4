"""A job folder seen from outside."""

from collections.abc import Collection, Iterator
from pathlib import Path

from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier import codec
from crawlerproj.frontier.model import HostState, Record, State, Worker
from crawlerproj.frontier.orders import Order
from crawlerproj.frontier.sqlite import database
from crawlerproj.frontier.sqlite.database import STATES
from crawlerproj.frontier.sqlite.lock import holder
from crawlerproj.frontier.sqlite.order_log import read_orders
from crawlerproj.frontier.sqlite.values import read_values

_RECORDS = (
    "SELECT links.id, key, name, depth, links.state, label, links.link, visit FROM links"
    " JOIN hosts ON hosts.id = host LEFT JOIN visits ON visits.link = links.id"
)
_STORED_AFTER = (
    "SELECT visits.id, key, name, depth, links.state, label, links.link, visit FROM visits"
    " CROSS JOIN links ON links.id = visits.link CROSS JOIN hosts ON hosts.id = host"
    " WHERE visits.id > ? AND visit != '' ORDER BY visits.id LIMIT ?"
)
_BATCH = 500
_Row = tuple[int, bytes, str, int, int, str | None, str, str | None]


class SqliteReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with database.explained(folder):
            self._db = database.open_for_reading(folder)

    def notes(self) -> dict[str, str]:
        with database.explained(self._folder):
            return dict(self._db.execute("SELECT name, value FROM notes"))

    def records(self, *states: State) -> Iterator[Record]:
        codes = ", ".join(str(STATES.index(state)) for state in states or STATES)
        condition = f"links.state IN ({codes})"
        query = f"{_RECORDS} WHERE links.id > :last AND {condition} ORDER BY 1 LIMIT :batch"
        last = 0
        # Short reads: one long one would make a running crawl's log grow until it ended.
        while True:
            with database.explained(self._folder):
                rows = self._db.execute(query, {"last": last, "batch": _BATCH}).fetchall()
            yield from map(self._record, rows)
            if len(rows) < _BATCH:
                return
            last = rows[-1][0]

    def record(self, host: str, key: bytes) -> Record | None:
        with database.explained(self._folder):
            row = self._db.execute(f"{_RECORDS} WHERE key = ?", (key,)).fetchone()
        return self._record(row) if row else None

    def stored_after(self, cursor: str | None) -> tuple[list[Record], str]:
        last = int(cursor or 0)
        with database.explained(self._folder):
            rows = self._db.execute(_STORED_AFTER, (last, _BATCH)).fetchall()
        return list(map(self._record, rows)), str(rows[-1][0] if rows else last)

    def values(self, names: Collection[str]) -> dict[str, str]:
        with database.explained(self._folder):
            return read_values(self._db, names) if database.format_of(self._db) > 1 else {}

    def orders(self, after: int) -> list[Order]:
        with database.explained(self._folder):
            return read_orders(self._folder, after)

    def counts(self) -> dict[str, int]:
        with database.explained(self._folder):
            labels = self._db.execute(
                "SELECT 'waiting', count(*) FROM links WHERE state = 0 UNION ALL"
                " SELECT label, count(*) FROM links WHERE state != 0 GROUP BY label"
            )
            return {label: count for label, count in labels if count}

    def hosts(self) -> Iterator[tuple[HostState, int]]:
        with database.explained(self._folder):
            rows = self._db.execute(
                "SELECT name, state, waiting FROM hosts JOIN"
                " (SELECT host, count(*) AS waiting FROM links WHERE state = 0 GROUP BY host)"
                " ON id = host"
            ).fetchall()
        for name, state, waiting in rows:
            yield codec.decode_host(state) if state else HostState(name), waiting

    def workers(self) -> list[Worker]:
        worker = holder(self._folder)
        return [worker] if worker else []

    def close(self) -> None:
        self._db.close()

    def _record(self, row: _Row) -> Record:
        _, key, host, depth, code, label, link, visit = row
        try:
            record = Record(codec.decode_link(key, host, depth, link), STATES[code])
            record.visit = codec.decode_visit(visit) if visit else None
        except (ValueError, TypeError, IndexError) as error:
            raise CrawlerError(f"the job in {self._folder} is damaged: {error}") from error
        if record.state in (State.REFUSED, State.SKIPPED):
            record.skip_reason = (label or "").removeprefix("skipped:")
        if record.state is State.REFUSED:
            record.link.refusal = record.skip_reason
        return record
