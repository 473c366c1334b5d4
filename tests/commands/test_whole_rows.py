"""`-o` and `-O` of the built-in spiders, after kills at the worst moments."""

import csv
import json
import signal
import sys
from xml.etree import ElementTree

from tests.support import page
from tests.support.cli import read_jsonl, scrapy, settings

DYING = """
import os, signal
from scrapy.cmdline import execute
from crawlerproj.core.output import Output

write, count = Output.write_json, 0

def write_or_die(self, line):
    global count
    write(self, line)
    count += self._name == os.environ["FILE"]
    if count == 20:
        self._file.flush()
        os.kill(os.getpid(), signal.SIGKILL)

Output.write_json = write_or_die
execute()
"""


def urls(rows):
    return sorted(row["url"] for row in rows)


def test_each_row_is_there_once_after_kills_between_a_commit_and_its_end(serve, tmp_path, new_job):
    paths = [f"/{n}" for n in range(80)]
    site = serve({"/": page(*paths), "*": lambda request: page(text=request.path)})
    where = {"FRONTIER_URL" if "://" in new_job else "JOBDIR": new_job}
    feeds = {f"a.{end}": {"format": end} for end in ("csv", "json", "jsonl", "xml")}
    feeds["all-%(time)s.jsonl"] = {"format": "jsonl", "overwrite": True}
    feeds["all.jl"] = {"format": "jl", "overwrite": True, "indent": 0}  # By Scrapy's exporter.
    chosen = settings(**where, FEEDS=feeds, DOWNLOAD_DELAY=0.01, FRONTIER_LEASE=2)
    chosen += settings(WARC_ENABLED=0)
    arguments = ["crawl", "site", "-a", f"start_url={site.url()}", *chosen]
    (tmp_path / "a.json").write_text('[{"url": "before"}]')
    for file in ("a.json", "a.xml"):
        program = [sys.executable, "-c", DYING]
        killed = scrapy(*arguments, cwd=tmp_path, program=program, env={"FILE": file})
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        with (tmp_path / "a.jsonl").open("a") as other:
            other.write('{"url": "added"}\n')
    done = scrapy(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    expected = sorted(map(site.url, ["/", *paths]))
    [whole] = tmp_path.glob("all-*")
    assert urls(read_jsonl(whole)) == urls(read_jsonl(tmp_path / "all.jl")) == expected
    assert urls(read_jsonl(tmp_path / "a.jsonl")) == ["added", "added", *expected]
    assert urls(json.loads((tmp_path / "a.json").read_text())) == ["before", *expected]
    assert urls(csv.DictReader((tmp_path / "a.csv").read_text().splitlines())) == expected
    assert sorted(url.text for url in ElementTree.parse(tmp_path / "a.xml").iter("url")) == expected
    assert not list(tmp_path.glob("*.cut"))
