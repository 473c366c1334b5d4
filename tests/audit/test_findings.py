"""What an audit finds about links, and what it leaves alone."""

import shutil
from dataclasses import replace

import pytest

from crawlerproj.archive.folder import FolderStore
from crawlerproj.frontier.model import Purpose
from tests.audit.audited import Audited, links
from tests.support.made_job import MadeJob, Url
from tests.support.pools import use_helpers_at_once

FILLER = "".join(f'<a href="/filler/{n}">filler</a>' for n in range(150))
LINKED = MadeJob(
    [
        Url(
            "/",
            f'{FILLER}<a href="/gone#part">Link <b>151</b></a><a href="/secret">Staff</a>'
            '<a href="/gone"><img src="data:," alt="A picture"></a>',
        ),
        Url("/a", '<a href="gone?utm_source=a">Tracked</a><a href="/older">Roundabout</a>'),
        Url("/b", '<iframe src="/gone"></iframe><a href="/a">Fine</a>'),
        Url("/older", to="/old", referrer="/a"),
        Url("/old", to="/gone", chain=("/older",), referrer="/a"),
        Url("/gone", status=404),
        Url("/secret", status=403),
    ]
)
GONE = "HTTP 404: Not Found"


def test_every_link_to_a_broken_url_is_listed_with_its_text(new_job, tmp_path):
    found = Audited(LINKED.write(new_job, tmp_path / "warc"))
    assert found.details("page") == {
        "/gone": GONE,
        "/older": f"{GONE} (redirected to /gone)",
        "/secret": "HTTP 403: Forbidden",
    }
    assert found.found_on("/gone") == [
        ("/", "Link 151"),
        ("/", "A picture"),
        ("/a", "Tracked"),
        ("/b", ""),
    ]
    assert found.found_on("/older") == [("/a", "Roundabout")]
    assert found.found_on("/secret") == [("/", "Staff")]
    assert found.rows["redirects"] == [
        ("/older", "HTTP 301", GONE, 2, [["/old", "HTTP 301"], ["/gone", GONE]]),
        ("/old", "HTTP 301", GONE, 1, [["/gone", GONE]]),
    ]
    assert found.survey.caveats == []


def test_several_processes_find_the_same(tmp_path, monkeypatch):
    use_helpers_at_once(monkeypatch)
    job = LINKED.write(tmp_path / "job", tmp_path / "warc")
    assert Audited(job, processes=2).findings == Audited(job).findings


def test_a_remote_archive_gives_the_same(tmp_path, monkeypatch):
    use_helpers_at_once(monkeypatch)
    job = LINKED.write(tmp_path / "job", tmp_path / "warc")
    local = Audited(job).findings
    monkeypatch.setattr(FolderStore, "is_remote", True)
    assert Audited(job, processes=2).findings == local


def test_urls_beyond_those_held_in_memory_are_found_too(tmp_path, monkeypatch):
    job = LINKED.write(tmp_path / "job", tmp_path / "warc")
    held = Audited(job).findings
    monkeypatch.setattr("crawlerproj.audit.links._HELD_TARGETS", 2)
    assert Audited(job).findings == held


def test_without_an_archive_the_first_referrer_is_listed_and_the_report_says_so(tmp_path):
    found = Audited(LINKED.write(tmp_path))
    assert (found.found_on("/gone"), found.found_on("/older")) == ([("/", "")], [("/a", "")])
    assert found.closing[0].startswith("This job has no archive, so only the first")
    assert list(found.details("missing-title")) == ["/", "/a", "/b"]


def test_a_lost_archive_is_named_and_the_report_is_still_made(tmp_path):
    job = LINKED.write(tmp_path / "job", tmp_path / "warc")
    shutil.rmtree(tmp_path / "warc")
    found = Audited(job)
    assert (found.found_on("/gone"), found.found_on("/older")) == ([("/", "")], [("/a", "")])
    assert found.closing[0].startswith("The archive could not be read (")


@pytest.mark.parametrize(
    ("status", "error", "severity"),
    [
        (410, None, "error"),
        (503, None, "error"),
        (None, "Timeout after 30s", "error"),
        (None, "ConnectionError: refused (robots.txt)", "error"),
        (302, "Bad redirect: no Location", "error"),
        (401, None, "unsure"),
        (999, None, "unsure"),
        (429, "HTTP 429: Too Many Requests (after 3 retries)", "unsure"),
        (503, "HTTP 503: Service Unavailable (challenge page)", "unsure"),
        (None, "HTTP 429: Too Many Requests (robots.txt)", "unsure"),
        (None, "HTTP 500: Internal Server Error (robots.txt)", "unsure"),
        (200, "Too large: body is over 9 bytes", "unsure"),
        (None, "Disallowed by robots.txt", "unsure"),
    ],
)
def test_each_failure_has_one_severity(examine, status, error, severity):
    url = "http://other.test/"
    link = Url(url, status=status, error=error, purpose=Purpose.OUTSIDE)
    assert examine(Url("/", links(url)), link).about_links == [(severity, "outside", url)]


def test_only_a_skip_that_forbids_a_look_is_a_finding(examine):
    reasons = (
        "disallowed by robots.txt",
        "on a private address",
        "on another host",
        "matches deny",
    )
    skipped = [Url(f"/{n}", refusal=reason) for n, reason in enumerate(reasons)]
    found = examine(Url("/", links("/0", "/1", "/2", "/3", "/unknown")), *skipped)
    assert found.about_links == [("unsure", "page", "/0"), ("unsure", "page", "/1")]


def test_redirects_that_lead_to_each_other_are_broken(examine):
    found = examine(Url("/", '<a href="/a">Round</a>'), Url("/a", to="/b"), Url("/b", to="/a"))
    assert found.details("page") == {"/a": "Redirect loop: back to /a again"}
    assert found.found_on("/a") == [("/", "Round")]


def test_a_broken_asset_is_found_on_the_page_or_style_sheet_that_names_it(examine):
    css = {"content_type": "text/css", "purpose": Purpose.ASSET}
    found = examine(
        Url("/", '<link rel=stylesheet href="/css/a.css"><img src=/logo.png alt=Logo>'),
        Url("/css/a.css", '@import "b.css"; /* url(/logo.png) */', **css),
        Url("/css/b.css", "@font-face { src: url(f.woff?#iefix) }", **css),
        Url("/css/f.woff", status=404, purpose=Purpose.ASSET),
        Url("/logo.png", status=404),
    )
    assert found.about_links == [
        ("error", "asset", "/css/f.woff?"),
        ("error", "asset", "/logo.png"),
    ]
    assert found.found_on("/css/f.woff?") == [("/css/b.css", "")]
    assert found.found_on("/logo.png") == [("/", "Logo")]


def test_a_page_that_answers_for_a_missing_image_is_not_read_as_a_page(examine):
    found = examine(Url("/", "<img src=/x.png>"), Url("/x.png", links("//"), purpose=Purpose.ASSET))
    assert [each.kind for each in found.findings if "x.png" in each.url] == ["asset"]
    assert found.about_links == [("error", "asset", "/x.png")]


TARGET = '<h1 id="here">A</h1><a name="old"></a><p id="许"><p id="a%20b"><p id="user-content-use">'


def test_fragments_that_a_browser_or_a_script_understands_are_not_broken(examine):
    fragments = ["", "here", "top", "TOP", "old", "%E8%AE%B8", "许", "a%20b", "use", ":~:text=hi"]
    fragments += ["here:~:text=hi", "/route", "!x", "tab=2"]
    others = ["/file.pdf#nowhere", "/forward#gone", "/later#x", "http://other.test/#gone"]
    found = examine(
        Url("/", links(*(f"/a#{fragment}" for fragment in fragments), *others)),
        Url("/a", TARGET + '<a href="#here">Up</a><a href="#">Top</a><object data="/a#sprite">'),
        Url("/file.pdf", "%PDF", content_type="application/pdf"),
        Url("/forward", headers=(("Refresh", "0; url=/a"),)),
        Url("/later", waiting=True),
        Url("http://other.test/", TARGET, purpose=Purpose.OUTSIDE),
    )
    assert found.about_links == [("error", "job", "/")]  # For the page that is waiting.


def test_a_missing_anchor_is_broken_with_the_page_that_links_to_it(examine):
    found = examine(
        Url("/", '<a href="/a#missing">A</a>' + links("/old#missing", "/old#here", "/a#HERE")),
        Url("/a", TARGET + '<a href="#missing">Self</a>' + links("/gone#x", "/app#x")),
        Url("/old", to="/a"),
        Url("/gone", status=404),
        Url("/app", "<div id=root></div><script src=/app.js></script>"),
    )
    assert found.about_links == [
        ("error", "fragment", "/a#HERE"),
        ("error", "fragment", "/a#missing"),
        ("error", "fragment", "/old#missing"),
        ("error", "page", "/gone"),
        ("unsure", "fragment", "/app#x"),
    ]
    assert found.found_on("/a#missing") == [("/", "A"), ("/a", "Self")]


def test_an_href_that_is_no_url_is_broken(examine):
    fine = links("mailto:a@b.test", "tel:+1", "javascript:void(0)", "", "ftp://a.test/")
    found = examine(Url("/", fine + '<a href="http://a b/">Spaced</a><img src="https://[x">'))
    assert found.about_links == [("error", "href", "http://a b/"), ("error", "href", "https://[x")]
    assert found.found_on("http://a b/") == [("/", "Spaced")]


def test_a_list_is_not_blamed_for_what_is_in_its_pages(examine):
    found = examine(Url("/", links("#gone", "http://a b/")), notes={"spider": "urls"})
    assert found.about_links == []


def test_after_a_recrawl_only_what_the_site_still_leads_to_counts(examine):
    urls = [
        Url("/", links("/a")),
        Url("/a", links("/still-gone")),
        Url("/mended", status=404),
        Url("/still-gone", status=404),
        Url("/unlinked", links("/its-own-fault", "/a#gone")),
        Url("/its-own-fault", status=404, referrer="/unlinked"),
    ]
    found = examine(*(replace(url, run=2) for url in urls))
    assert found.about_links == [("error", "page", "/still-gone")]
    assert found.found_on("/still-gone") == [("/a", "link")]
    assert (found.survey.checked, found.survey.counts["failed"]) == (6, 3)


def test_a_page_that_turns_the_recrawl_away_still_leads_to_its_pages(examine):
    found = examine(
        Url("/", links("/a"), run=2),
        Url("/a", status=429, run=2),
        Url("/gone", status=404, referrer="/a", run=2),
    )
    assert found.about_links == [("error", "page", "/gone"), ("unsure", "page", "/a")]


def test_one_redirect_is_no_chain_and_neither_is_another_sites(examine):
    away = {"purpose": Purpose.OUTSIDE}
    found = examine(
        Url("/", links("/older", "/old", "http://other.test/1")),
        Url("/older", to="/old"),
        Url("/old", to="/new"),
        Url("/new"),
        Url("http://other.test/1", to="http://other.test/2", **away),
        Url("http://other.test/2", to="http://other.test/3", **away),
        Url("http://other.test/3", **away),
    )
    assert found.about_links == [("warning", "redirect-chain", "/older")]
    assert found.details("redirect-chain") == {"/older": "2 redirects: /old → /new"}


def test_a_canonical_link_must_lead_straight_to_a_page(examine):
    targets = {"/": "/", "/a": "/gone", "/b": "/old"}
    found = examine(
        *(Url(url, f'<link rel=canonical href="{to}">') for url, to in targets.items()),
        Url("/gone", status=404, referrer="/a"),
        Url("/old", to="/", referrer="/b"),
    )
    assert found.about_links == [
        ("warning", "canonical", "/gone"),
        ("warning", "canonical", "/old"),
    ]
    assert found.found_on("/gone") == [("/a", "")]


def test_an_https_page_must_not_embed_by_http(examine):
    markup = '<img src="http://cdn.test/a.png"><img src="//cdn.test/b.png">' + links(
        "http://a.test/"
    )
    found = examine(Url("/", markup), Url("https://site.test/", markup))
    assert found.about_links == [("warning", "insecure-asset", "http://cdn.test/a.png")]
    assert found.found_on("http://cdn.test/a.png") == [("https://site.test/", "")]


def test_the_requests_of_another_spider_are_judged_too(examine):
    made = {"purpose": Purpose.REQUEST, "run": 2}
    found = examine(
        Url("/", "{}", content_type="application/json", rows='{"title": [1]}\n{"b": 2}', **made),
        Url("/list", "<p>No link", rows="[1, 2]", **made),
        Url("/api", status=500, referrer="/list", **made),
        Url("/lost", status=404, referrer="http://unknown.test/", **made),
        notes={"spider": "quotes"},
    )
    assert found.found_on("/api") == [("/list", "")]
    assert found.found_on("/lost") == [("http://unknown.test/", "")]


@pytest.mark.parametrize(
    ("urls", "findings"),
    [
        ([], [("error", "job", "/")]),
        ([Url("/", waiting=True)], [("error", "job", "/")]),
        ([Url("/", status=403)], [("error", "job", "/"), ("unsure", "page", "/")]),
        ([Url("/", status=404)], [("error", "job", "/"), ("error", "page", "/")]),
    ],
)
def test_a_job_in_which_nothing_was_fetched_is_a_failure(examine, urls, findings):
    found = examine(*urls)
    assert found.survey.graph.is_empty
    assert found.about_links == findings


def test_a_file_that_passes_a_limit_is_named(tmp_path):
    css = Url("/a.css", "url(/b)" + "(" * 500_000, content_type="text/css", purpose=Purpose.ASSET)
    job = MadeJob([Url("/", "<link rel=stylesheet href=/a.css>"), css])
    [caveat] = Audited(job.write(tmp_path / "job", tmp_path / "warc")).survey.caveats
    assert "The links of 1 file could not be read" in caveat
    assert "/a.css (Too large: more than 500,000 brackets in CSS)" in caveat
