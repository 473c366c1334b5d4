"""`audit` from the command line. tests/audit has the findings in detail."""

import json

from tests.support import page
from tests.support.cli import scrapy

SITEMAP = "<urlset><url><loc>{}</loc><changefreq>never</changefreq></url></urlset>"


def errors(path):
    findings = json.loads(path.read_text())["findings"]
    return {each["url"]: each["kind"] for each in findings if each["severity"] == "error"}


def test_an_audit_fails_until_the_site_is_mended(serve, crawlerproj, tmp_path):
    home = ['<a href="/gone">1</a><a href="/a#nowhere">2</a><img src="/no.png">']
    site = serve({"/": lambda _: home[0], "/a": page(), "/sitemap.xml": lambda _: sitemap})
    sitemap = SITEMAP.format(site.url())
    audit = ("audit", site.url(), "--delay", "0", "--job", "job", "-O", "found.json")

    done = crawlerproj(*audit)
    assert done.returncode == 1
    assert errors(tmp_path / "found.json") == {
        site.url("/gone"): "page",
        site.url("/a#nowhere"): "fragment",
        site.url("/no.png"): "asset",
    }
    assert f"  error    {site.url('/no.png')}  HTTP 404" in done.stdout

    home[0] = page("/a")
    done = crawlerproj(*audit)
    assert (done.returncode, errors(tmp_path / "found.json")) == (0, {})
    assert ", 4 mended" in done.stdout  # The page has a title now, too.


def test_an_audit_finds_what_a_report_of_its_archive_does(serve, crawlerproj):
    head = '<title>A</title><meta name=robots content=noindex><h1 id=a>A</h1><img src="/no.png">'
    site = serve({"/": head + '<a href="/b#no">B</a><a href="#a">A</a>', "/b": page("/gone")})
    audited = crawlerproj("audit", site.url(), "--delay=0", "--job=job", "-O-:json").stdout
    assert len(json.loads(audited)["findings"]) == 4
    assert crawlerproj("report", "job", "-O-:json").stdout == audited


def test_a_site_that_gives_nothing_fails_and_still_gets_its_report(serve, crawlerproj, tmp_path):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /"})
    done = crawlerproj("audit", site.url(), "--delay", "0", "-O", "found.json")
    assert done.returncode == 1
    assert errors(tmp_path / "found.json") == {site.url(): "job"}


def test_the_help_lists_no_option_for_rows():
    text = scrapy("audit", "--help").stdout
    assert "--output" in text and "--overwrite-output" not in text
