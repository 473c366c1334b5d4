"""A real Scrapyd runs crawlerproj's own egg, which is a zip file."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from tests.support import free_ports, wait_until
from tests.support.cli import read_jsonl

ROOT = Path(__file__).parents[2]


@pytest.fixture
def scrapyd(tmp_path):
    [port] = free_ports(1)
    (tmp_path / "scrapyd.conf").write_text(
        f"[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {port}\n"
        "items_dir = items\npoll_interval = 0.1\n"
    )
    url = f"http://127.0.0.1:{port}"

    def answers():
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/daemonstatus.json").ok

    command = [sys.executable, "-m", "scrapyd"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(answers)
            yield url
        finally:
            server.terminate()


def test_site_is_deployed_and_scheduled(scrapyd, shop, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "crawlerproj", clone / "crawlerproj", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, clone)
    with (clone / "crawlerproj/settings.py").open("a") as settings:
        settings.write("USER_AGENT = __file__\n")  # Shows the server which copy is running.
    config = (ROOT / "scrapy.cfg").read_text()
    (clone / "scrapy.cfg").write_text(f"{config}\n[deploy]\nurl = {scrapyd}/\nproject = ours\n")
    deploy = Path(sys.executable).with_name("scrapyd-deploy")
    done = subprocess.run([deploy], cwd=clone, env=os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    fields = {"spider": "site", "start_url": shop.url("/list/1"), "setting": "DOWNLOAD_DELAY=0"}
    job = requests.post(f"{scrapyd}/schedule.json", {"project": "ours", **fields}).json()["jobid"]
    wait_until(lambda: requests.get(f"{scrapyd}/daemonstatus.json").json()["finished"], 60)
    log = (tmp_path / "logs/ours/site" / f"{job}.log").read_text()
    assert "ERROR" not in log
    assert len(read_jsonl(tmp_path / "items/ours/site" / f"{job}.jl")) == 20
    assert ".egg/crawlerproj/" in shop.log[0].headers["user-agent"]
