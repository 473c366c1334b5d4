import os
import signal
import sys

import pytest

from crawlerproj.core.apart import call_apart


def test_the_call_is_made_in_another_process():
    assert call_apart(os.getppid) == os.getpid()
    assert call_apart(divmod, 7, 2) == (3, 1)


@pytest.mark.parametrize("executable", ["/missing/python3", "/bin/true", None])
def test_without_a_python_to_start_it_is_made_here(monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert call_apart(os.getpid) == os.getpid()


def test_after_the_other_process_is_killed_it_is_made_here():
    received = []
    earlier = signal.signal(signal.SIGUSR1, lambda number, frame: received.append(number))
    try:
        call_apart(signal.raise_signal, signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert received == [signal.SIGUSR1]
