"""A job on Redis seen from outside."""

from collections import Counter
from collections.abc import Collection, Iterator

from crawlerproj.core.errors import UsageError
from crawlerproj.frontier.model import HostState, Record, State, Worker
from crawlerproj.frontier.orders import Order
from crawlerproj.frontier.redis import faults, packing, scripts
from crawlerproj.frontier.redis.address import parse_address
from crawlerproj.frontier.redis.blocking import BlockingConnection
from crawlerproj.frontier.redis.layout import (
    PARTITIONS,
    KeyLayout,
    PartitionKeys,
    check_format,
    partition_of,
)
from crawlerproj.frontier.redis.membership import parse_worker
from crawlerproj.frontier.redis.order_log import order_read, orders_found
from crawlerproj.frontier.redis.values import value_reads, values_found

_PAGE = 500


class RedisReader:
    def __init__(self, url: str) -> None:
        address = parse_address(url)
        self._label = address.label
        self._layout = KeyLayout(address.crawl)
        self._connection = BlockingConnection(address)
        self._run = self._connection.run
        try:
            check_format(self._label, self._format())
        except BaseException:
            self.close()
            raise

    def notes(self) -> dict[str, str]:
        (notes,) = self._run([("HGETALL", self._layout.job.notes)])
        return {name.decode(): value.decode() for name, value in notes.items()}

    def records(self, *states: State) -> Iterator[Record]:
        codes = tuple(packing.STATE_CODES[state] for state in states or State)
        for keys in self._partitions_in_use():
            # A scan can repeat an entry, when Redis resizes the hash meanwhile.
            seen: set[bytes] = set()
            cursor = None
            while cursor != 0:
                ((cursor, page),) = self._run(
                    [("HSCAN", keys.records, cursor or 0, "COUNT", _PAGE)]
                )
                for key, packed in page.items():
                    if packed.startswith(codes) and key not in seen:
                        seen.add(key)
                        yield self._record(key, packed)

    def record(self, host: str, key: bytes) -> Record | None:
        (packed,) = self._run([("HGET", self._layout.partitions[partition_of(host)].records, key)])
        return self._record(key, packed) if packed else None

    def stored_after(self, cursor: str | None) -> tuple[list[Record], str]:
        """The cursor says how much of each partition's `stored` list has been read."""
        partitions = self._layout.partitions
        if cursor is None and self._format() < 2:
            raise UsageError(
                f"the job at {self._label} is from an older crawlerproj, which kept no order of "
                "its rows. Resume it once to upgrade it, or export it whole."
            )
        read = [int(count) for count in cursor.split(",")] if cursor else [0] * len(partitions)
        lengths = self._run([("LLEN", keys.stored) for keys in partitions])
        read = list(map(min, read, lengths))  # A failover can shorten a list.
        records: list[Record] = []
        while not records and (behind := [n for n in PARTITIONS if read[n] < lengths[n]]):
            calls = []
            for n in behind:
                count = min(_PAGE // len(behind), lengths[n] - read[n])
                calls.append(scripts.STORED(partitions[n], read[n], count))
                read[n] += count
            pages = self._run(calls)
            records = [self._record(keyed[:16], keyed[16:]) for page in pages for keyed in page]
        return records, ",".join(map(str, read))

    def values(self, names: Collection[str]) -> dict[str, str]:
        return values_found(names, self._run(value_reads(self._layout, names)))

    def orders(self, after: int) -> list[Order]:
        (stored,) = self._run([order_read(self._layout, after)])
        return orders_found(self._label, after, stored)

    def counts(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for counts in self._run([("HGETALL", keys.counts) for keys in self._layout.partitions]):
            total.update({label.decode(): int(count) for label, count in counts.items()})
        return dict(total)

    def hosts(self) -> Iterator[tuple[HostState, int]]:
        for keys in self._partitions_in_use():
            found = {}
            cursor = None
            while cursor != b"0":
                call = scripts.HOSTS(keys, cursor or 0, _PAGE)
                ((cursor, page),) = self._run([call])
                with faults.unpacking(self._label):
                    for host, waiting in page:
                        found[host[0]] = packing.unpack_host(*host), int(waiting)
            yield from found.values()

    def workers(self) -> list[Worker]:
        (alive,) = self._run([scripts.WORKERS(self._layout.job)])
        return sorted(map(parse_worker, alive), key=lambda worker: worker.started_at)

    def close(self) -> None:
        self._connection.close()

    def _format(self) -> int:
        (version,) = self._run([("HGET", self._layout.job.meta, "format")])
        if version is None:
            raise UsageError(f"there is no job at {self._label}")
        with faults.unpacking(self._label):
            return int(version)

    def _record(self, key: bytes, packed: bytes) -> Record:
        with faults.unpacking(self._label):
            return packing.unpack_record(key, packed)

    def _partitions_in_use(self) -> list[PartitionKeys]:
        partitions = self._layout.partitions
        sizes = self._run([("HLEN", keys.records) for keys in partitions])
        return [keys for keys, size in zip(partitions, sizes, strict=True) if size]
