"""What a helper process runs: it answers each batch of calls that comes over its socket."""

import os
import pickle
import signal
import socket
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

from crawlerproj.core.garbage import collect_garbage_seldom

HEAD = struct.Struct("<Qd")
"""Before each pickle: its length, and in an answer the seconds that the calls took."""

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    """Until the parent closes the socket, which is this process's standard input."""
    _die_with_parent()
    collect_garbage_seldom()
    with socket.socket(fileno=os.dup(0)) as parent, parent.makefile("rb") as batches:
        parent.sendall(HEAD.pack(0, 0))  # Ready.
        while head := batches.read(HEAD.size):
            batch = batches.read(HEAD.unpack(head)[0])
            start = time.perf_counter()
            answer = _answer(batch)
            parent.sendall(HEAD.pack(len(answer), time.perf_counter() - start) + answer)


def _answer(batch: bytes) -> bytes:
    """A pickle of each call's result and error, or of why the batch has none."""
    try:
        outcomes = [_outcome(*call) for call in pickle.loads(batch)]
        return pickle.dumps(outcomes, pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps(error)


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    try:
        return function(*arguments), None
    except BaseException as error:
        return None, error


def _die_with_parent() -> None:
    """Even in the middle of a call. On other systems the closed socket ends it after the call."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
