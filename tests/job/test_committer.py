"""The order in which the committer stores, with a real job whose `add` the test can hold up."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from crawlerproj.frontier.model import HostState, Outcome
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.sqlite import SqliteFrontier
from crawlerproj.job.committer import LINKS_PER_CALL, Committer
from tests.frontier.backends import link, visit

PAGES = 500
LINKS_A_PAGE = LINKS_PER_CALL // 100


class SlowFrontier(SqliteFrontier):
    """It checks each result, and each host that is set aside, against the links stored by then."""

    def __init__(self, folder):
        super().__init__(folder)
        self.added, self.batches, self.adding = set(), [], asyncio.Event()
        self.added_when_set_aside = None

    async def add(self, links):
        self.adding.set()
        await asyncio.sleep(0.002)
        self.added |= {each.url for each in links}
        return await super().add(links)

    async def finish(self, outcomes, hosts, **more):
        for outcome in outcomes:
            assert {each.url for each in links_of(outcome.lease)} <= self.added
        if hosts:
            self.added_when_set_aside = len(self.added)
        self.batches.append(len(outcomes))
        return await super().finish(outcomes, hosts, **more)


def links_of(lease):
    return (link(f"b/{lease.link.key.hex()}/{n}") for n in range(LINKS_A_PAGE))


async def no_state():
    return {}


@pytest.fixture
def commit(tmp_path):
    """Submits all pages, lets `meanwhile` act, and stores them. Returns the frontier."""

    async def scenario(meanwhile, hosts):
        frontier = SlowFrontier(tmp_path / "job")
        await frontier.open({})
        await SqliteFrontier.add(frontier, [link(f"a/{n}") for n in range(PAGES)])
        await frontier.poll()
        roster = SimpleNamespace(take_changes=lambda: [hosts.pop()] if hosts else [])
        committer = Committer(frontier, NamedValues(frontier), roster, on_urgent=lambda: None)
        for lease in (await frontier.lease({"a": PAGES}))["a"]:
            committer.submit_links(links_of(lease))
            committer.submit(Outcome(lease, visit()))
        committer.when_stored(committer.finish)
        await meanwhile(committer, frontier)
        state = SimpleNamespace(snapshot=no_state, counts=dict, in_use=bool)
        await committer.run(None, None, state, lambda stored: asyncio.sleep(0))
        await frontier.close()
        assert (sum(frontier.batches), len(frontier.added)) == (PAGES, PAGES * LINKS_A_PAGE)
        return frontier

    def run(meanwhile=lambda *_: asyncio.sleep(0), hosts=()):
        with ThreadPoolExecutor(1) as thread:  # Away from the reactor's loop.
            work = asyncio.wait_for(scenario(meanwhile, list(hosts)), 60)
            return thread.submit(asyncio.run, work).result()

    return run


def test_a_backlog_is_stored_in_parts_each_after_its_links(commit):
    assert commit().batches[:3] == [200, 200, 100]


def test_links_that_were_being_stored_outlive_a_cancellation(commit):
    async def cancel_while_adding(committer, frontier):
        adding = asyncio.create_task(committer.add_links())
        await frontier.adding.wait()
        adding.cancel()

    assert commit(cancel_while_adding).batches[0] == 200


def test_a_host_is_set_aside_only_after_all_links(commit):
    frontier = commit(hosts=[HostState("a", run=1, set_aside="reached its limit")])
    assert frontier.added_when_set_aside == PAGES * LINKS_A_PAGE
