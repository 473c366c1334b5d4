"""The commands that read and write named values."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from crawlerproj.frontier.codec import decode_text, encode_text
from crawlerproj.frontier.redis.connection import Connection
from crawlerproj.frontier.redis.layout import KeyLayout
from crawlerproj.frontier.redis.scripts import Command


def value_reads(layout: KeyLayout, names: Collection[str]) -> list[Command]:
    return [("HGET", *layout.place_of_value(name)) for name in names]


def values_found(names: Collection[str], replies: Sequence[bytes | None]) -> dict[str, str]:
    pairs = zip(names, replies, strict=True)
    return {name: decode_text(reply) for name, reply in pairs if reply is not None}


def value_writes(layout: KeyLayout, values: Mapping[str, str | None]) -> list[Command]:
    return [
        ("HDEL", *layout.place_of_value(name))
        if value is None
        else ("HSET", *layout.place_of_value(name), encode_text(value))
        for name, value in values.items()
    ]


@dataclass(slots=True)
class _Read:
    names: set[str] = field(default_factory=set)
    found: dict[str, str] | None = None


class ValueReader:
    """Those who ask while a read is under way share the next one.

    Each new host asks for its cookies, and would otherwise open a connection of its own.
    """

    def __init__(self, connection: Connection, layout: KeyLayout) -> None:
        self._connection = connection
        self._layout = layout
        self._reading = asyncio.Lock()
        self._next = _Read()

    async def get(self, names: Collection[str]) -> dict[str, str]:
        read = self._next
        read.names.update(names)
        async with self._reading:
            if read.found is None:
                if self._next is read:
                    self._next = _Read()
                replies = await self._connection.run(value_reads(self._layout, read.names))
                read.found = values_found(read.names, replies)
        return {name: read.found[name] for name in names if name in read.found}
