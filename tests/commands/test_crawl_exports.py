"""A crawl writes whatever `export` writes."""

import zipfile

import pyarrow.parquet
import pytest

from tests.support import page
from tests.support.cli import read_jsonl

QUICK = ("--delay", 0, "-s", "RETRY_TIMES=0")


@pytest.fixture
def site(serve):
    return serve({"/": page("/tea", "/gone"), "/tea": "<h1>Tea</h1><p class=price>3", "/gone": 404})


def test_one_command_writes_every_kind_of_output_and_resume_keeps_them(site, crawlerproj, tmp_path):
    outputs = ["docs/", "rows.jsonl", "rows.parquet", "site.wacz", "map.xml:sitemap", "-:md"]
    options = ["--markdown", "--field", "key=.price", "--field", "odd=.odd", "--job", "job"]
    options += [word for output in outputs for word in ("-O", output)]
    first = crawlerproj(site.url(), *QUICK, *options, "--max-pages", 1)
    assert first.stdout.startswith(f"---\nurl: {site.url()}\n"), first.stderr
    assert "not finished. URLs waiting: 2" in crawlerproj("export", "job", "-O", "-").stderr

    done = crawlerproj("resume", "job", "--max-pages", 0, "--pages")
    assert done.returncode == 0, done.stderr
    assert "--field odd matched on no page" in done.stderr
    assert "--field key matched" not in done.stderr
    rows = read_jsonl(tmp_path / "rows.jsonl")
    assert {row["url"]: row["key"] for row in rows} == {site.url(): None, site.url("/tea"): "3"}
    assert pyarrow.parquet.read_table(tmp_path / "rows.parquet").to_pylist() == rows
    assert (tmp_path / "docs/tea.md").read_text().endswith("# Tea\n\n3\n")
    assert done.stdout.count("\nurl: ") == (tmp_path / "map.xml").read_text().count("<loc>") == 2
    assert zipfile.is_zipfile(tmp_path / "site.wacz")


def test_a_crawl_that_fails_at_once_leaves_the_earlier_files(site, crawlerproj, tmp_path):
    (tmp_path / "site.md").write_text("Yesterday's")
    site.routes["/"] = 500
    assert crawlerproj(site.url(), *QUICK, "-O", "site.md").returncode == 1
    assert (tmp_path / "site.md").read_text() == "Yesterday's"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-O", "a.csv", "--field", "a=p["], "--field a has a bad selector"),
        (["-O", "file/docs/"], "cannot write file/docs/"),
        (["-O", "docs/", "-s", "WARC_ENABLED=0"], "docs/ is made from the archive"),
        (["-o", "a.jsonl", "--text"], "-o appends rows as they come"),
        (["-O", "site.wacz", "--text"], "only an output of rows takes it"),
    ],
)
def test_a_fault_is_refused_before_any_request(site, crawlerproj, tmp_path, options, message):
    (tmp_path / "file").touch()
    done = crawlerproj(site.url(), *options)
    assert done.returncode and done.stderr.startswith(f"error: {message}")
    assert list(site.log) == []
