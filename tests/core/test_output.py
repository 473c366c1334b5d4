import csv
import json
import subprocess
import sys
from dataclasses import asdict, replace
from datetime import date
from xml.etree import ElementTree

import pytest

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.output import open_output, printable, to_json, write_csv, write_json
from crawlerproj.core.result import FIELDS, ScrapeResult
from crawlerproj.core.summary import Summary

ROW = ScrapeResult("http://a.test/", 200, "Café", 2, ["http://a.test/b"], None, "2026-01-01", 5)


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_json_is_one_array_and_csv_counts_links(tmp_path, count):
    write_json([ROW] * count, tmp_path / "a")
    write_csv(iter([ROW] * count), tmp_path / "b")
    assert json.loads((tmp_path / "a").read_bytes()) == [asdict(ROW)] * count
    assert (tmp_path / "b").read_text().splitlines()[0] == ",".join(FIELDS)
    assert [(r["title"], r["links_found"]) for r in table(tmp_path / "b")] == [
        ("Café", "1")
    ] * count


@pytest.mark.parametrize("title", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "＝1"])
def test_a_formula_stays_text(tmp_path, title):
    write_csv([replace(ROW, title=title)], tmp_path / "rows.csv")
    assert table(tmp_path / "rows.csv")[0]["title"] == f"'{title}"


def test_any_text_gives_valid_files(tmp_path):
    row = asdict(replace(ROW, title='\x00\x1b\x9b\ud800\uffff]]><&"\n\u2028')) | {"2 b": {"c": 1}}
    for suffix in ("json", "xml", "csv"):
        with open_output(tmp_path / f"rows.{suffix}") as output:
            output.write(row)
    as_text = "\ufffd" * 5 + ']]><&"\n\u2028'
    assert ElementTree.parse(tmp_path / "rows.xml").findtext("item/title") == as_text
    assert table(tmp_path / "rows.csv")[0]["title"] == as_text
    text = (tmp_path / "rows.json").read_text(encoding="utf-8")
    assert json.loads(text)[0]["title"] == row["title"].replace("\ud800", "\ufffd")
    assert not {"\x1b", "\x9b", "\u2028"} & set(text)


def test_values_that_json_lacks():
    line = to_json({"a": float("nan"), "b": date(2026, 1, 2), "c": {1}, "d": b"x"})
    assert line == '{"a": null, "b": "2026-01-02", "c": [1], "d": "x"}'


def test_a_file_is_whole_after_each_flush(tmp_path):
    with open_output(tmp_path / "rows.json") as output:
        for count in range(3):
            assert len(json.loads((tmp_path / "rows.json").read_bytes())) == count
            output.write(asdict(ROW))
            output.flush()


def test_appending_to_an_empty_array_and_to_a_broken_file(tmp_path):
    path = tmp_path / "rows.json"
    path.write_text("[ ]\n")
    with open_output(path, append=True) as output:
        output.write({"a": 1})
    assert json.loads(path.read_text()) == [{"a": 1}]
    path.write_text('[{"a": ')
    with pytest.raises(CrawlerError, match="cannot append"):
        open_output(path, append=True)
    assert path.read_text() == '[{"a": '


def test_a_terminal_gets_no_control_sequence():
    assert printable("a\x1b[2J\x9b\r\u202eb") == "a\ufffd[2J\ufffd\ufffd\ufffdb"


def test_the_summary_adds_up():
    summary = Summary()
    summary.add("a", 200, None, 10)
    summary.add("b", 404, "HTTP 404: Not Found", 30)
    summary.add("c", None, "Timeout after 10s", 10_000)
    summary.add("d", None, "ConnectionError: refused", 0)
    summary.skips["matches deny"] += 2
    assert summary.render(3.14).splitlines() == [
        "Scrape complete in 3.1s",
        "Total URLs:   6",
        "Succeeded:    1",
        "Failed:       1 (HTTP errors)",
        "Timed out:    1",
        "Unreachable:  1",
        "Skipped:      2 (matches deny)",
        "Avg duration: 20ms",
        "Fastest:      10ms (a)",
        "Slowest:      30ms (b)",
    ]


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_full_disk_leaves_a_file_that_can_be_continued(tmp_path, suffix):
    path = tmp_path / f"rows.{suffix}"
    script = f"""
import resource
from crawlerproj.core.output import open_output
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
with open_output({str(path)!r}) as output:
    for size in (10, 2000):
        output.write({{"a": "x" * size}})
        output.flush()
"""
    failed = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert "CrawlerError: cannot write" in failed.stderr.splitlines()[-1]
    with open_output(path, append=True) as output:
        output.write({"a": "y"})
    text = path.read_text()
    rows = json.loads(text) if suffix == "json" else list(map(json.loads, text.splitlines()))
    assert rows == [{"a": "x" * 10}, {"a": "y"}]
