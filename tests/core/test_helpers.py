"""Where the pool runs calls, and what happens when a helper or its parent dies."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pytest
import uvloop

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.helpers import process
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.mapping import map_in_order
from crawlerproj.core.helpers.pool import HelperDied
from tests.support import wait_until
from tests.support.helper_calls import (
    compute,
    die_once,
    exit_unless_in,
    freeze_once,
    work,
    work_on_each,
)
from tests.support.pools import use_helpers_at_once, with_pool

HERE = os.getpid()


async def burst(pool, calls=30):
    """The processes that worked. Every call must get its own answer."""
    answers = await asyncio.gather(*(pool.run(work, n) for n in range(calls)))
    assert [value for value, _ in answers] == list(range(calls))
    return {pid for _, pid in answers}


async def until_a_helper_works(pool):
    while not (helpers := await burst(pool) - {HERE}):
        pass
    return helpers.pop()


@pytest.fixture
def always_busy(monkeypatch):
    """Once there is a helper, every call goes to it."""
    monkeypatch.setattr("crawlerproj.core.helpers.pool.SUSTAINED_SHARE", 0)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_light_work_starts_no_helper():
    async def scenario(pool):
        for _ in range(12):
            assert await pool.run(os.getpid) == HERE
            await asyncio.sleep(0.05)
        assert pool.helper_count == 0

    with_pool(scenario, 4)


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_sustained_work_is_shared_and_outlasts_a_killed_helper(run):
    async def scenario(pool):
        helper = await until_a_helper_works(pool)
        assert await burst(pool, 100) == {HERE, helper}
        under_way = asyncio.ensure_future(burst(pool, 100))
        await asyncio.sleep(0.01)
        os.kill(helper, signal.SIGKILL)
        await under_way
        assert await until_a_helper_works(pool) != helper
        assert pool.helper_count == 1

    with_pool(scenario, 1, run)


def test_with_no_helpers_allowed_only_long_calls_leave():
    async def scenario(pool):
        helper = await pool.run(os.getpid, long=True)
        assert await burst(pool, 300) == {HERE}
        assert await pool.run(len, bytes(5_000_000), long=True) == 5_000_000
        return helper

    helper = with_pool(scenario, 0)
    assert helper != HERE and not is_running(helper)


def test_an_idle_helper_ends(monkeypatch):
    monkeypatch.setattr(process, "IDLE_SECONDS", 0.2)

    async def scenario(pool):
        helper = await pool.run(os.getpid, long=True)
        while pool.helper_count:
            await asyncio.sleep(0.01)
        assert not is_running(helper)
        assert await pool.run(os.getpid, long=True) not in (HERE, helper)

    with_pool(scenario, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it takes many more checks")
def test_a_frozen_helper_is_replaced_and_a_busy_one_is_not(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "IDLE_SECONDS", 0.3)

    async def scenario(pool):
        calls = [(freeze_once, tmp_path / "frozen"), (compute, 1.5)]
        first, busy = await asyncio.gather(*(pool.run(*call, long=True) for call in calls))
        frozen = int((tmp_path / "frozen").read_text())
        assert first == busy and busy not in (HERE, frozen)
        assert not is_running(frozen)

    with_pool(scenario, 1)


def test_a_call_may_kill_one_helper_but_not_two(tmp_path):
    async def scenario(pool):
        assert await pool.run(die_once, tmp_path / "died", long=True) != HERE
        calls = (pool.run(*call, long=True) for call in [(os._exit, 0), (divmod, 7, 2)])
        fatal, harmless = await asyncio.gather(*calls, return_exceptions=True)
        assert (type(fatal), harmless) == (HelperDied, (3, 1))

    with_pool(scenario, 1)


def test_errors_and_cancellation_touch_only_their_own_call():
    async def scenario(pool):
        helper = await pool.run(os.getpid, long=True)
        with pytest.raises(ZeroDivisionError):
            await pool.run(divmod, 1, 0, long=True)
        for unpicklable in [(id, threading.Lock()), (threading.Lock,)]:
            with pytest.raises(TypeError, match="cannot pickle"):
                await pool.run(*unpicklable, long=True)
        cancelled = asyncio.ensure_future(pool.run(work, "no", long=True))
        await asyncio.sleep(0)
        cancelled.cancel()
        assert await pool.run(work, "yes", long=True) == ("yes", helper)

    with_pool(scenario, 1)


@pytest.mark.parametrize(
    ("odd_call", "error"),
    [((id, threading.Lock()), TypeError), ((threading.Lock,), TypeError), ((int, ""), ValueError)],
    ids=["argument", "result", "raises"],
)
def test_a_fault_in_a_batch_touches_only_its_own_call(always_busy, odd_call, error):
    async def scenario(pool):
        helper = await until_a_helper_works(pool)
        calls = (pool.run(*call) for call in [(work, 1), odd_call, (work, 2)])
        first, odd, last = await asyncio.gather(*calls, return_exceptions=True)
        assert (first, type(odd), last) == ((1, helper), error, (2, helper))

    with_pool(scenario, 1)


def test_a_call_that_kills_helpers_spares_the_rest_of_its_batch(always_busy):
    async def scenario(pool):
        await until_a_helper_works(pool)
        calls = (pool.run(*call) for call in [(abs, -1), (exit_unless_in, HERE), (abs, -2)])
        first, fatal, last = await asyncio.gather(*calls, return_exceptions=True)
        assert (first, type(fatal), last) == (1, HelperDied, 2)

    with_pool(scenario, 1)


@pytest.mark.parametrize("name", ["missing/python3", "python3", "frozen"])
def test_when_no_helper_can_start_a_long_call_runs_in_a_thread(monkeypatch, tmp_path, name):
    for not_python in ("python3", "frozen"):
        (tmp_path / not_python).symlink_to("/bin/true")
    monkeypatch.setattr(sys, "executable", str(tmp_path / name))

    async def scenario(pool):
        assert await pool.run(threading.current_thread, long=True) != threading.current_thread()

    with_pool(scenario, 1)


def test_a_helper_that_dies_as_it_starts_is_replaced(monkeypatch, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nmkdir "{tmp_path}/tried" || exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    assert with_pool(lambda pool: pool.run(os.getpid, long=True), 1) != HERE
    assert (tmp_path / "tried").exists()


def test_threads_share_a_blocking_pool():
    with closing(BlockingHelperPool(1)) as pool, ThreadPoolExecutor(4) as threads:
        assert pool.submit(os.getpid).result() == HERE
        answers = list(threads.map(lambda n: pool.submit(work, n, long=True).result(), range(20)))
    helper = answers[0][1]
    assert answers == [(n, helper) for n in range(20)]
    assert helper != HERE and not is_running(helper)


def test_a_map_keeps_its_order_reads_little_ahead_and_leaves_no_helper(monkeypatch):
    use_helpers_at_once(monkeypatch)
    numbers = count()
    with closing(map_in_order(work_on_each, ((-n, n) for n in numbers), abs, 3)) as results:
        taken = list(islice(results, 100))
    assert [(kept, value) for kept, (value, _) in taken] == [(-n, n) for n in range(100)]
    assert next(numbers) < 130
    helpers = {pid for _, (_, pid) in taken} - {HERE}
    assert len(helpers) in (1, 2) and not any(map(is_running, helpers))


def test_a_map_whose_helpers_keep_dying_ends_with_an_error(monkeypatch):
    use_helpers_at_once(monkeypatch)
    with pytest.raises(CrawlerError, match="a helper process was killed"):
        list(map_in_order(exit_unless_in, [(None, 1)], abs, 2))


PARENT = """
import os, sys
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from tests.support.helper_calls import spin

open(sys.argv[1], "a").write("ran")
pool = BlockingHelperPool(1)
print(pool.submit(eval, "'scrapy' in __import__('sys').modules", long=True).result(), flush=True)
pool.submit(spin, sys.argv[2], long=True).result()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a helper ends after its call")
def test_a_helper_stands_apart_from_its_parent_but_dies_with_it(tmp_path):
    script, runs, pid_file = (tmp_path / name for name in ("parent.py", "runs", "pid"))
    script.write_text(PARENT)
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    with subprocess.Popen(
        [sys.executable, script, runs, pid_file],
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
    ) as parent:
        try:
            assert parent.stdout.readline() == b"False\n"
            wait_until(lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
            helper = int(pid_file.read_text())
            # Ctrl-C goes to the terminal's process group.
            assert os.getpgid(helper) != os.getpgid(parent.pid)
        finally:
            parent.kill()
    wait_until(lambda: not is_running(helper))
    assert runs.read_text() == "ran"
