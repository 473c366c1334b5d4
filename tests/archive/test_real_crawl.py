from crawlerproj.archive import open_archive
from tests.archive.samples import assert_accepted
from tests.support import need, wait_until
from tests.support.cli import scrapy, settings, start_scrapy
from tests.support.nginx import POSTGRESQL_MANUAL


def test_a_manuals_archive_is_whole_after_a_kill_and_a_resume(nginx, tmp_path):
    server = nginx(need(POSTGRESQL_MANUAL))
    command = ["crawl", "site", "-a", f"start_url={server.url}index.html"]
    command += settings(JOBDIR=tmp_path, DOWNLOAD_DELAY=0)
    with start_scrapy(*command) as first_run:
        try:
            wait_until(lambda: server.access_log.read_text().count("\n") > 500, timeout=120)
        finally:
            first_run.kill()
    [killed] = (tmp_path / "warc").glob("*.warc.gz")
    # A kill seldom lands inside a write, so leave what such a kill would.
    killed.write_bytes(killed.read_bytes() + killed.read_bytes()[:100])

    assert scrapy(*command).returncode == 0

    assert_accepted(tmp_path / "warc")
    with open_archive(tmp_path) as archive:
        bodies = {p.url.removeprefix(server.url): p.body() for p in archive if p.status == 200}
    expected = {path.name: path.read_bytes() for path in POSTGRESQL_MANUAL.glob("*.html")}
    assert expected.keys() <= bodies.keys()
    assert [name for name, body in expected.items() if bodies[name] != body] == []
