"""A job of the release that archived the rendered page in place of the server's."""

import tarfile
from pathlib import Path

import pytest

from crawlerproj.archive import open_archive
from tests.stored.old_sites import SITE
from tests.stored.rendered_site import COMMAND, answer
from tests.support import need
from tests.support.cli import job_command


def test_it_reads_and_its_next_round_asks_for_the_servers_page(serve, tmp_path):
    def text():
        with open_archive(tmp_path / "job") as archive:
            return archive.get(f"{SITE}/").text()

    with tarfile.open(Path(__file__).with_name("rendered-format-2.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    assert text() == "Made by a script"

    pytest.importorskip("playwright")
    need("chromium")
    proxy = serve(answer)
    done = job_command(*COMMAND, "--again", cwd=tmp_path, env={"http_proxy": proxy.url("")})
    assert "0 changed, 1 unchanged" in done.stdout, done.stderr
    assert ["if-none-match" in each.headers for each in proxy.log.to(f"{SITE}/")] == [True, False]
    assert text() == "Made by a script"
