import json

import pytest

from crawlerproj.export.job import Selection, export
from tests.archive.samples import HTML, SITE
from tests.export.exporting import exported
from tests.support.cli import read_jsonl

TDM_FILE = "/.well-known/tdmrep.json"
JSON = [("Content-Type", "application/json")]


def meta_of(job, html, *headers, content_type=HTML):
    job.visit("/dir/page", html, headers=[*content_type, *headers])
    return exported(job, meta=True)[-1]


def opt_outs_by_path(job):
    return {row["title"]: row["opt_outs"] for row in exported(job, meta=True)}


def test_a_page_describes_itself(job):
    html = """<html lang="pt-BR"><meta name=Description content=" A &amp; B ">
        <link rel=canonical href="../best"><meta name=robots content="NoFollow, max-snippet:5">
        <meta property="article:published_time" content="2025-03-04T09:15:00Z">
        <script type="application/ld+json">{"dateModified": "2025-04-01"}</script>
        <h1>Olá<a href="#x">¶</a></h1>"""
    row = meta_of(job, html, ("Last-Modified", "Wed, 03 Dec 2025 10:00:00 GMT"))
    assert dict(list(row.items())[8:]) == {
        "description": "A & B",
        "canonical": f"{SITE}/best",
        "language": "pt-BR",
        "first_heading": "Olá",
        "published": "2025-03-04T09:15:00+00:00",
        "modified": "2025-04-01",
        "robots": ["nofollow", "max-snippet:5"],
        "opt_outs": [],
        "author": None,
        "structured_data": [],
    }


def test_headers_describe_a_file(job):
    row = meta_of(
        job,
        "%PDF",
        ("Link", '</a.css>; rel=preload, </best.pdf>; rel="canonical"'),
        ("Content-Language", "de"),
        ("Last-Modified", "Wed, 03 Dec 2025 10:00:00 GMT"),
        ("X-Robots-Tag", "noindex"),
        content_type=[("Content-Type", "application/pdf")],
    )
    assert [row[name] for name in ("canonical", "language", "modified", "opt_outs")] == [
        *(f"{SITE}/best.pdf", "de", "2025-12-03T10:00:00+00:00", ["noindex"])
    ]


@pytest.mark.parametrize(
    ("html", "published"),
    [
        ('<time datetime="2024-02-29" itemprop="datePublished">Leap day</time>', "2024-02-29"),
        ("<meta name=citation_publication_date content=2024/02/29>", "2024-02-29"),
        ("<meta name=DC.date content='last spring'>", None),
    ],
)
def test_dates_are_iso_8601_or_null(job, html, published):
    assert meta_of(job, html)["published"] == published


@pytest.mark.parametrize(
    ("html", "headers", "opt_outs"),
    [
        ("<meta name=ROBOTS content='NOINDEX,follow'>", [], ["noindex"]),
        ("<meta name=robots content=none>", [], ["noindex"]),
        ("<meta name=robots content='noai noimageai'>", [], ["noai"]),
        ("<meta name=robots content=index><meta name=robots content=noindex>", [], ["noindex"]),
        ("<meta name=robots content='max-image-preview: none, nofollow, noimageai'>", [], []),
        ("<meta name=crawlerproj content=noindex>", [], ["noindex"]),
        ("<meta name=googlebot content=noindex>", [], []),
        ("<!-- <meta name=robots content=noindex> -->", [], []),
        ("", [("X-Robots-Tag", "noarchive"), ("x-robots-tag", "noai")], ["noai"]),
        ("", [("X-Robots-Tag", "otherbot: nofollow, noindex")], []),
        ("", [("X-Robots-Tag", "otherbot: nofollow"), ("X-Robots-Tag", "noindex")], ["noindex"]),
        ("", [("X-Robots-Tag", "otherbot: none, CrawlerProj: nofollow, noai")], ["noai"]),
        (
            "",
            [("X-Robots-Tag", "unavailable_after: Wed, 03 Dec 2999 13:09:53 GMT, noai")],
            ["noai"],
        ),
        ("", [("TDM-Reservation", "1")], ["tdm-reservation"]),
        ("", [("tdm-reservation", "yes"), ("tdm-policy", "https://site.test/terms")], []),
        ("<meta name=tdm-reservation content=1>", [("tdm-reservation", "0")], ["tdm-reservation"]),
        ("<meta name=tdm-reservation content=0>", [("tdm-reservation", "1")], []),
        ("<meta name=tdm-reservation content=2>", [("tdm-reservation", "1")], ["tdm-reservation"]),
    ],
)
def test_what_a_response_declares(job, html, headers, opt_outs):
    assert meta_of(job, html, *headers)["opt_outs"] == opt_outs


def test_in_the_tdmrep_file_the_first_match_decides_unless_the_response_does(job, caplog):
    rules = [("/a/free/*.html$", 0), ("/a/", 1), ("/a/late", 0), ("/caf%C3%A9", 1)]
    text = json.dumps([{"location": path, "tdm-reservation": value} for path, value in rules])
    job.visit(TDM_FILE, status=301, to="/tdm.json", items=[])
    job.visit("/tdm.json", f"\ufeff{text}", headers=JSON, items=[])
    reserved = ["/a/free/x.html?1", "/a/late", "/caf%c3%a9/menu"]
    for path in [*reserved, "/a/free/x.html", "/A/x", "/b"]:
        job.visit(path, path)
    job.visit("/a/own", headers=[*HTML, ("tdm-reservation", "0")])
    found = {path: opt_outs for path, opt_outs in opt_outs_by_path(job).items() if opt_outs}
    assert found == {path: ["tdm-reservation"] for path in reserved}
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("answer", "warnings"),
    [
        ({"status": 404}, 0),
        ({"body": "<p>Not found"}, 0),
        ({"body": '[1, {"location": 2}]', "headers": JSON}, 0),
        ({"body": "[{", "headers": JSON}, 1),
        ({"body": b"\x1f\x8b cut", "headers": [*JSON, ("Content-Encoding", "gzip")]}, 1),
        ({"status": 503}, 1),
    ],
)
def test_a_site_without_a_usable_tdmrep_file_reserves_nothing(job, caplog, answer, warnings):
    job.visit(TDM_FILE, items=[], **answer)
    job.visit("/")
    assert (opt_outs_by_path(job), len(caplog.messages)) == ({"/": []}, warnings)


def test_of_the_content_signals_the_longest_path_decides_each_use(job):
    lines = ["search=yes, AI-Train = no", "/open/ ai-train=yes", "/*.pdf$ ai-input=no,search=maybe"]
    job.values[f"content-signals:{SITE}"] = json.dumps(lines)
    for path in ("/", "/open/a", "/open/a.pdf"):
        job.visit(path)
    assert opt_outs_by_path(job) == {
        "/": ["ai-train=no"],
        "/open/a": [],
        "/open/a.pdf": ["ai-input=no"],
    }


def test_pages_that_opted_out_are_left_out_and_do_not_take_their_copies_along(job, caplog):
    job.visit("/closed", "<p>same", headers=[*HTML, ("X-Robots-Tag", "noai")])
    job.visit("/copy", "<p>same")
    job.visit("/missing", "<meta name=robots content=noindex>", status=404)
    job.visit("/unreadable", b"\x1f\x8b cut", headers=[*HTML, ("Content-Encoding", "gzip")])
    target = job.folder / "out.jsonl"
    done = export(job.save(), str(target), Selection(respect_opt_outs=True, unique=True))
    assert [row["title"] for row in read_jsonl(target)] == ["/copy", "/missing"]
    assert done.opted_out == 1
    assert f"leaving out {SITE}/unreadable" in caplog.text
    assert sum("-a tdmrep=1" in message for message in caplog.messages) == 1
