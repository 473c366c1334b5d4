"""Ctrl-C and SIGTERM for a command that is not crawling: it unwinds, whenever they arrive."""

import atexit
import os
import signal
import sys
import threading
from typing import NoReturn


def unwind_on_signals() -> None:
    """Unwinding removes a half-written output."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _unwind)
    sys.unraisablehook = _repeat_a_lost_signal


def _unwind(number: int, _: object) -> NoReturn:
    atexit.register(_kill_helpers)
    sys.exit(128 + number)


def _kill_helpers() -> None:
    """A pool that is stopped while it forks never ends its helpers, and Python waits for them."""
    from multiprocessing import active_children

    for helper in active_children():
        helper.kill()


def _repeat_a_lost_signal(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, which every import runs."""
    if isinstance(lost.exc_value, SystemExit) and isinstance(code := lost.exc_value.code, int):
        threading.Timer(0.01, os.kill, (os.getpid(), code - 128)).start()
    else:
        sys.__unraisablehook__(lost)
