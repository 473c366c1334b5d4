"""A worker's line to Redis: pipelined, and patient while Redis is away."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, ResponseError
from redis.exceptions import TimeoutError as RedisTimeoutError

from crawlerproj.frontier.redis import faults, kvrocks
from crawlerproj.frontier.redis.address import Address
from crawlerproj.frontier.redis.scripts import Command, with_source

logger = logging.getLogger(__name__)

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.5
_QUIET_FAILURES = 2
"""A dropped connection or a moved slot is no news. A timeout is, as it took seconds."""


@contextmanager
def _mending_the_client() -> Iterator[None]:
    task = asyncio.current_task()
    assert task is not None
    cancellations = task.cancelling()
    try:
        yield
    except ValueError as error:
        # From uvloop, when redis-py sets an option on a connection that was reset at once.
        if str(error) == "negative file descriptor":
            raise ConnectionResetError("connection reset") from error
        raise
    finally:
        # redis-py sends through `wait_for`, which on Python 3.11 can swallow a cancellation.
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


class Connection:
    def __init__(self, address: Address) -> None:
        self.label = address.label
        self._address = address
        self._client: Redis | RedisCluster | None = None
        self._is_kvrocks = False
        self._warned = False

    async def run(self, commands: Sequence[Command]) -> list[Any]:
        """Each command's reply. A command may run more than once, so it must be idempotent."""
        replies: list[Any] = [None] * len(commands)
        unanswered = dict(enumerate(commands))
        failures, away = 0, False
        while unanswered:
            try:
                await self._try(unanswered, replies)
            except faults.REDIS_ERRORS as error:
                faults.raise_unless_away(self.label, error)
                if faults.is_demoted(error) and isinstance(self._client, Redis):
                    # A new connection looks the name up again, and so finds the new primary.
                    with suppress(*faults.REDIS_ERRORS):
                        await self._client.connection_pool.disconnect(inuse_connections=False)
                away |= failures >= _QUIET_FAILURES or isinstance(error, RedisTimeoutError)
                if away and not self._warned:
                    self._warned = True
                    logger.warning(
                        "Redis at %s is away (%s). Waiting for it to come back.",
                        self.label,
                        faults.reason(error),
                    )
                await asyncio.sleep(min(_FIRST_PAUSE * 2 ** min(failures, 10), _LONGEST_PAUSE))
                failures += 1
        if self._warned and away:
            self._warned = False
            logger.info("Redis at %s is back.", self.label)
        return replies

    async def run_one(self, command: Command) -> Any:
        return (await self.run([command]))[0]

    async def close(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _try(self, unanswered: dict[int, Command], replies: list[Any]) -> None:
        with _mending_the_client():
            if self._client is None:
                self._client = await self._connect()
            # Kvrocks writes each command of a script to disk apart, unless it is in a transaction.
            pipeline = self._client.pipeline(transaction=self._is_kvrocks)
            for command in unanswered.values():
                pipeline.execute_command(*command)
            results = await pipeline.execute(raise_on_error=False)
        failure = None
        for position, result in zip(list(unanswered), results, strict=True):
            if isinstance(result, NoScriptError):
                unanswered[position] = with_source(unanswered[position])
            elif isinstance(result, Exception):
                failure = result
            else:
                replies[position] = result
                del unanswered[position]
        if failure is not None:
            raise failure

    async def _connect(self) -> Redis | RedisCluster:
        options = self._address.options
        single = Redis(db=self._address.database, retry=Retry(NoBackoff(), 0), **options)
        try:
            self._is_kvrocks = await kvrocks.recognise(single, self.label)
            await single.cluster("SLOTS")
        except ResponseError:
            return single
        except BaseException:
            await single.aclose()
            raise
        await single.aclose()
        # The cluster client looks for a node's successor only as part of a retry of its own.
        return RedisCluster(retry=Retry(NoBackoff(), 1), **self._address.cluster_options())
