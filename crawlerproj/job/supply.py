"""Keeping the dispatcher supplied from the frontier, and noticing when the job is done."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from crawlerproj.frontier.protocol import Frontier
from crawlerproj.job.committer import Committer
from crawlerproj.politeness.dispatcher import Dispatcher

_HOSTS_PER_CALL = 500
_BATCHING_PAUSE = 0.05
_WELL_SUPPLIED_HOSTS = 64


class Supplier:
    """Set `work_arrived` whenever there may be links to store or to lease."""

    def __init__(
        self,
        frontier: Frontier,
        dispatcher: Dispatcher,
        committer: Committer,
        work_arrived: asyncio.Event,
        on_done: Callable[[], None],
    ) -> None:
        self._frontier = frontier
        self._dispatcher = dispatcher
        self._committer = committer
        self._work_arrived = work_arrived
        self._on_done = on_done
        self._done_after: int | None = None

    @property
    def job_is_done(self) -> bool:
        """It can turn false again, as a spider may add requests when it is idle."""
        return self._done_after == self._committer.submissions and self._dispatcher.empty

    def look_again(self) -> None:
        self._work_arrived.set()

    async def run(self) -> None:
        """Store new links and lease waiting ones, until cancelled."""
        frontier, dispatcher, committer = self._frontier, self._dispatcher, self._committer
        while True:
            self._work_arrived.clear()
            await committer.store_ahead()
            # Only a poll that began with nothing in our hands can prove the job done.
            quiet, submissions = dispatcher.empty and committer.empty, committer.submissions
            changes = await frontier.poll()
            dispatcher.apply(changes)
            self._done_after = submissions if quiet and changes.done else None
            if self.job_is_done:
                self._on_done()
            await self._lease()
            if dispatcher.empty:
                committer.hurry()
            # With many hosts in line, none is missed for a moment, and larger batches cost less.
            busy = len(dispatcher.roster.busy) > _WELL_SUPPLIED_HOSTS
            await asyncio.sleep(_BATCHING_PAUSE if busy else 0)
            with suppress(TimeoutError):
                async with asyncio.timeout(frontier.poll_interval):
                    await self._work_arrived.wait()

    async def _lease(self) -> None:
        frontier, dispatcher = self._frontier, self._dispatcher
        if outranked := dispatcher.take_outranked():
            await frontier.release(outranked)
        wants = list(dispatcher.take_wants().items())
        for start in range(0, len(wants), _HOSTS_PER_CALL):
            if start:
                await asyncio.sleep(0)
            some = wants[start : start + _HOSTS_PER_CALL]
            leases = await frontier.lease({host.name: count for host, count in some})
            for host, count in some:
                dispatcher.supply(host, leases.get(host.name, []), count)
