import gzip
import json
import subprocess
import zipfile

import pytest

from crawlerproj.archive import open_archive
from crawlerproj.archive import s3 as s3_module
from crawlerproj.core.errors import CrawlerError
from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.model import Purpose
from tests.archive.samples import SITE, Job, prose
from tests.export.exporting import tool
from tests.support.cli import read_jsonl
from tests.support.s3 import s3  # noqa: F401


def fill(job):
    job.visit("/deep", "<title>ignored</title>", depth=2, fields={"title": "Deep & wide"})
    first = job.visit("/", "<title>Home</title>", items=[{"title": "A product"}])
    job.visit("/", status=304, headers=[], unchanged=first.capture, items=[])
    job.visit("/missing", status=404)
    job.visit("/old", status=301, to="/")
    job.visit("/a.pdf", "%PDF", headers=[("Content-Type", "application/pdf")])
    job.visit("/untyped", b"\0\1", headers=[], fields={"title": None})
    job.visit("/logo.png", "<p>Not found", purpose=Purpose.ASSET)
    job.visit("/outside", "<p>Elsewhere", purpose=Purpose.OUTSIDE)
    return job.visit("/login", "<p>Welcome", method="POST")


def test_the_page_list_holds_the_html_pages_with_their_titles(job):
    capture = fill(job).capture
    job.save()
    warc = job.folder / "archive" / capture.file
    whole = warc.read_bytes()
    warc.write_bytes(whole + whole[:100])  # As while it is being written.
    assert export(str(job.folder), f"{job.folder}/a.wacz", Selection())[:2] == (2, "page")

    with zipfile.ZipFile(job.folder / "a.wacz") as package:
        _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
        index = package.read("indexes/index.cdx").decode()
        assert package.read(f"archive/{capture.file}") == whole
        assert package.getinfo(f"archive/{capture.file}").compress_type == zipfile.ZIP_STORED
    assert [(page["url"], page["title"]) for page in pages] == [
        (f"{SITE}/", "Home"),
        (f"{SITE}/deep", "Deep & wide"),
    ]
    assert len(index.splitlines()) == 9 and "/login" not in index
    for line in index.splitlines():
        entry = json.loads(line.split(" ", 2)[2])
        record = gzip.decompress(whole[int(entry["offset"]) :][: int(entry["length"])])
        assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in record


def test_wacz_validate_accepts_what_was_streamed_to_a_pipe(job, tmp_path, capfdbinary):
    fill(job)
    export(job.save(), "-:wacz", Selection())
    (tmp_path / "a.wacz").write_bytes(capfdbinary.readouterr().out)
    command = [tool("wacz", "wacz"), "validate", "-f", tmp_path / "a.wacz"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "the passed WACZ is valid" in done.stdout) == (0, True), done


def test_an_archive_that_is_empty_or_cut_short_gives_no_file(job):
    with pytest.raises(CrawlerError, match="has archived nothing"):
        export(job.save(), f"{job.folder}/a.wacz", Selection())
    capture = job.visit("/", prose(1)).capture
    job.save()
    with (job.folder / "archive" / capture.file).open("r+b") as warc:
        warc.truncate(capture.offset + 10)
    with pytest.raises(CrawlerError, match="cut short"):
        export(str(job.folder), f"{job.folder}/a.wacz", Selection())
    assert not (job.folder / "a.wacz").exists()


def test_each_object_on_s3_is_read_once(s3, tmp_path, monkeypatch):  # noqa: F811
    job = Job(tmp_path / "job", s3.new_location(), s3=s3.options)
    first = job.visit("/a", prose(1))
    job.visit("/copy", prose(1))
    job.visit("/copy2", prose(1))
    job.visit("/b", prose(2))
    job.visit("/a", status=304, headers=[], unchanged=first.capture)
    name, keys, connect = job.save(), [], s3_module._connect

    def connect_and_watch(options):
        client = connect(options)
        event = "before-send.s3.GetObject"
        client.meta.events.register(event, lambda request, **_: keys.append(request.url))
        return client

    def assert_five_objects_were_read():
        assert len(keys) == len(set(keys)) == 5
        keys.clear()

    monkeypatch.setattr(s3_module, "_connect", connect_and_watch)
    export(name, f"{tmp_path}/a.jsonl", Selection(text=True, full=True), s3.options)
    assert_five_objects_were_read()
    texts = {row["title"]: row["text"] for row in read_jsonl(tmp_path / "a.jsonl")}
    assert texts == {"/a": prose(1), "/copy": prose(1), "/copy2": prose(1), "/b": prose(2)}
    assert export(name, f"{tmp_path}/a.wacz", Selection(), s3.options).written == 4
    assert_five_objects_were_read()
    with open_archive(name, s3=s3.options) as archive:
        assert {page.row["title"]: page.html() for page in archive} == texts
    assert_five_objects_were_read()
