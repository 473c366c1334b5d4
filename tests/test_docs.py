"""The manual's examples run, and its reference matches the code."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from scrapy.settings import Settings

from crawlerproj import settings as defaults
from crawlerproj.core.failures import FailureKind
from crawlerproj.core.result import FIELDS
from crawlerproj.samplesite import SampleWeb, serve
from crawlerproj.spiders import SiteSpider, UrlsSpider, WebSpider
from tests.support.cli import read_jsonl, scrapy

ROOT = Path(__file__).parent.parent
SCRAPY_PLUMBING = re.compile(r"BOT_NAME|\w+_MODULES?|ASYNCIO_\w+|LOG_\w+|TELNET\w+|REMOTE_\w+")


def doc(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def section(name, heading):
    return doc(name).partition(f"## {heading}\n")[2].partition("\n## ")[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    """Runs a text's examples with the sample site as example.com, and without the delay."""
    (tmp_path / "quick.py").write_text("from crawlerproj.settings import *\nDOWNLOAD_DELAY = 0\n")
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{os.environ['PYTHONPATH']}{os.pathsep}{tmp_path}",
        "SCRAPY_SETTINGS_MODULE": "quick",
    }
    with serve(SampleWeb(pages=12)) as site:

        def run(text):
            script = "".join(blocks(text, "sh")).replace("https://example.com/", site.start_urls[0])
            subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)

        yield run


@pytest.mark.parametrize(
    ("job", "output", "sign", "count"),
    [
        ("Audit a site", "report.html", "<!doctype html>", 1),
        ("Check a list of URLs", "checked.csv", "HTTP 404: Not Found", 1),
        ("Build a data set", "pages.jsonl", '"text": "', 12),
        ("Archive", "index.cdxj", '"filename"', 12),
    ],
)
def test_getting_started(shell, tmp_path, job, output, sign, count):
    shell(section("getting-started.md", job))
    assert (tmp_path / output).read_text(encoding="utf-8").count(sign) == count


def test_extending(shell, tmp_path):
    spider, functions = blocks(doc("extending.md"), "python")
    (tmp_path / "myspider.py").write_text(spider)
    shell(doc("extending.md"))
    rows = read_jsonl(tmp_path / "headings.jsonl")
    assert len(rows) == 12
    assert all(row["heading"] in row["title"] for row in rows)
    subprocess.run([sys.executable, "-c", functions], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "rows.json").read_text())[0]["title"] == "Hi"


@pytest.mark.parametrize("spider", [SiteSpider, UrlsSpider, WebSpider])
def test_the_settings_reference_has_every_setting_with_its_default(spider):
    documented = {}
    for name, cell in re.findall(r"^\| `([A-Z_]+)` \|(.*?)\|", doc("settings.md"), re.MULTILINE):
        default = re.search(rf"\({spider.name}: `(.*?)`\)", cell) or re.search("`(.*?)`", cell)
        documented[name] = default[1] if default else ""
    settings = Settings()
    settings.setmodule(defaults, "project")
    spider.update_settings(settings)
    ours = [name for name in vars(defaults) if name.isupper()]
    actual = {
        name: str(int(value) if isinstance(value := settings[name], int) else value or "")
        for name in ours
        if not SCRAPY_PLUMBING.fullmatch(name)
    }
    assert documented == actual


def test_the_row_reference_has_every_field_and_error():
    named = re.findall(r"^\| `(.*?)`", section("commands.md", "Rows"), re.MULTILINE)
    assert tuple(named[: len(FIELDS)]) == FIELDS
    assert all(any(text.startswith(kind) for text in named) for kind in FailureKind)


def test_every_public_name_exists():
    table = re.findall(
        r"^\| `(.*?)` \| (.*) \|", section("extending.md", "Public names"), re.MULTILINE
    )
    assert len(table) > 10
    for module, names in table:
        for name in re.findall("`(.*?)`", names):
            assert callable(getattr(importlib.import_module(module), name))


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    assert all(f"docs/{page.name}" in pages[0].read_text() for page in pages[1:])


@pytest.mark.parametrize("command", ["crawl", "demo", "runspider", "export", "status", "report"])
def test_help_gives_an_example(command):
    done = scrapy(command, "--help")
    assert done.returncode == 0
    assert re.search(rf"Example:\s+(scrapy\s+)?{command}\s", done.stdout)
