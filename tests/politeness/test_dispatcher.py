"""A request with no lease, such as a redirected robots.txt, while hosts change hands."""

import asyncio
import itertools
import time
from types import SimpleNamespace

import pytest

from crawlerproj.frontier.model import Grant, HostChanges, HostState, Lease, Link
from crawlerproj.politeness import dispatcher as dispatching
from crawlerproj.politeness.clock import HostClocks
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import HostLimits, Politeness
from tests.support import run_async

POLITENESS = Politeness(HostLimits(0.0, 4), {}, True, host_page_limit=0, max_downloads=1)


def dispatcher_with_a_link(lease_holds=True):
    dispatcher = Dispatcher(
        POLITENESS,
        holds=lambda lease: lease_holds,
        on_fetchable=lambda: None,
        on_hungry=lambda: None,
        on_host_news=lambda state: None,
    )
    dispatcher.apply(HostChanges([Grant(HostState("a.test"), inherited=False)]))
    host = dispatcher.roster.visit("a.test")
    dispatcher.supply(host, [Lease(Link(b"k" * 16, "http://a.test/", "a.test"))], 2)
    return dispatcher


def gets_its_turn(*, held_for=0.0, lost=(), lease_holds=True):
    """Whether a request that waits for a.test is let through."""

    async def scenario():
        dispatcher = dispatcher_with_a_link(lease_holds)
        host = dispatcher.roster.visit("a.test")
        dispatcher.hold(host, held_for, "Retry-After")
        turn = asyncio.create_task(HostClocks(dispatcher, POLITENESS).wait_for_turn("a.test", None))
        await asyncio.sleep(0)
        dispatcher.apply(HostChanges(lost=list(lost)))
        done, _ = await asyncio.wait([turn], timeout=0.5)
        return bool(done and turn.result())

    return run_async(scenario())


def test_it_is_still_sent_when_its_host_goes_to_another_worker():
    assert gets_its_turn(held_for=0.01, lost=["a.test"])


def test_it_still_waits_for_that_host():
    assert not gets_its_turn(held_for=600, lost=["a.test"])


def test_it_is_not_sent_once_the_lease_that_it_serves_has_passed():
    assert not gets_its_turn(lease_holds=False)


def test_progress_names_a_host_that_is_paused(monkeypatch):
    monkeypatch.setattr("crawlerproj.politeness.dispatcher._STANDSTILL_SECONDS", 0)
    dispatcher = dispatcher_with_a_link()
    assert dispatcher.held_by() is None
    dispatcher.set_limits("a.test", HostLimits(0.0, 4, paused=True))
    assert dispatcher.pop() is None
    assert dispatcher.held_by() == "the pause of a.test (steer)"


@pytest.mark.parametrize("due_in", [0.5, 1.5, 2.5])
def test_a_host_that_falls_due_in_the_middle_of_a_pop_does_not_hang_it(monkeypatch, due_in):
    dispatcher, start = dispatcher_with_a_link(), time.monotonic()
    host = dispatcher.roster.visit("a.test")
    host.clock.held_until = start + due_in
    ticks = itertools.islice(itertools.count(start), 50)
    monkeypatch.setattr(dispatching, "time", SimpleNamespace(monotonic=ticks.__next__))
    assert (dispatcher.pop() or dispatcher.pop()).host is host
