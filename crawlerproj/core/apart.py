"""Calling a function in a process of its own.

A thread is not enough for a huge page: one regular expression can keep the interpreter lock for
seconds, in which other requests would time out.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, TypeVarTuple

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")
# Each takes descriptors and much memory.
_PROCESSES = threading.Semaphore(2)


def call_apart(function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Blocks. If that process fails in any way, the function is called here: it must be pure."""
    # In a frozen or embedding program, the executable is not Python.
    if Path(sys.executable or "").name.startswith("python"):
        with _PROCESSES, suppress(OSError, subprocess.CalledProcessError, pickle.UnpicklingError):
            result: _Result = pickle.loads(_run(pickle.dumps((function, arguments))))
            return result
    return function(*arguments)


def _run(call: bytes) -> bytes:
    """Not by `multiprocessing`, which would import the user's main module again."""
    return subprocess.check_output(
        [sys.executable, "-P", "-m", __name__],
        input=call,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the crawler.
    )


if __name__ == "__main__":
    called, given = pickle.load(sys.stdin.buffer)
    pickle.dump(called(*given), sys.stdout.buffer)
