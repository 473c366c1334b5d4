"""Servers in processes of their own, and the requests that they saw."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.processes import environment
from crawlerproj.core.errors import CrawlerError
from crawlerproj.samplesite import SampleWeb


class Request(NamedTuple):
    time: float
    """Unix time."""
    host: str
    path: str
    status: int

    @property
    def is_page(self) -> bool:
        """Crawlers differ in which images and downloads they fetch, so HTML alone counts."""
        return self.status == 200 and self.path.partition("?")[0].endswith((".html", "/"))


@dataclass(frozen=True)
class Server:
    pid: int
    start_urls: list[str]
    requests: Callable[[], list[Request]]

    def write_seeds(self, folder: Path) -> Path:
        path = folder / "seeds.txt"
        path.write_text("\n".join(self.start_urls))
        return path


def program(name: str, package: str) -> str:
    if path := shutil.which(name):
        return path
    raise CrawlerError(f"{name} is not on the PATH: apt-get install {package}")


@contextmanager
def folder_server(root: Path) -> Iterator[Server]:
    # The tests' servers bring in pytest, which only the dev extra has.
    from tests.support.nginx import serve_folder

    with serve_folder(root, "sendfile on; tcp_nopush on;") as nginx:
        yield Server(
            int(nginx.access_log.with_name("nginx.pid").read_text()),
            [f"{nginx.url}index.html"],
            lambda: [Request(r.time, "127.0.0.1", r.path, r.status) for r in nginx.requests()],
        )


@contextmanager
def sample_server(web: SampleWeb) -> Iterator[Server]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in asdict(web).items()]
    with tempfile.TemporaryDirectory(prefix="samplesite-") as folder:
        log = Path(folder, "log")
        command = [sys.executable, "-m", "crawlerproj.samplesite", *flags, f"--log={log}"]
        with subprocess.Popen(
            command, env=environment(), stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                start_urls = list(takewhile(bool, map(str.strip, process.stdout or ())))
                if not start_urls:
                    raise CrawlerError("the sample web did not start")
                yield Server(process.pid, start_urls, lambda: _read_sample_log(log))
            finally:
                process.kill()


def _read_sample_log(log: Path) -> list[Request]:
    lines = map(str.split, log.read_text().splitlines())
    return [Request(float(time), host, path, int(status)) for time, host, path, status in lines]


def broad_web(hosts: int, pages: int, latency: float = 0.0) -> SampleWeb:
    """Pages of about the size and link count of those on the web."""
    return SampleWeb(hosts=hosts, pages=pages, page_bytes=30_000, links=50, latency=latency)
