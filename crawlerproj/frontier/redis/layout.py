"""Which keys a crawl has. A change here or in `packing` needs a new FORMAT_VERSION.

A host lives in one of 256 partitions. A partition is what a worker holds, and its keys share a
hash tag, so that one script can change them together on a cluster too. More partitions would
split each batch into more commands; fewer would not share out evenly among 50 workers. The
scripts rely on a partition's number fitting one byte.
"""

from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from crawlerproj.frontier.codec import encode_text
from crawlerproj.frontier.protocol import NewerFormatError

FORMAT_VERSION = 3
PARTITIONS = range(256)
JOB_PATTERN = "crawlerproj:{*"
"""Matches the keys of every job."""


class JobKeys(NamedTuple):
    meta: bytes
    """Hash: `format`, `run`, the `starter` of that run, the number of the last `bell`, and
    `migrating` or `deleting` while one of those is under way.
    """
    notes: bytes
    workers: bytes
    """Sorted set: each worker, by the time at which it counts as dead."""
    shares: bytes
    """Hash: each worker that has done its seeding, to its partitions, a byte each."""
    bells: bytes
    """Sorted set: each partition in use, by the bell that last told of new work in it."""
    orders: bytes
    """List: the log of orders. An order's number is its position, from 1."""
    outputs: bytes
    """Hash: a machine's name and a file's path, to the worker that last claimed that file."""


class PartitionKeys(NamedTuple):
    meta: bytes
    """Hash: the hold (`owner`, `token`, `expires`), the holder's last `call` and its `reply`, the
    `serial` of the last change that added work, and the links `parked` on hosts set aside in `run`.
    """
    records: bytes
    """Hash: link key to packed record. This is the seen set too."""
    queue: bytes
    """Sorted set of places, all of score 0, which sort by host, priority, depth and age."""
    leased: bytes
    """Set of places. Each waiting record has its place here or in the queue, never in both."""
    waiting: bytes
    """Hash: host to its number of waiting records, if any."""
    hosts: bytes
    """Hash: host to the end of its hold on Redis's clock, a space, and its state."""
    aside: bytes
    """Set of hosts that are set aside."""
    ready: bytes
    """Set of hosts that the holder is yet to be granted."""
    counts: bytes
    """Hash: label to its number of records."""
    stored: bytes
    """List of link keys, one for each visit in the order of storing. A visit starts with its own
    position here, so an entry whose visit has since been replaced can be told apart.
    """


class KeyLayout:
    def __init__(self, crawl: str) -> None:
        def keys(tag: object, names: tuple[str, ...]) -> list[bytes]:
            return [f"crawlerproj:{{{crawl}:{tag}}}:{name}".encode() for name in names]

        self.job = JobKeys(*keys("job", JobKeys._fields))
        self.partitions = [PartitionKeys(*keys(n, PartitionKeys._fields)) for n in PARTITIONS]
        self.originals = [keys(n, ("originals",))[0] for n in PARTITIONS]
        """Hashes of content hash to capture, by the content hash's first byte."""
        self.values = [keys(n, ("values",))[0] for n in PARTITIONS]
        """Hashes of name to named value, by a hash of the name."""

    def place_of_value(self, name: str) -> tuple[bytes, bytes]:
        field = encode_text(name)
        return self.values[xxh3_64_intdigest(field) % len(PARTITIONS)], field


@lru_cache(maxsize=65536)
def partition_of(host: str) -> int:
    # robots.txt often redirects between a host and its www twin, so one worker must time both.
    return xxh3_64_intdigest(host.removeprefix("www.").encode()) % len(PARTITIONS)


def check_format(label: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"at {label}", version, FORMAT_VERSION)
