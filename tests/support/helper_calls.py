"""Functions for the tests of helper processes, which must be able to import them."""

import os
import re
import signal
import time
from pathlib import Path


def work(value=None):
    """Takes a moment, and says where."""
    time.sleep(0.002)
    return value, os.getpid()


def die_once(marker):
    if not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()


def exit_unless_in(pid):
    if os.getpid() != pid:
        os._exit(1)


def spin(pid_file):
    """For hours, and without letting go of the interpreter lock."""
    Path(pid_file).write_text(f"{os.getpid()}\n")
    re.match("(a*)*b", "a" * 60)


def freeze_once(marker):
    if not Path(marker).exists():
        Path(marker).write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGSTOP)
    return os.getpid()


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return os.getpid()


def work_on_each(values):
    return [work(value) for value in values]
