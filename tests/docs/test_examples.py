"""The commands and programs in the README and the guides run, and give what the text says."""

import csv
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from crawlerproj.samplesite import SampleWeb, serve
from tests.support.cli import read_jsonl

ROOT = Path(__file__).parents[2]
README_SITE = SampleWeb(pages=12, fault_share=0.1, seed=19)
"""One of its pages is a 404."""
NO_DELAY = "DOWNLOAD_DELAY = 0\n"
SETUP = re.compile(r"^(pip install|python3 -m venv|redis-server).*\n", re.MULTILINE)
"""Lines that install or run other programs, which these tests leave out."""


def blocks(page):
    """The language and the code of each fenced block."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def as_shell(language, code):
    """Python that begins with a file's name is added to that file. Other Python is run."""
    if language != "python":
        return SETUP.sub("", code) if language == "sh" else ""
    if file := re.match(r"# (\S+\.py)\n", code):
        code += NO_DELAY if file[1].endswith("settings.py") else ""
    return f"{f'cat >> {file[1]}' if file else 'python'} <<'PYTHON'\n{code}PYTHON\n"


class Reader:
    """Types what a page shows, with a sample site in the place of the addresses that it names."""

    def __init__(self, site):
        self.addresses = {
            "https://example.com/": site.start_urls[0],
            "https://example.org/": site.start_urls[-1],
            "http://127.0.0.1:8000/": site.start_urls[0],
        }
        Path("quick.py").write_text(f"from crawlerproj.settings import *\n{NO_DELAY}")
        self.environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": f"{os.environ['PYTHONPATH']}{os.pathsep}{Path.cwd()}",
            "SCRAPY_SETTINGS_MODULE": "quick",
        }

    def localize(self, text):
        for shown, real in self.addresses.items():
            text = text.replace(shown, real)
        return text

    def type(self, script, failures=0):
        """Returns what was printed. `failures` is how many commands must exit with 1."""
        done = subprocess.run(
            ["bash", "-c", "trap 'echo Exit code $?' ERR\n" + self.localize(script)],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=100,
        )
        assert re.findall(r"Exit code (\d+)", done.stdout) == ["1"] * failures, done.stdout
        return done.stdout

    def follow(self, page, failures=0):
        return self.type("".join(as_shell(*block) for block in blocks(page)), failures)

    def assert_shows(self, printed, shown):
        """`...` stands for trimmed text. Times differ from run to run."""
        for line in self.localize(shown).splitlines():
            start = re.sub(r"[\d.]+s$", "", line.removesuffix("..."))
            assert start in printed


@pytest.fixture
def reader(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve(getattr(request, "param", README_SITE)) as site:
        yield Reader(site)


def replay(reader, transcript, failures=0):
    commands = re.findall(r"^\$ (.*\n)", transcript, re.MULTILINE)
    # The add-on's own tests kill a run. Here it ends by itself.
    shown = re.sub(r"^(\$ .*|Killed)\n", "", transcript, flags=re.MULTILINE)
    reader.assert_shows(reader.type("".join(commands), failures), shown)


def in_readme(language):
    return [code for kind, code in blocks("README.md") if kind == language]


@pytest.mark.parametrize("number", [0, 2])
def test_readme_crawl(reader, number):
    replay(reader, in_readme("console")[number])


def build_site():
    Path("site/guide").mkdir(parents=True)
    Path("site/index.html").write_text('<a href="guide/">Guide</a>')
    Path("site/guide/index.html").write_text('<h1>Guide</h1>\n\n<a href="../maps/">Maps</a>')


def test_readme_audit(reader):
    build_site()
    replay(reader, in_readme("console")[1], failures=1)


def test_readme_addon(reader):
    spider = next(code for kind, code in blocks("docs/guides/spider.md") if kind == "python")
    Path("titles.py").write_text(reader.localize(spider))
    Path("project.py").write_text(
        f"SPIDER_MODULES = ['titles']\n{NO_DELAY}{in_readme('python')[0]}"
    )
    reader.environment["SCRAPY_SETTINGS_MODULE"] = "project"
    replay(reader, in_readme("console")[3])


def test_audit_guide(reader):
    build_site()
    printed = reader.follow("docs/guides/audit.md", failures=1)
    reader.assert_shows(printed, dict(blocks("docs/guides/audit.md"))["text"])
    assert "0 errors" in printed.partition("Exit code 1")[2]
    assert "<testsuite" in Path("findings.xml").read_text(encoding="utf-8")


def test_list_guide(reader):
    reader.follow("docs/guides/list.md")
    checked, full = (
        list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))
        for name in ("checked.csv", "full.csv")
    )
    errors = ["", "HTTP 404: Not Found", "Invalid URL: not an http or https URL"]
    assert sorted(row["error"] for row in checked) == errors
    assert reader.localize("https://example.com/") in [row["final_url"] for row in full]


def test_dataset_guide(reader):
    assert "11 pages, such as: # Tidal Ridge" in reader.follow("docs/guides/dataset.md")
    assert read_jsonl("changes.jsonl") == []
    assert len(list(Path("docs").rglob("*.md"))) == 11


def test_archive_guide(reader):
    printed = reader.follow("docs/guides/archive.md")
    assert len(re.findall(r"^200 http\S+ \d{4}$", printed, re.MULTILINE)) == 11
    with zipfile.ZipFile("site.wacz") as wacz:
        assert "datapackage.json" in wacz.namelist()
    assert list(Path("broad/warc").glob("*.warc.gz"))


def test_spider_guide(reader):
    del reader.environment["SCRAPY_SETTINGS_MODULE"]
    assert re.search(r"Waiting: +[1-9]", reader.follow("docs/guides/spider.md"))
    urls = [item["url"] for item in read_jsonl("titles.jsonl")]
    assert len(urls) == len(set(urls)) == 11


@pytest.mark.parametrize("reader", [SampleWeb(hosts=2, pages=12)], indirect=True)
def test_workers_guide(reader, redis_server):
    reader.addresses["redis://localhost/"] = f"redis://127.0.0.1:{redis_server.port}/"
    reader.follow("docs/guides/workers.md")
    urls = [row["url"] for row in read_jsonl("pages.jsonl")]
    assert len(urls) == len(set(urls)) == 12


@pytest.mark.parametrize("reader", [SampleWeb(pages=12)], indirect=True)
def test_extending(reader):
    reader.follow("docs/extending.md")
    rows = read_jsonl("headings.jsonl")
    assert len(rows) == 12
    assert all(row["heading"] in row["title"] for row in rows)
    assert json.loads(Path("rows.json").read_text())[0]["title"] == "Hi"
