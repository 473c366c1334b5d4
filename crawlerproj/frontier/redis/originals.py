"""The first stored copy of each payload, shared by all workers."""

from collections.abc import Collection, Iterable

from crawlerproj.core.capture import Capture
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.frontier.redis import faults, packing
from crawlerproj.frontier.redis.connection import Connection
from crawlerproj.frontier.redis.layout import KeyLayout


class Originals:
    def __init__(self, connection: Connection, layout: KeyLayout) -> None:
        self._connection = connection
        self._keys = layout.originals
        self._failures: list[BaseException] = []
        self.offers = BackgroundTasks(self._failures.append)

    async def find(self, content_hashes: Collection[str]) -> dict[str, Capture]:
        await self._settle()
        found = await self._connection.run([("HGET", *self._place(h)) for h in content_hashes])
        with faults.unpacking(self._connection.label):
            return {
                content_hash: packing.unpack_original(content_hash, packed)
                for content_hash, packed in zip(content_hashes, found, strict=True)
                if packed
            }

    async def offer(self, captures: Iterable[Capture]) -> None:
        """The crawl does not wait for the answer: a lost offer costs one more copy of a body."""
        await self._settle()
        if commands := [
            ("HSETNX", *self._place(capture.content_hash), packing.pack_original(capture))
            for capture in captures
            if capture.reusable
        ]:
            self.offers.start(self._connection.run(commands))

    async def _settle(self) -> None:
        await self.offers.wait()
        if self._failures:
            raise self._failures.pop()

    def _place(self, content_hash: str) -> tuple[bytes, bytes]:
        digest = bytes.fromhex(content_hash)
        return self._keys[digest[0]], digest
