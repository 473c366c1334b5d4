"""Getting a batch of responses into the archive without holding up the event loop."""

import asyncio
from collections import ChainMap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from crawlerproj.archive.exchange import EncodedExchange, encode_exchanges
from crawlerproj.archive.writer import ArchiveWriter
from crawlerproj.core.capture import Capture, Exchange
from crawlerproj.core.helpers.pool import HelperDied, HelperPool
from crawlerproj.frontier.protocol import Frontier

_EXCHANGES_A_CALL = 8
_CALLS_AT_A_TIME = 8
_SIDE_ORIGINALS = 5000
_LARGE_BYTES = 1024 * 1024


class Archiving:
    """Helpers hash and compress, and a thread writes.

    A thread that did it all would wait for the interpreter lock several times for each small body.
    For a large one that matters less than a copy to another process would, so the thread takes it.
    The thread also does all the work when no helper is allowed.
    """

    def __init__(self, writer: ArchiveWriter, frontier: Frontier, helpers: HelperPool) -> None:
        self.batch_seconds = writer.batch_seconds
        self._writer = writer
        self._frontier = frontier
        self._helpers = helpers
        self._side_originals: dict[str, Capture] = {}
        """By content hash. The frontier knows only the captures of links."""
        # Not the loop's default executor, where slow name look-ups could hold us up.
        self._thread = ThreadPoolExecutor(1, "archive")

    async def write(self, exchanges: Sequence[Exchange]) -> list[Capture]:
        limit = _LARGE_BYTES if self._helpers.max_helpers else 0
        small = [each for each in exchanges if len(each.reply.body) < limit]
        step, loop = _EXCHANGES_A_CALL, asyncio.get_running_loop()
        calls = [small[start : start + step] for start in range(0, len(small), step)]
        encoded: dict[Exchange, EncodedExchange] = {}
        for start in range(0, len(calls), _CALLS_AT_A_TIME):
            some = calls[start : start + _CALLS_AT_A_TIME]
            await asyncio.gather(*(self._encode(call, encoded) for call in some))
        if unhashed := [each for each in exchanges if not each.content_hash]:
            await loop.run_in_executor(self._thread, _hash, unhashed)
        originals = await self._frontier.originals({each.content_hash for each in exchanges})
        write = self._writer.write
        known = ChainMap(originals, self._side_originals)
        captures = await loop.run_in_executor(self._thread, write, exchanges, known, encoded)
        if len(self._side_originals) > _SIDE_ORIGINALS:
            self._side_originals.clear()
        for exchange, capture in zip(exchanges, captures, strict=True):
            if exchange.is_side and capture.reusable:
                self._side_originals[capture.content_hash] = capture
        return captures

    def close(self) -> None:
        self._thread.shutdown()
        self._writer.close()

    async def _encode(self, some: list[Exchange], encoded: dict[Exchange, EncodedExchange]) -> None:
        with suppress(HelperDied):  # Then the thread does it.
            results = await self._helpers.run(encode_exchanges, some)
            for exchange, result in zip(some, results, strict=True):
                encoded[exchange] = result
                exchange.content_hash = exchange.content_hash or result.capture.content_hash


def _hash(exchanges: list[Exchange]) -> None:
    for exchange in exchanges:
        exchange.content_hash = exchange.reply.body_hash()
