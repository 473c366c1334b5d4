"""Real Redis and Kvrocks processes on loopback. A test module imports the fixtures that it uses."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.tools import free_ports, need, wait_until

_SLOTS = 16384


class RedisServer:
    def __init__(self, folder: Path, *options: str, password: str | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._command = [*self._program(), "--dir", folder, "--bind", "127.0.0.1", *options]
        self._command += ["--requirepass", password] if password else []
        self._password = password
        for _ in range(10):
            [self.port] = free_ports(1)
            if self._started():
                return
        raise AssertionError([log.read_text() for log in folder.glob("*log")])

    def url(self, crawl: str | None = None) -> str:
        """Of a new crawl, unless one is named."""
        return f"redis://127.0.0.1:{self.port}/0?crawl={crawl or secrets.token_hex(4)}"

    def client(self) -> redis.Redis:
        return redis.Redis(
            "127.0.0.1",
            self.port,
            password=self._password,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
        )

    def start(self) -> None:
        """Come back after `kill`, from the append-only file."""
        assert self._started()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _program(self) -> list:
        return [need("redis-server"), "--save", "", "--appendonly", "yes", "--logfile", "log"]

    def _started(self) -> bool:
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: self.process.poll() is not None or self._answers())
        return self.process.poll() is None

    def _answers(self) -> bool:
        with suppress(redis.RedisError), self.client() as client:
            return client.ping() and client.info("server")["process_id"] == self.process.pid
        return False


class KvrocksServer(RedisServer):
    def _program(self) -> list:
        return [need("kvrocks"), "--log-dir", self.folder, "--workers", "2"]


class RedisCluster:
    def __init__(self, folder: Path, *options: str) -> None:
        options = ("--cluster-enabled", "yes", *options)
        self.nodes = [RedisServer(folder / str(n), *options) for n in range(3)]
        self.url = self.nodes[0].url
        for n, node in enumerate(self.nodes):
            with node.client() as client:
                slots = range(_SLOTS * n // 3, _SLOTS * (n + 1) // 3)
                client.execute_command("CLUSTER", "ADDSLOTS", *slots)
                client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", n + 1)
        for node in self.nodes:
            with node.client() as client:
                for other in self.nodes:
                    client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port)
        wait_until(lambda: all(map(_sees_whole_cluster, self.nodes)))

    def client(self) -> redis.RedisCluster:
        return redis.RedisCluster("127.0.0.1", self.nodes[0].port, protocol=2)

    def kill(self) -> None:
        for node in self.nodes:
            node.kill()


def _sees_whole_cluster(node: RedisServer) -> bool:
    with node.client() as client:
        return b"cluster_state:ok" in client.execute_command("CLUSTER", "INFO")


@pytest.fixture(scope="module")
def redis_server(tmp_path_factory) -> Iterator[RedisServer]:
    """Shared by a module's tests, each of which takes its own crawl from `url()`."""
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture(scope="module")
def redis_cluster(tmp_path_factory) -> Iterator[RedisCluster]:
    cluster = RedisCluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.kill()


@pytest.fixture(scope="module")
def kvrocks_server(tmp_path_factory) -> Iterator[KvrocksServer]:
    server = KvrocksServer(tmp_path_factory.mktemp("kvrocks"))
    yield server
    server.kill()


@pytest.fixture
def own_redis(tmp_path) -> Iterator:
    """`own_redis(*options, password=None)` starts a server that the test may kill or fill."""
    servers: list[RedisServer] = []

    def start(*options: str, kind=RedisServer, **keywords) -> RedisServer:
        servers.append(kind(tmp_path / f"redis{len(servers)}", *options, **keywords))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
