"""Bringing a job on Redis from an older format to the present one.

lua/join.lua marks the job as `migrating`, and lets no worker in until that mark is gone. Every step
here may be repeated, so the next worker finishes what a killed one began, and several may share
the work. Readers understand a record before and after it. No queue is rewritten.

Only format 1 has anything to change. Format 3 adds fields that a record may lack.
"""

from crawlerproj.frontier.codec import encode_text
from crawlerproj.frontier.gates import gate_as_values
from crawlerproj.frontier.redis import faults, scripts
from crawlerproj.frontier.redis.connection import Connection
from crawlerproj.frontier.redis.layout import KeyLayout, PartitionKeys

_PAGE = 500


async def migrate(connection: Connection, layout: KeyLayout) -> None:
    sizes = await connection.run([("HLEN", keys.records) for keys in layout.partitions])
    for keys, size in zip(layout.partitions, sizes, strict=True):
        # A restart of Redis makes a scan skip entries, so the last pass must find nothing to do.
        changed = size
        while changed:
            changed = await _stamp_visits(connection, keys)
            changed += await _move_gates(connection, layout, keys)
    await connection.run_one(("HDEL", layout.job.meta, "migrating"))


async def _stamp_visits(connection: Connection, keys: PartitionKeys) -> int:
    cursor, total = None, 0
    while cursor != b"0":
        cursor, changed = await connection.run_one(scripts.STAMP(keys, cursor or 0, _PAGE))
        total += changed
    return total


async def _move_gates(connection: Connection, layout: KeyLayout, keys: PartitionKeys) -> int:
    cursor, total = None, 0
    while cursor != 0:
        cursor, page = await connection.run_one(("HSCAN", keys.hosts, cursor or 0, "COUNT", _PAGE))
        with faults.unpacking(connection.label):
            gates = [gate_as_values(packed.partition(b" ")[2]) for packed in page.values()]
        writes = [
            ("HSETNX", *layout.place_of_value(name), encode_text(value))
            for values in gates
            for name, value in values.items()
        ]
        total += sum(await connection.run(writes))
    return total
