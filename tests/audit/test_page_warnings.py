"""The warnings about pages, their depth, and the report's other figures."""

import random

import pytest

from crawlerproj.audit import archived, graph
from crawlerproj.frontier.model import Purpose
from tests.audit.audited import links
from tests.support.made_job import Url


def test_titles(examine):
    found = examine(
        Url("/", "<title>Same</title>one"),
        Url("/same", "<title>Same</title>two"),
        Url("/own", "<title>Own</title>"),
        Url("/own?print", "<title>Own</title><link rel=canonical href=/own>"),
        Url("/hidden", "<title>Own</title><meta name=robots content=noindex>"),
        Url("/none", "<p>three more words"),
        Url("/empty", "<title> </title>word"),
        Url("/forward", "<meta http-equiv=refresh content='0; url=/'>"),
        Url("/file.pdf", "%PDF", content_type="application/pdf"),
        Url("/missing", "<title>Same</title>", status=404),
        Url("/no-content", status=204),
        Url("/choices", "<p>The crawl does not parse this", status=300),
    )
    assert set(found.details("missing-title")) == {"/none", "/empty"}
    repeated = "“Same” is also the title of 1 other page"
    assert found.details("repeated-title") == {"/": repeated, "/same": repeated}


def test_descriptions(examine):
    texts = {"/": "Same", "/same": " Same ", "/own": "Own", "/empty": ""}
    urls = [Url(url, f'<meta name=Description content="{text}">') for url, text in texts.items()]
    found = examine(*urls, Url("/none", "<p>"))
    assert set(found.details("missing-description")) == {"/empty", "/none"}
    assert set(found.details("repeated-description")) == {"/", "/same"}


def text(seed):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=600))


COPIES = [
    Url("/a", text(1)),
    Url("/a-copy", text(1)),
    Url("/a-edited", text(1) + " edited"),
    Url("/a-declared", text(1) + "<link rel=canonical href=/a>"),
    Url("/other", text(2)),
    *(Url(f"/empty/{n}") for n in range(2)),
    *(Url(f"/missing/{n}", text(3), status=404) for n in range(2)),
    *(Url(f"/{n}.png", "PNG", content_type="image/png", purpose=Purpose.ASSET) for n in range(2)),
]


def test_identical_and_similar_pages_are_duplicates(examine):
    assert examine(*COPIES).details("duplicate") == {
        "/a-copy": "identical to /a",
        "/a-edited": "nearly identical to /a",
    }


def test_a_large_job_has_identical_pages_only(examine, monkeypatch):
    monkeypatch.setattr(archived, "PAGES_COMPARED", 3)
    assert examine(*COPIES).details("duplicate") == {"/a-copy": "identical to /a"}


def mapped_site(*, lists=True):
    """The crawl found every page in the sitemap first."""
    mapped = {"referrer": "/sitemap.xml"}
    urls = [
        Url("/a", links("/old") + "<meta name=robots content='NOINDEX, follow'>", **mapped),
        Url("/deep", links("/"), headers=(("X-Robots-Tag", "noindex"),), **mapped),
        Url("/orphan", links("/orphan", "/behind") + "<link rel=canonical href=/orphan>", **mapped),
        Url("/behind", "<meta name=robots content='max-image-preview:none'>", **mapped),
        Url("/gone", status=404, **mapped),
    ]
    listed = ("/", *(url.url for url in urls)) if lists else None
    return [
        Url("/", links("/a")),
        Url("/old", to="/deep", referrer="/a"),
        Url("/sitemap.xml", purpose=Purpose.SITEMAP, referrer=None, listed=listed),
        Url("/guess.xml", status=404, purpose=Purpose.SITEMAP, referrer=None),
        Url("/named.xml", status=404, purpose=Purpose.SITEMAP, referrer="/robots.txt"),
        *urls,
    ]


@pytest.mark.parametrize("lists", [True, False], ids=["with its list", "from an older release"])
def test_a_sitemap_is_held_against_the_site(examine, lists):
    found = examine(*mapped_site(lists=lists))
    assert found.about_links == [
        ("error", "page", "/gone"),
        ("warning", "noindex", "/a"),
        ("warning", "noindex", "/deep"),
        ("warning", "orphan", "/orphan"),
        ("warning", "sitemap", "/named.xml"),
    ]
    assert found.found_on("/gone") == [("/sitemap.xml", "")]
    unlinked = dict.fromkeys(["/orphan", "/behind", "/gone"])
    unlinked |= dict.fromkeys(["/sitemap.xml", "/guess.xml", "/named.xml"])
    assert found.clicks() == {"/": 0, "/a": 1, "/old": 2, "/deep": 2, **unlinked}


@pytest.mark.parametrize("left_out", [{"waiting": True}, {"refusal": "deeper than DEPTH_LIMIT"}])
def test_no_page_is_called_an_orphan_if_the_crawl_was_cut_short(examine, left_out):
    assert examine(*mapped_site(), Url("/unread", **left_out)).details("orphan") == {}


def test_skips_are_all_counted_though_not_all_listed(examine, monkeypatch):
    monkeypatch.setattr(graph, "UNCHECKED_LISTED", 1)
    found = examine(Url("/"), *(Url(f"/{n}", refusal="matches deny") for n in range(3)))
    assert found.rows["skips"] == [("Skipped: matches deny", 3)]
    assert (len(found.rows["urls"]), found.survey.counts["total"]) == (2, 4)
    assert "were not checked" in found.tables["urls"].caveat


def test_the_slowest_pages_are_kept(examine):
    found = examine(*(Url(f"/{ms}", ms=ms) for ms in range(130)))
    assert sorted(cells[2] for cells in found.rows["slowest"]) == list(range(30, 130))


def test_charts(examine):
    found = examine(
        Url("/", links("/a"), ms=12),
        Url("/a", links("/b", "/c"), ms=19, second=0.5),
        Url("/b", status=404, ms=50, second=2),
        Url("/c", status=None, error="Timeout after 30s", ms=30_000, second=2),
    )
    assert found.bars("Status codes") == {"200": 2, "404": 1, "Timeout": 1}
    assert found.bars("Latency") == {"<20ms": 2, "<50ms": 0, "<100ms": 1}
    assert found.charts["Latency"].caption == "median 19 ms, 95% within 50 ms"
    assert found.bars("Depth") == {"0": 1, "1": 1, "2": 2}
    assert found.bars("Pages over time") == {"08:00:00": 2, "08:00:01": 0, "08:00:02": 2}


def test_charts_stay_small_for_any_job(examine):
    chain = [
        Url(f"/{n or ''}", links(f"/{n + 1}"), status=206 + n, ms=n**4, second=n**5)
        for n in range(40)
    ]
    found = examine(*chain)
    assert found.bars("Depth")["11+"] == 29
    for chart in found.charts.values():
        assert len(chart.bars) <= 48
        assert sum(bar.value for bar in chart.bars) == 40


def test_translations_may_share_their_title(examine):
    alternates = "".join(f'<link rel=alternate hreflang={x} href="/{x}/">' for x in ("en", "fr"))
    head = "<title>Contact</title><meta name=description content=Contact>"
    found = examine(Url("/"), Url("/en/", head + alternates), Url("/fr/", head + alternates))
    assert [each for each in found.findings if each.kind.startswith(("repeated", "dup"))] == []


def test_a_site_that_is_all_noindex_gets_one_warning(examine):
    hidden = {"headers": (("X-Robots-Tag", "noindex"),)}
    sitemap = Url("/sitemap.xml", purpose=Purpose.SITEMAP, referrer=None, listed=("/", "/a"))
    found = examine(Url("/", links("/a"), **hidden), Url("/a", **hidden), sitemap)
    assert found.details("noindex") == {"/": "every page is marked noindex"}
