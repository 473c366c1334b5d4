"""The findings on the terminal and in files, what is ignored, and what changed."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from crawlerproj.audit import Ignored, Survey, report_files, terminal
from crawlerproj.audit.history import VALUE_NAME
from crawlerproj.audit.wording import readable
from crawlerproj.core.errors import CrawlerError, UsageError
from tests.audit.audited import Audited, links
from tests.support.made_job import SITE, MadeJob, Url

TEXT = '=1+1 <b>&"\x1b'


def described(url, markup=""):
    return Url(url, f'<title>{url}</title><meta name=description content="{url}">{markup}')


URLS = [
    described("/", '<a href="/a#gone">=1+1 &lt;b>&amp;"\x1b</a>' + links("/staff", "/%E8%AE%B8")),
    Url("/a", "<title>A</title>" + links("/%E8%AE%B8")),
    Url("/staff", status=403),
    Url("/%E8%AE%B8", status=404),
]


def test_the_terminal_groups_findings_by_page(examine):
    found = examine(*URLS, Url("/later", waiting=True))
    assert found.first_line == "error  job  /  the job was stopped; 1 URL left unchecked"
    assert found.lines == [
        "/",
        "  error    /许  HTTP 404: Not Found  “link”",
        '  error    /a#gone  no such anchor  “=1+1 <b>&"\ufffd”',
        "  unsure   /staff  HTTP 403: Forbidden  “link”",
        "",
        "/a",
        "  error    /许  HTTP 404: Not Found  “link”",
        "  warning  no description",
        "",
    ]
    assert found.closing == [
        "Not all of the site was checked.",
        "4 URLs checked: 3 errors, 1 warning, 1 unsure",
    ]


FOOTERS = [
    described("/"),
    Url("/gone", status=404, referrer="/00"),
    *(Url(f"/{n:02}", f"<title>{n}</title>" + links("/gone")) for n in range(12)),
]


def test_what_every_page_repeats_does_not_flood_the_terminal(examine):
    *listed, last, _, many = examine(*FOOTERS).lines
    assert [line for line in listed if line.startswith("/")] == ["/00", "/01", "/02"]
    assert last.endswith("(also on 9 other pages)")
    assert many.endswith("12 missing-description (warning)")


def test_warnings_that_fail_the_audit_are_listed_up_to_a_limit(examine, monkeypatch):
    monkeypatch.setattr(terminal, "MOST_LINES", 14)
    lines = examine(*FOOTERS, strict=True).lines
    assert lines.count("  warning  no description") == 11
    assert lines[-1].startswith("The list ends after 14 findings")


def test_json(examine, tmp_path):
    examine(*URLS, outputs=[tmp_path / "a.json"])
    written = json.loads((tmp_path / "a.json").read_text())
    assert written["version"] == 1
    assert [each["severity"] for each in written["findings"]] == [
        *["error"] * 2,
        "warning",
        "unsure",
    ]
    assert written["findings"][1] == {
        "kind": "fragment",
        "severity": "error",
        "url": f"{SITE}/a#gone",
        "detail": "no such anchor",
        "found_on": [{"url": f"{SITE}/", "text": TEXT}],
    }


def test_csv_has_a_row_for_each_link_and_no_formula(examine, tmp_path):
    examine(*URLS, outputs=[f"{tmp_path}/a.txt:csv"])
    with (tmp_path / "a.txt").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["found_on"].removeprefix(SITE) for row in rows] == ["/", "/a", "/", "", "/"]
    assert rows[2]["text"] == "'=1+1 <b>&\"\ufffd"


@pytest.mark.parametrize(("strict", "failures"), [(False, 2), (True, 3)])
def test_junit_fails_what_fails_the_audit(examine, tmp_path, strict, failures):
    examine(*URLS, outputs=[tmp_path / "a.xml"], strict=strict)
    [suite] = ElementTree.parse(tmp_path / "a.xml").getroot()
    counted = [len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure", "skipped")]
    assert counted == [5, failures, 4 - failures]
    assert counted == [int(suite.get(name)) for name in ("tests", "failures", "skipped")]
    assert suite[2].attrib == {"classname": "fragment", "name": f"{SITE}/a#gone"}
    assert suite[2][0].text == f'no such anchor\non {SITE}/ “=1+1 <b>&"\ufffd”'


@pytest.mark.parametrize("targets", [["job.sqlite"], ["s3://b/a.json"], ["-", "-:json"], [""]])
def test_a_file_that_is_no_report_is_refused(targets):
    with pytest.raises(UsageError):
        report_files(targets)


def test_an_interrupted_report_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Survey, "read", interrupt)
    job, earlier = MadeJob(URLS).write(tmp_path / "job"), tmp_path / "report.html"
    earlier.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        Audited(job, earlier, tmp_path / "a.json")
    assert earlier.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job", "report.html"]


def test_ignored_findings_are_only_counted(examine):
    found = examine(*URLS, is_ignored=Ignored(["许", "#gone$"]))
    assert found.about_links == [("unsure", "page", "/staff")]
    assert found.closing == ["4 URLs checked: 0 errors, 1 warning, 1 unsure, 2 ignored"]


def test_ignoring_everything_does_not_pass_an_empty_job(examine):
    found = examine(Url("/", status=404), is_ignored=Ignored(["."]))
    assert found.about_links == [("error", "job", "/")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ignore_file(tmp_path, encoding):
    lines = ["# known", "", f"  {SITE}/a?b=(1)  # pasted", "/许$", '"/c#part"', ""]
    (tmp_path / "ignore").write_text("\r\n".join(lines), encoding, newline="")
    is_ignored = Ignored(files=[str(tmp_path / "ignore")])
    assert all(is_ignored(SITE + path) for path in ("/a?b=(1)", "/%E8%AE%B8", "/c#part"))
    assert not any(is_ignored(SITE + path) for path in ("/", "/c", "/known"))


def test_a_bad_pattern_is_refused_with_its_place(tmp_path):
    (tmp_path / "ignore").write_text("fine\n*.pdf\n")
    with pytest.raises(UsageError, match=r"ignore, line 2: \*.pdf is no regular expression"):
        Ignored(files=[str(tmp_path / "ignore")])
    with pytest.raises(UsageError, match="No such file"):
        Ignored(files=[str(tmp_path / "none")])
    with pytest.raises(UsageError, match="would ignore everything"):
        Ignored([""])


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://xn--e1afmkfd.test/%D1%8F?xn--e1afmkfd", "http://пример.test/я?xn--e1afmkfd"),
        ("http://xn--9.test/a%20b%2F%E2%80%AE/%C2%A0/%FF", None),
    ],
)
def test_a_url_is_shown_in_its_own_letters_where_that_is_clear(url, shown):
    assert readable(url) == (shown or url)


def test_an_audit_is_compared_with_the_one_before(tmp_path):
    def audit(name, urls, run, values, **options):
        made = MadeJob([replace(url, run=run) for url in urls], values=values)
        return Audited(made.write(tmp_path / name, tmp_path / "warc"), **options)

    first = audit("first", URLS, 1, {})
    assert "new" not in first.tables
    changed = [URLS[0], described("/a", "<p id=gone>"), Url("/staff", status=404), URLS[3]]
    second = audit("second", changed, 2, first.to_store)
    assert [row[0] for row in second.rows["new"]] == ["/staff"]
    assert [row[:2] for row in second.rows["mended"]] == [
        ("/a#gone", "no such anchor"),
        ("/a", "no description"),
    ]
    assert second.closing[0] == "Since the previous audit: 1 new, 2 mended"
    assert audit("reported", changed, 2, second.to_store).closing == second.closing
    third = audit("third", changed, 3, second.to_store, is_ignored=Ignored(["staff"]))
    assert third.closing[0] == "Since the previous audit: 0 new, 0 mended"


def test_audits_of_a_newer_format_are_refused(tmp_path):
    job = MadeJob(URLS, values={VALUE_NAME: '{"version": 3}'}).write(tmp_path)
    with pytest.raises(CrawlerError, match="format 3"):
        Audited(job)


def test_a_secret_in_a_url_is_hidden_everywhere(examine, tmp_path):
    urls = ["/a?_wpnonce=s3cret&page=2", "/b?x=1&api_key=s3cret"]
    files = [tmp_path / f"report.{name}" for name in ("html", "json", "csv", "xml")]
    made = Url("/", links(*urls)), Url(urls[0], to=urls[1]), Url(urls[1], status=404)
    found = examine(*made, outputs=files)
    for text in ("\n".join(found.lines), *(file.read_text() for file in files)):
        assert "s3cret" not in text
        assert "/a?_wpnonce=***&" in text
    assert Ignored([f"{SITE}/b?x=1&api_key=***"])(SITE + urls[1])
