"""The line to Redis of a command that is no worker, such as `status`. It waits only briefly."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, ResponseError
from redis.retry import Retry

from crawlerproj.core.errors import CrawlerError
from crawlerproj.frontier.redis import faults
from crawlerproj.frontier.redis.address import Address
from crawlerproj.frontier.redis.scripts import Command, with_source

_PATIENCE = 10.0
"""Seconds for which a Redis that has once answered is given to come back."""
_PAUSE = 0.25
_T = TypeVar("_T")


class BlockingConnection:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._client: Redis | RedisCluster | None = None
        self._patience = 0.0

    def run(self, commands: Sequence[Command]) -> list[Any]:
        """Each command's reply. A command may run more than once."""
        return self._patiently(lambda client: _send(client, commands))

    def keys_matching(self, pattern: str) -> set[bytes]:
        return self._patiently(lambda client: set(client.scan_iter(pattern, count=1000)))

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _patiently(self, ask: Callable[[Redis | RedisCluster], _T]) -> _T:
        label, give_up_at = self._address.label, time.monotonic() + self._patience
        while True:
            try:
                if self._client is None:
                    self._client = self._connect()
                    self._patience = _PATIENCE
                return ask(self._client)
            except faults.REDIS_ERRORS as error:
                faults.raise_unless_away(label, error)
                if time.monotonic() >= give_up_at:
                    reason = faults.reason(error)
                    raise CrawlerError(f"Redis at {label} is away ({reason})") from None
                if faults.is_demoted(error):
                    self.close()
            time.sleep(_PAUSE)

    def _connect(self) -> Redis | RedisCluster:
        options = self._address.options
        single = Redis(db=self._address.database, retry=Retry(NoBackoff(), 0), **options)
        try:
            single.cluster("SLOTS")
        except ResponseError:
            return single
        single.close()
        return RedisCluster(retry=Retry(NoBackoff(), 1), **self._address.cluster_options())


def _send(client: Redis | RedisCluster, commands: Sequence[Command]) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    replies: list[Any] = pipeline.execute(raise_on_error=False)
    for position, reply in enumerate(replies):
        if isinstance(reply, NoScriptError):
            (replies[position],) = _send(client, [with_source(commands[position])])
        elif isinstance(reply, Exception):
            raise reply
    return replies
