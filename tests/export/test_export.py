import csv
import json
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet
import pytest

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.result import FIELDS
from crawlerproj.export import parquet as export_parquet
from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.model import HostState, Purpose, State
from tests.archive.samples import HTML, SITE, Job, prose
from tests.export.exporting import exported
from tests.support.cli import read_jsonl
from tests.support.pools import use_helpers_at_once

FULL = ["final_url", "depth", "referrer", "content_type", "content_hash"]
FULL += ["duplicate_of", "near_duplicate_of", "last_error"]


def verdicts(job: Job) -> dict[str, tuple]:
    """By path: what the row duplicates, and what it nearly duplicates."""
    return {
        row["title"]: tuple(row[name] and row[name].removeprefix(SITE) for name in FULL[-3:-1])
        for row in exported(job, full=True)
    }


def test_full_adds_its_fields_after_the_eight_and_the_spiders_own(job):
    job.visit("/old", status=301, to="/older", fields={"price": 3, "depth": "deep"})
    job.visit("/older", status=301, to="/new")
    visit = job.visit("/new", "<p>new", depth=2)

    assert list(exported(job)[0]) == [*FIELDS, "price", "depth"]
    old, _, new = exported(job, full=True)
    assert list(old) == [*FIELDS, "price", "item_depth", *FULL]
    assert (old["final_url"], old["item_depth"], old["depth"]) == (f"{SITE}/new", "deep", 0)
    assert [new[name] for name in FULL] == [
        *(f"{SITE}/new", 2, f"{SITE}/", "text/html", visit.content_hash, None, None, None)
    ]


def test_duplicates_are_named_and_unique_leaves_them_out(job):
    job.visit("/deep/edit", f"{prose(1)} edited", depth=3)
    job.visit("/page", prose(1), depth=2)
    job.visit("/copy", prose(1), depth=1)
    job.visit("/other", prose(2))

    assert verdicts(job) == {
        "/deep/edit": (None, "/page"),
        "/page": (None, None),
        "/copy": ("/page", None),
        "/other": (None, None),
    }
    unique = exported(job, unique=True)
    assert [row["title"] for row in unique] == ["/page", "/other"]
    assert list(unique[0]) == list(FIELDS)


def test_errors_redirects_and_bodies_not_read_whole_are_no_duplicates(job):
    for number in "12":
        job.visit(f"/missing{number}", prose(1), status=404)
        job.visit(f"/moved{number}", prose(2), status=301)
        job.visit(f"/empty{number}", "")
        job.visit(f"/cut{number}", prose(3), truncated="length")
    job.visit("/soft-404", prose(1))
    assert set(verdicts(job).values()) == {(None, None)}


def test_a_copy_is_kept_once_its_original_has_changed(job):
    job.visit("/a", prose(1))
    job.visit("/b", prose(1))
    job.visit("/c", status=304, unchanged=job.visit("/c", prose(1)).capture)
    job.visit("/a", prose(2))
    assert verdicts(job) == {"/a": (None, None), "/b": (None, None), "/c": ("/b", None)}


def test_a_list_has_a_row_for_each_entry(job):
    job.visit("/a", prose(1), entries=("site.test/a", f"{SITE}/a#top"))
    assert [(r["url"], r["final_url"], r["duplicate_of"]) for r in exported(job, full=True)] == [
        ("site.test/a", f"{SITE}/a", None),
        (f"{SITE}/a#top", f"{SITE}/a", "site.test/a"),
    ]
    assert len(exported(job, unique=True)) == 1


def test_without_an_archive_exact_duplicates_are_still_found(tmp_path, caplog):
    job = Job(tmp_path, store=None)
    job.visit("/a", prose(1))
    job.visit("/b", prose(1))
    assert verdicts(job) == {"/a": (None, None), "/b": ("/a", None)}
    assert caplog.messages == ["the job has no archive, so near-duplicates cannot be found"]
    with pytest.raises(UsageError, match="has no archive"):
        exported(job, text=True)


def test_text_is_the_main_text_without_menus(job):
    story = "The harbour froze in January, and the ferries stayed in port for six weeks. " * 5
    menu = '<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav>'
    job.visit("/a", f"<html><body>{menu}<article><p>{story}</p></article></body></html>")
    job.visit("/b.pdf", "%PDF", headers=[("Content-Type", "application/pdf")])
    job.visit("/c", story, status=404)
    assert [row["text"] for row in exported(job, text=True)] == [story.strip(), None, None]


def test_skipped_lists_skips_and_urls_left_on_a_host_that_is_set_aside(job):
    job.visit("/")
    job.leave(f"{SITE}/private", State.SKIPPED, "robots.txt")
    job.leave("http://other.test/", State.REFUSED, "offsite")
    job.leave("http://down.test/", State.WAITING)
    job.leave(f"{SITE}/soon", State.WAITING)
    job.hosts.append(HostState("down.test", run=1, set_aside="not answering"))
    assert exported(job, skipped=True) == [
        {"url": url, "reason": reason, "depth": 1, "referrer": f"{SITE}/"}
        for url, reason in [
            (f"{SITE}/private", "robots.txt"),
            ("http://other.test/", "offsite"),
            ("http://down.test/", "not answering"),
        ]
    ]


def test_csv_gets_a_column_for_a_field_that_only_a_later_row_has(job):
    job.visit("/a", "a")
    job.visit("/b", "b", fields={"price": 3})
    export(job.save(), f"{job.folder}/out.txt:csv", Selection(full=True))
    with (job.folder / "out.txt").open(newline="") as stream:
        first, second = csv.DictReader(stream)
    assert list(first) == [*FIELDS, *FULL, "price"]
    assert (first["price"], second["price"], second["links_found"]) == ("", "3", "1")


def test_parquet_columns_fit_every_row(job, monkeypatch):
    monkeypatch.setattr(export_parquet, "_GROUP_BYTES", 1)
    job.visit("/a", "a", fields={"price": 3, "mixed": 1, "sold": True})
    job.visit("/b", "b", fields={"price": 2.5, "mixed": {"a": [1]}, "tags": ["x"], "big": 2**70})
    export(job.save(), f"{job.folder}/out.parquet", Selection(full=True))

    file = pyarrow.parquet.ParquetFile(job.folder / "out.parquet")
    table = file.read()
    assert file.num_row_groups == 2
    assert table.column_names[:8] == list(FIELDS)
    assert [str(table[name].type) for name in ("status", "error")] == ["int64", "string"]
    assert table.select(["links_found", "price", "mixed", "sold", "tags", "big"]).to_pydict() == {
        "links_found": [[SITE], [SITE]],
        "price": [3.0, 2.5],
        "mixed": ["1", '{"a": [1]}'],
        "sold": [True, None],
        "tags": [None, ["x"]],
        "big": [None, str(2**70)],
    }


def test_duckdb_answers_the_query_in_the_manual(job, monkeypatch):
    job.visit("/a", "<html lang=de><h1>Eins</h1>")
    job.visit("/b", "<html lang=de><h1>Zwei</h1>")
    job.visit("/c", "<html lang=de><meta name=robots content=noai>")
    job.visit("/d", "<html lang=en><h1>One</h1>")
    job.visit("/e", "<html lang=en>", status=404)
    monkeypatch.chdir(job.save())
    export(".", "pages.parquet", Selection(markdown=True, meta=True))
    manual = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    query = manual.split("```sql\n")[1].split("```")[0]
    assert duckdb.sql(query).fetchall() == [("de", 2, 12), ("en", 1, 5)]


def test_an_empty_job_gives_well_formed_files(job):
    assert exported(job, full=True) == []
    export(job.save(), f"{job.folder}/out.parquet", Selection())
    assert pyarrow.parquet.read_table(job.folder / "out.parquet").column_names == list(FIELDS)


def test_the_index_is_sorted_and_holds_superseded_originals(job):
    job.visit("/z", "<p>old")
    copy = job.visit("/B", "<p>old").capture
    job.visit("/z", "<p>new")
    export(job.save(), f"{job.folder}/index.cdxj", Selection())

    lines = (job.folder / "index.cdxj").read_text().splitlines()
    assert lines == sorted(lines)
    keys, times, fields = zip(*(line.split(" ", 2) for line in lines), strict=True)
    assert keys == ("test,site)/b", "test,site)/z", "test,site)/z")
    assert times[0] == "".join(filter(str.isdigit, copy.date))[:14]
    assert json.loads(fields[0]) == {
        "url": f"{SITE}/B",
        "mime": "warc/revisit",
        "status": "200",
        "digest": f"sha256:{copy.content_hash}",
        "length": str(copy.length),
        "offset": str(copy.offset),
        "filename": copy.file,
    }
    assert sum(copy.content_hash in line and "text/html" in line for line in lines) == 1


@pytest.mark.parametrize(
    ("name", "selection", "message"),
    [
        ("a.json", {"links": True, "text": True}, "--links lists links, not pages: drop --text"),
        ("a.json", {"follow": True, "unique": True}, "--follow cannot wait .*: drop --unique"),
        ("a.json", {"skipped": True, "since": "2026-01-01"}, "drop --since"),
        ("a.parquet", {"follow": True}, "drop --follow"),
        ("a.wacz", {"respect_opt_outs": True}, "drop --respect-opt-outs"),
    ],
)
def test_options_that_do_not_go_together_are_refused(job, name, selection, message):
    with pytest.raises(UsageError, match=message):
        export(job.save(), str(job.folder / name), Selection(**selection))


def test_helper_processes_give_the_same_rows_in_the_same_order(job, monkeypatch):
    use_helpers_at_once(monkeypatch)
    for number in range(12):
        job.visit(f"/{number}", f"<p>Page {number}<p>{prose(number % 10) * 80}")
    targets = [job.folder / "alone.jsonl", job.folder / "helped.jsonl"]
    for target, processes in zip(targets, (1, 3), strict=True):
        export(job.save(), str(target), Selection(markdown=True, full=True), processes=processes)
    rows = read_jsonl(targets[1])
    assert rows == read_jsonl(targets[0])
    assert [row["markdown"].split()[1] for row in rows] == [str(number) for number in range(12)]
    assert rows[11]["near_duplicate_of"] == f"{SITE}/1"


def test_what_passes_a_limit_gets_a_warning(job, caplog):
    job.visit("/a", "<p>" * 1_000_001)
    job.visit("/b.css", "url(/c)" + "(" * 500_000, headers=[("Content-Type", "text/css")])
    assert [row["text"] for row in exported(job, text=True)] == [None, None]
    assert exported(job, links=True) == []
    assert caplog.messages == [
        f"cannot read {SITE}/a: Too large: more than 1,000,000 tags to find the main content in",
        f"cannot read {SITE}/b.css: Too large: more than 500,000 brackets in CSS",
    ]


def test_a_page_that_cannot_be_decoded_does_not_end_the_export(job, caplog):
    job.visit("/a", b"\x1f\x8b broken", headers=[*HTML, ("Content-Encoding", "gzip")])
    job.visit("/b", "<p>fine")
    assert [row["text"] for row in exported(job, text=True)] == [None, "fine"]
    assert caplog.messages[0].startswith(f"cannot decode the body of {SITE}/a")


def test_links_gives_every_link_of_pages_and_style_sheets(job):
    many = "".join(f"<a href=/{number}>{number}</a>" for number in range(150))
    odd = "<a href='mailto:a@site.test' rel=NoFollow>Mail</a><img src=i.png alt=Cat>"
    job.visit("/d/page", f"{many}{odd}<img src='data:image/png;base64,AA'>")
    css = [("Content-Type", "text/css")]
    job.visit("/s/a.css", "p { background: url(b.png) }", headers=css, purpose=Purpose.ASSET)
    job.visit("/missing", many, status=404)
    job.visit("/outside", many, purpose=Purpose.OUTSIDE)
    rows = exported(job, links=True)
    assert list(rows[0]) == ["source", "target", "text", "kind", "rel"]
    assert [tuple(row.values()) for row in rows[149:]] == [
        (f"{SITE}/d/page", f"{SITE}/149", "149", "link", ""),
        (f"{SITE}/d/page", "mailto:a@site.test", "Mail", "link", "nofollow"),
        (f"{SITE}/d/page", f"{SITE}/d/i.png", "Cat", "image", ""),
        (f"{SITE}/s/a.css", f"{SITE}/s/b.png", "", "image", ""),
    ]


def test_a_failed_export_leaves_the_earlier_file(job, tmp_path):
    job.visit("/a", prose(1))
    capture = job.visit("/b", prose(2)).capture
    target = tmp_path / "out" / "pages.jsonl"
    export(job.save(), str(target), Selection())
    good = target.read_bytes()
    with (tmp_path / "archive" / capture.file).open("r+b") as stream:
        stream.truncate(capture.offset)

    with pytest.raises(CrawlerError, match=f"cannot read the record of {SITE}/b"):
        export(str(job.folder), str(target), Selection(text=True))
    assert target.read_bytes() == good
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("module", "name", "selection", "extra"),
    [
        ("pyarrow", "a.parquet", {}, "parquet"),
        ("html_to_markdown", "a.json", {"markdown": True}, "text"),
    ],
)
def test_a_missing_extra_is_named(job, monkeypatch, module, name, selection, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"crawlerproj\[{extra}\]"):
        export(job.save(), str(job.folder / name), Selection(**selection))
    assert not (job.folder / name).exists()
