"""A real S3 server, SeaweedFS, on loopback alone and with its telemetry off."""

import json
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from crawlerproj.archive import S3Options
from tests.support import free_ports, need

_KEY, _SECRET = "test-key", "test-secret"
_BUCKET = "crawls"
_SERVICES = ("master", "volume", "filer", "s3")


@dataclass(frozen=True)
class S3Server:
    endpoint: str

    @property
    def settings(self) -> dict[str, str]:
        """As Scrapy settings."""
        return {
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION_NAME": "us-east-1",
        }

    @property
    def options(self) -> S3Options:
        return S3Options.from_settings(self.settings.get)

    def client(self):
        import boto3

        return boto3.client(
            "s3",
            aws_access_key_id=_KEY,
            aws_secret_access_key=_SECRET,
            endpoint_url=self.endpoint,
            region_name="us-east-1",
        )

    def new_location(self) -> str:
        return f"s3://{_BUCKET}/{secrets.token_hex(4)}"

    def download(self, location: str, folder: Path) -> list[Path]:
        """Copy every object under a location into a folder."""
        client = self.client()
        prefix = location.removeprefix(f"s3://{_BUCKET}/") + "/"
        folder.mkdir(exist_ok=True)
        for entry in client.list_objects_v2(Bucket=_BUCKET, Prefix=prefix).get("Contents", []):
            body = client.get_object(Bucket=_BUCKET, Key=entry["Key"])["Body"].read()
            (folder / entry["Key"].removeprefix(prefix)).write_bytes(body)
        return sorted(folder.iterdir())


@contextmanager
def run_seaweedfs(home: Path) -> Iterator[S3Server]:
    need("weed")
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *("weed", f"-logdir={home}", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
        *("-volume.max=32", "-volume.minFreeSpace=10MiB", "-filer.localSocket=filer.sock"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with (home / "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=home, stdout=log, stderr=log)
    try:
        server = S3Server(f"http://127.0.0.1:{ports['s3.port']}")
        _await_bucket(server, process, home / "output.log")
        yield server
    finally:
        process.kill()
        process.wait()


def _await_bucket(server: S3Server, process: subprocess.Popen, log: Path) -> None:
    from botocore.exceptions import BotoCoreError, ClientError

    client = server.client()
    deadline = time.monotonic() + 120
    while True:
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=_BUCKET)
            client.put_object(Bucket=_BUCKET, Key="ready", Body=b"x" * 4096)
            return
        except (BotoCoreError, ClientError):
            time.sleep(0.2)


@pytest.fixture(scope="session")
def s3(tmp_path_factory) -> Iterator[S3Server]:
    with run_seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server
