"""A job folder's orders, a line each. An order's number is the offset at which its line ends.

They are kept out of the database, whose one writer is the worker: `steer` can never hold it up.
"""

import fcntl
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from crawlerproj.core.disk import sync_to_disk
from crawlerproj.frontier.orders import ORDERS_PER_READ, Order, decode_order, encode_order

FILE_NAME = "orders.jsonl"


def read_orders(folder: Path, after: int) -> list[Order]:
    orders = []
    try:
        with (folder / FILE_NAME).open("rb") as log:
            log.seek(after)
            for line in islice(log, ORDERS_PER_READ):
                if not line.endswith(b"\n"):
                    break
                after += len(line)
                orders.append(decode_order(f"in {folder}", after, line))
    except FileNotFoundError:
        pass
    return orders


def append_orders(folder: Path, orders: Sequence[Order]) -> None:
    with (folder / FILE_NAME).open("a+b") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        _drop_half_a_line(log)
        log.write(b"".join(encode_order(order) + b"\n" for order in orders))
        log.flush()
        sync_to_disk(log.fileno())


def _drop_half_a_line(log: BinaryIO) -> None:
    """A writer that was killed, or found the disk full, may have left one."""
    size = end = log.seek(0, os.SEEK_END)
    while end and os.pread(log.fileno(), 1, end - 1) != b"\n":
        end -= 1
    if end < size:
        log.truncate(end)
