"""Small helpers that have nothing to do with HTTP."""

import asyncio
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

# Below the ports that the system hands out, so that no connection takes one before its server does.
_PORTS = range(12000, 22000)


def run_async(
    coro: Coroutine, *, loop_factory: Callable | None = None, timeout: float = 120
) -> Any:
    """Run on a new loop in another thread, as pytest-twisted's reactor owns this one."""
    outcome: Future = Future()

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=loop_factory) as runner:
                result = runner.run(coro)
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout)


def need(program_or_path: str | Path) -> Path:
    """The path of a program or file. Without it the test is skipped, or fails in CI."""
    name = str(program_or_path)
    found = name if os.sep in name and Path(name).exists() else shutil.which(name)
    if found is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} is not installed")
    return Path(found)


def free_ports(count: int) -> list[int]:
    ports: set[int] = set()
    while len(ports) < count:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", secrets.choice(_PORTS)))
            ports.add(probe.getsockname()[1])
    return list(ports)


def wait_until(condition: Callable[[], Any], timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        time.sleep(0.005)
