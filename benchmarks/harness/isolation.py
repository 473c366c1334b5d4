"""A network namespace with loopback alone, so that no crawler can reach anything else."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from contextlib import suppress

from crawlerproj.core.errors import CrawlerError

_INSIDE = "BENCHMARK_ISOLATED"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def isolate() -> None:
    """Start this command again in such a namespace, or say that there can be none and return."""
    if sys.platform != "linux":
        raise CrawlerError("this benchmark needs Linux, for /proc and many loopback addresses")
    if os.environ.get(_INSIDE):
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return
    unshare = ["unshare", "--net"]
    if os.geteuid():
        unshare += ["--map-current-user", "--keep-caps"]
    with suppress(FileNotFoundError, subprocess.CalledProcessError):
        subprocess.run([*unshare, "true"], check=True, capture_output=True)
        command = [*unshare, sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {_INSIDE: "1"})
    print("No network namespace can be made here: going on without one.", file=sys.stderr)
