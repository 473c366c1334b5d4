"""Real sites, served by nginx and judged against wget."""

import subprocess

import pytest

from tests.support import need
from tests.support.cli import read_jsonl, scrapy, settings
from tests.support.nginx import POSTGRESQL_MANUAL, PYTHON_MANUAL


@pytest.mark.parametrize(
    ("manual", "parser"), [(POSTGRESQL_MANUAL, "html.parser"), (PYTHON_MANUAL, "auto")]
)
def test_every_page_that_wget_finds_is_found_once(nginx, tmp_path, manual, parser):
    by_wget, by_us = nginx(need(manual)), nginx(manual)
    wget = [need("wget"), "-q", "-r", "-l", "inf", "--delete-after", f"{by_wget.url}index.html"]
    subprocess.run(wget, cwd=tmp_path, timeout=120)
    options = settings(DOWNLOAD_DELAY=0, HTML_PARSER=parser)
    start = f"start_url={by_us.url}index.html"
    done = scrapy("crawl", "site", "-a", start, "-O", "rows.jsonl", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    pages = {r.path for r in by_wget.requests() if r.status == 200 and r.path.endswith(".html")}
    rows = read_jsonl(tmp_path / "rows.jsonl")
    assert len(pages) > 500
    assert pages <= {"/" + row["url"].removeprefix(by_us.url) for row in rows if row["title"]}
    asked = [request.path for request in by_us.requests()]
    assert len(asked) == len(set(asked)) == len(rows) + 1
