"""Nothing here is aimed off the machine: the checks are pure, and the wiring uses our own site."""

import socket
import subprocess
import sys

import pytest
from loopback_guard import check_destination, check_lookup


@pytest.mark.parametrize("host", ["127.0.0.1", "127.9.8.7", "::1", "::ffff:127.0.0.1", "localhost"])
def test_loopback_passes(host):
    check_destination((host, 80))
    check_lookup(host)


@pytest.mark.parametrize("host", ["192.0.2.1", "10.0.0.1", "2001:db8::1", "a.test", b"a.test"])
def test_other_destinations_are_refused(host):
    with pytest.raises(PermissionError):
        check_destination((host, 80))


@pytest.mark.parametrize("name", ["a.test", b"a.test", "localhost.a.test", "127.0.0.1.a.test"])
def test_names_are_not_looked_up(name):
    with pytest.raises(socket.gaierror):
        check_lookup(name)


def test_this_process_is_guarded(serve, monkeypatch):
    site = serve()
    monkeypatch.setattr("loopback_guard.is_loopback", lambda host: False)
    with pytest.raises(PermissionError):
        socket.create_connection(("127.0.0.1", site.port))
    with pytest.raises(socket.gaierror, match="tests may not"):
        socket.getaddrinfo("localhost", site.port)


@pytest.mark.parametrize("module", ["asyncio", "uvloop"])
def test_subprocesses_are_guarded(serve, module):
    site = serve()
    script = f"""
import asyncio, sys, {module}
sys.modules["loopback_guard"].is_loopback = lambda host: False
{module}.run(asyncio.open_connection("127.0.0.1", {site.port}))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "tests may not connect to '127.0.0.1'" in done.stderr
    assert site.connections == 0
