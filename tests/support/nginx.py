"""A real nginx that serves one folder on loopback, and its access log."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import free_ports, need

POSTGRESQL_MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
PYTHON_MANUAL = Path("/usr/share/doc/python3.11/html")

_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    types {{
        text/html html; text/css css; text/plain txt; text/javascript js; application/xml xml;
        image/svg+xml svg; image/png png; application/pdf pdf;
    }}
    default_type application/octet-stream;
    log_format plain '$msec $connection $status $body_bytes_sent $request_uri';
    access_log access.log plain;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        root "{root}";
        {directives}
    }}
}}
"""


@dataclass(frozen=True)
class Served:
    """One line of the access log."""

    time: float
    connection: int
    status: int
    body_bytes: int
    path: str


@dataclass(frozen=True)
class Nginx:
    url: str
    """Of the folder, with a closing slash."""
    access_log: Path

    def requests(self) -> list[Served]:
        lines = (line.split(" ", 4) for line in self.access_log.read_text().splitlines())
        return [
            Served(float(at), int(connection), int(status), int(size), path)
            for at, connection, status, size, path in lines
        ]


@contextmanager
def serve_folder(root: Path, directives: str = "") -> Iterator[Nginx]:
    """`directives` go into the server block: "gzip on;", for example."""
    need("nginx")
    with tempfile.TemporaryDirectory(prefix="nginx-") as name:
        home = Path(name)
        [port] = free_ports(1)
        config = _CONFIG.format(port=port, root=Path(root).resolve(), directives=directives)
        (home / "nginx.conf").write_text(config)
        process = subprocess.Popen(["nginx", "-p", name, "-c", "nginx.conf", "-e", "error.log"])
        try:
            deadline = time.monotonic() + 30
            while not (home / "nginx.pid").exists():  # Written once the port is open.
                assert process.poll() is None, (home / "error.log").read_text()
                assert time.monotonic() < deadline, "nginx did not start"
                time.sleep(0.01)
            yield Nginx(f"http://127.0.0.1:{port}/", home / "access.log")
        finally:
            process.kill()
            process.wait()


@pytest.fixture
def nginx() -> Iterator[Callable[..., Nginx]]:
    """`nginx(folder)` serves the folder until the test ends."""
    with ExitStack() as stack:
        yield lambda root, directives="": stack.enter_context(serve_folder(root, directives))
