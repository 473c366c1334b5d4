"""The restricted user that the docs describe."""

import re
from pathlib import Path

import pytest

from crawlerproj.frontier import redis as package
from tests.support import page
from tests.support.cli import job_command, settings
from tests.support.redis import RedisCluster, RedisServer

_DOCS = (Path(__file__).parents[3] / "docs/scaling.md").read_text()
_SET_USER = re.search(r"ACL SETUSER[^`]*", _DOCS)[0].split()


def test_the_docs_allow_every_command_in_the_code():
    files = [*Path(package.__file__).parent.glob("*.py"), *Path(*package.__path__).glob("lua/*")]
    words = {
        word for file in files for word in re.findall(r"[\"']([A-Z]{3,})[\"']", file.read_text())
    }
    commands = words - {"COUNT", "KEYSLOST", "LIMIT", "MATCH", "SLOTS"}
    assert "TIME" in commands
    assert {f"+{command.lower()}" for command in commands} <= set(_SET_USER)


@pytest.mark.parametrize("kind", [RedisServer, RedisCluster])
def test_that_user_can_crawl_read_and_delete(own_redis, serve, tmp_path, kind):
    server, site = own_redis(kind=kind), serve({"/": page("/a"), "/a": page()})
    for node in getattr(server, "nodes", [server]):
        with node.client() as client:
            client.execute_command(*_SET_USER)
            client.execute_command("ACL", "SETUSER", "default", "off")
    job = server.url("news").replace("//", "//crawler:PASSWORD@")

    def run(*words):
        done = job_command(*words, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(site.url(), "--job", job, *settings(DOWNLOAD_DELAY=0, CONTENT_STORE="warc"))
    run("steer", job, "--deny", "/b")
    assert len(run("export", job, "--follow", "-O", "-").splitlines()) == 2
    assert "finished" in run("status", job)
    assert "Deleted news" in run("jobs", job, "--delete", "news")
