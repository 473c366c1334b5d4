"""A real FTP server on loopback."""

import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import free_ports, wait_until


@dataclass(frozen=True)
class FtpServer:
    url: str
    """With its login, and no slash at the end."""
    folder: Path


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture(scope="session")
def ftp(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("ftp"), free_ports(1)
    options = f"-i 127.0.0.1 -p {port} --write -u tests -P secret -d".split()
    command = [sys.executable, "-m", "pyftpdlib", *options, folder]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: _is_listening(port))
            yield FtpServer(f"ftp://tests:secret@127.0.0.1:{port}", folder)
        finally:
            process.kill()
