"""One helper process, as its parent sees it."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from crawlerproj.core.helpers import child

IDLE_SECONDS = 5.0
"""How often a helper is checked."""
# Where /proc does not show that a helper is at work, only a long silence says that it is not.
_CHECKS_UNTIL_FROZEN = 2 if Path("/proc/self/stat").exists() else 120
_SOCKET_BUFFER_BYTES = 1024 * 1024


@dataclass(slots=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    outcome: asyncio.Future[Any]
    long: bool
    """It must not run on the event loop."""
    helpers_killed: int = 0

    def settle(self, result: object = None, error: BaseException | None = None) -> None:
        if self.outcome.done():  # Its caller was cancelled.
            return
        if error is None:
            self.outcome.set_result(result)
        else:
            self.outcome.set_exception(error)


class Helper(asyncio.Protocol):
    """It is ended once it has had no call for a while, or has one and makes no progress.

    `on_answer` gets the seconds of ordinary work that it has just done, and 0 when it gets ready.
    `on_exit` gets the helper, whose `batches` are then those that it left unanswered.
    """

    def __init__(
        self, on_answer: Callable[[float], None], on_exit: Callable[["Helper"], None]
    ) -> None:
        """Raises OSError if no process can be started."""
        self.batches: deque[list[Call]] = deque()
        self.ready = False
        self.warm = False
        """It has answered a call, so it has imported what the calls need."""
        self._on_answer, self._on_exit = on_answer, on_exit
        self._received = bytearray()
        self._transport: asyncio.Transport | None = None
        self._used = True
        self._cpu_time = ""
        self._checks_without_progress = 0
        self._stopped = False
        self._process, ours = _spawn()
        self._loop = loop = asyncio.get_running_loop()
        self._connecting = loop.create_task(loop.create_unix_connection(lambda: self, sock=ours))
        self._next_check = loop.call_later(IDLE_SECONDS, self._check)

    def send(self, batch: list[Call]) -> None:
        """A batch costs one pickle and one wake-up each way, which is most of a call's cost."""
        assert self._transport is not None
        try:
            calls = [(call.function, call.arguments) for call in batch]
            data = pickle.dumps(calls, pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            self._find_fault(batch, error)
            return
        self.batches.append(batch)
        self._used = True
        # uvloop refuses to write once it has seen the helper's end. `on_exit` then follows.
        if not self._transport.is_closing():
            self._transport.writelines((child.HEAD.pack(len(data), 0), data))

    def stop(self) -> None:
        if self._stopped:
            return
        self._stopped = True
        self._next_check.cancel()
        self._process.kill()
        self._process.wait()
        if self._transport is None:
            self._connecting.cancel()
        else:
            self._transport.abort()
        self._on_exit(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.stop()

    def data_received(self, data: bytes) -> None:
        received, start, worked = self._received, child.HEAD.size, 0.0
        received += data
        self._checks_without_progress = 0
        while len(received) >= start:
            length, seconds = child.HEAD.unpack_from(received)
            if len(received) < start + length:
                break
            if self.ready:
                batch = self.batches.popleft()
                self._settle(batch, received[start : start + length])
                worked += seconds if self.warm and not batch[0].long else 0
                self.warm = True
            self.ready = True
            del received[: start + length]
        self._on_answer(worked)

    def _settle(self, batch: list[Call], answer: bytearray) -> None:
        try:
            outcomes = pickle.loads(answer)
        except Exception as error:
            outcomes = error
        if isinstance(outcomes, Exception):
            self._find_fault(batch, outcomes)
        else:
            for call, outcome in zip(batch, outcomes, strict=True):
                call.settle(*outcome)

    def _find_fault(self, batch: list[Call], error: Exception) -> None:
        """Something did not pickle, and only its own call may fail for that."""
        if len(batch) == 1:
            batch[0].settle(error=error)
        else:
            for call in batch:
                self.send([call])

    def _check(self) -> None:
        """End a helper that is idle, or frozen, as by SIGSTOP or a deadlock."""
        cpu_time = _cpu_time(self._process.pid)
        is_awaited = bool(self.batches) or not self.ready
        is_stuck = is_awaited and cpu_time == self._cpu_time
        self._checks_without_progress = self._checks_without_progress + 1 if is_stuck else 0
        if self._checks_without_progress >= _CHECKS_UNTIL_FROZEN or not (is_awaited or self._used):
            self.stop()
        else:
            self._cpu_time, self._used = cpu_time, False
            self._next_check = self._loop.call_later(IDLE_SECONDS, self._check)


def _cpu_time(pid: int) -> str:
    """Return a text that changes whenever the process has run, or "" if the system has none."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ""
    return " ".join(fields[11:13])


def _spawn() -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Not by `multiprocessing`, which would import the user's main module again."""
    if not Path(sys.executable or "").name.startswith("python"):
        raise OSError("the executable of a frozen or embedding program is not Python")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        for end in (ours, theirs):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {child.__name__} import serve; serve()"],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent.
        )
        return process, socket.socket(fileno=ours.detach())
