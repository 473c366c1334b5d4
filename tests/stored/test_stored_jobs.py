"""Jobs as released versions stored them. The archives here are never made again: add new ones."""

import tarfile
from pathlib import Path

import pytest

from crawlerproj.archive import open_archive
from tests.support import page
from tests.support.cli import read_jsonl, scrapy, settings

SITE = "http://127.0.0.9"


@pytest.mark.parametrize("name", ["job-format-1.tar.gz"])
def test_a_stored_job_opens_exports_and_resumes(serve, tmp_path, name):
    with tarfile.open(Path(__file__).with_name(name)) as stored:
        stored.extractall(tmp_path, filter="data")
    assert scrapy("export", "job", "-O", "rows.jsonl", "--full", cwd=tmp_path).returncode == 0
    rows = {row["url"].removeprefix(SITE): row for row in read_jsonl(tmp_path / "rows.jsonl")}
    statuses = {path: row["status"] for path, row in rows.items()}
    assert statuses == {"/": 200, "/a": 200, "/copy": 200, "/old": 301, "/missing": 404}
    assert rows["/copy"]["duplicate_of"] == rows["/old"]["final_url"] == f"{SITE}/a"
    with open_archive(tmp_path / "job") as archive:
        assert "same words" in archive.get(f"{SITE}/copy").html()

    # As a proxy, the test's server can stand in for the site that the job remembers.
    proxy = serve(page("/a", "/copy"))
    arguments = ["crawl", "site", "-a", f"start_url={SITE}/", "-O", "rows.jsonl"]
    options = settings(JOBDIR="job", DOWNLOAD_DELAY=0)
    done = scrapy(*arguments, *options, cwd=tmp_path, env={"http_proxy": proxy.url("")})
    assert proxy.log.targets() == [f"{SITE}/robots.txt", f"{SITE}/later"]
    assert len(read_jsonl(tmp_path / "rows.jsonl")) == 6
    assert "Skipped:      1 (on another host)" in done.stdout
