"""The report's page, in a real browser."""

import base64
import csv
import io
from contextlib import closing
from dataclasses import replace
from html import escape

import pytest
from pypdfium2 import PdfDocument

from tests.audit.audited import Audited, links
from tests.audit.browser import Browser
from tests.support.made_job import SITE, MadeJob, Url

MARKUP = "</script><!--<script></title><img src=x.png>{{ 7*7 }} &amp; \"'"
LONG = "/" + "long" * 150
FOREIGN = "http://xn--e1afmkfd.test/%D1%8F"
TITLE = f"<title>{escape(MARKUP)}</title>"
PAGES = [f"/p{n:02}" for n in range(60)]
URLS = [
    Url(
        "/",
        f'{TITLE}<a href="/rare">{escape(MARKUP)}</a><a href="{FOREIGN}">=1+1</a>'
        + "".join(f'<a href="{url}">' for url in ["/twin", "/old", "/staff", "/no", LONG, *PAGES]),
        ms=1000,
    ),
    Url("/twin", TITLE + '<a href="/common">Again</a>' * 2, ms=9),
    Url("/rare", status=None, error=f"ConnectionError: {MARKUP}\x1b\u202e"),
    Url("/common", status=404, ms=9),
    Url(FOREIGN, status=410),
    Url(LONG, status=410),
    Url("/old", to="/twin"),
    Url("/staff", status=403),
    Url("/no", refusal="matches deny"),
    *(
        Url(url, f'<title>{"Zéa"[n % 3]}{n}</title><a href="/common">Text {n:02}</a>', ms=90 + n)
        for n, url in enumerate(PAGES)
    ),
]


def write(folder, job):
    found = Audited(job.write(folder / "job", folder / "warc"), folder / "report.html")
    return folder / "report.html", found.to_store


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as opened:
        yield opened


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The second audit of a site. Since the first, /rare broke and /p00 was mended."""
    swapped = {"/rare": Url("/rare", status=204), "/p00": Url("/p00", '<a href="#x">')}
    earlier = MadeJob([swapped.get(url.url, url) for url in URLS])
    _, values = write(tmp_path_factory.mktemp("earlier"), earlier)
    job = MadeJob([replace(url, run=2) for url in URLS], notes={"start": MARKUP}, values=values)
    return write(tmp_path_factory.mktemp("report"), job)[0]


@pytest.fixture
def page(browser, report):
    browser.open(report)
    yield browser
    requests = [event["request"]["url"] for event in browser.events_of("Network.requestWillBeSent")]
    assert set(requests) - {"data:,"} == {report.as_uri()}
    assert browser.events_of("Runtime.exceptionThrown") == []
    assert browser.events_of("Log.entryAdded") == []


def paths(page, selector="td.url"):
    return [text.replace(SITE, "") for text in page.texts(selector)]


def test_it_opens_on_the_most_linked_errors_and_counts_links(page):
    assert page.texts("#table h2") == ["Errors"]
    assert paths(page) == ["/common", LONG, "new/rare", "http://пример.test/я"]
    assert page.texts("td.number") == ["62", "1", "1", "1"]


def test_the_totals_add_up_and_lead_to_their_urls(page):
    totals = ["69 URLs", "63 Succeeded", "5 Failed", "1 Skipped", "0 Waiting"]
    assert page.texts(".totals a") == totals
    page.follow(".totals .broken")
    assert page.texts("output") == ["1–5 of 5"]


def test_what_was_mended(page):
    page.follow('nav [href="#table=mended"]')
    assert paths(page) == ["/p00#x", "/p00"]
    assert paths(page, "tbody li") == ["/p00"]


def test_crawled_text_stays_text(page):
    assert page.texts("h1") == [MARKUP]
    assert page.texts("q")[-2] == MARKUP
    assert page.texts("td.text")[2] == f"ConnectionError: {MARKUP}\ufffd\ufffd"
    page.go(f"url={SITE}/")
    assert page.texts("dd")[1] == MARKUP
    assert page.texts("img") == []


def test_only_web_urls_become_links(page):
    assert page.run("link('javascript:void(0)').querySelector('a')") is None
    assert page.run("document.querySelector('td .visit').href") == f"{SITE}/common"


def test_a_header_sorts_and_then_reverses(page):
    page.go("table=slowest")
    assert page.texts("td.number")[:3] == ["1,000", "149", "148"]
    page.click("th.number button")
    page.click("th.number button")
    assert page.texts("td.number")[:3] == ["9", "9", "10"]
    page.click("th.url button")
    assert paths(page)[:2] == ["/", "/common"]
    page.click("th.url button")
    assert paths(page)[1:3] == ["/twin", "/staff"]


def test_texts_sort_as_in_a_dictionary(page):
    page.go("table=urls&filter=/p0&sort=title")
    titles = page.texts("td[data-title=Title]")
    assert titles == ["a2", "a5", "a8", "é1", "é4", "é7", "Z0", "Z3", "Z6", "Z9"]


def test_the_keyboard_keeps_its_place_while_paging(page):
    page.go("table=slowest")
    assert page.texts("output") == ["1–25 of 67"]
    page.run("document.querySelector('.pager [value=\"1\"]').focus()")
    for _ in range(3):
        page.press_enter()
    assert (page.texts("output"), len(page.texts("tbody"))) == (["51–67 of 67"], 17)
    assert page.texts(":focus") == ["Next"]


def test_the_filter_looks_at_rows_of_every_page(page):
    page.go("table=slowest")
    page.type("#table input", " NOT found ")
    assert paths(page) == ["/common"]
    page.type("#table input", "nowhere")
    assert page.texts("output") == ["Nothing matches"]
    page.type("#table input", " ")
    assert page.texts("output") == ["1–25 of 67"]


def test_the_filter_looks_at_links_that_are_not_shown_yet(page):
    page.type("#table input", "text 21")
    assert (paths(page), paths(page, "tbody li")) == (["/common"], ["/p21 Text 21"])


@pytest.mark.parametrize("spelling", ["пример.test/Я", "xn--e1afmkfd", "%d1%8f", "%D1"])
def test_a_non_latin_url_is_found_by_either_spelling(page, spelling):
    page.type("#table input", spelling)
    assert paths(page) == ["http://пример.test/я"]


def test_a_button_shows_the_other_links(page):
    assert page.texts(".more")[0] == "58 more"
    page.click(".more")
    texts = [f"Text {n:02}" for n in range(60)]
    assert page.texts("tbody:first-of-type q") == [*texts, "Again"]
    assert paths(page, "tbody:first-of-type li")[-1] == "/twin Again 2 links"


def test_the_address_holds_the_view_and_back_restores_it(page, report):
    page.go("table=slowest")
    for text in ("p", "p1"):
        page.type("#table input", text)
    page.click("th.url button")
    assert page.run("location.hash") == "#table=slowest&filter=p1&sort=url"
    shown = paths(page)
    page.follow("td a")
    page.back()
    assert paths(page) == shown == PAGES[10:20]
    page.back()
    page.back()
    assert page.run("document.querySelector('#table input').value") == ""
    assert page.texts("output") == ["1–25 of 67"]
    page.open(report, "table=slowest&filter=p1&sort=url")
    assert paths(page) == shown


@pytest.mark.parametrize("typed", ["/twin", "site.test/twin", f" {SITE}/twin#part"])
def test_a_page_can_be_looked_up(page, typed):
    page.type("#lookup input", typed)
    page.follow("#lookup button")
    assert page.texts("dd") == ["HTTP 200", MARKUP, "1"]
    assert sorted(zip(paths(page), page.texts("td.choice"), strict=True)) == [
        ("/", "link"),
        ("/old", "redirect"),
    ]
    page.follow(".tabs a:nth-child(2)")
    assert paths(page, "td") == ["/common", "Again", "HTTP 404: Not Found", "link"] * 2


def test_a_table_downloads_whole_and_its_text_stays_text(page, tmp_path):
    file = page.download("#download", tmp_path)
    rows = list(csv.reader(io.StringIO(file.read_text("utf-8-sig"))))
    assert (file.name, len(rows)) == ("errors.csv", 65)
    assert rows[0] == ["URL", "Problem", "Kind", "Links", "Found on", "Text", "Count", "File"]
    assert rows[-1] == [FOREIGN, "HTTP 410: Gone", "page", "1", f"{SITE}/", "'=1+1", "1", ""]
    assert rows[-2][5] == MARKUP


def test_printing_gives_all_rows(page):
    page.go("table=urls")
    page.run("addEventListener('beforeprint', () => (window.printed = $('table').tBodies.length))")
    page.call("Page.printToPDF", pageRanges="1")
    assert (page.run("printed"), len(page.texts("tbody"))) == (69, 25)


@pytest.mark.parametrize("view", ["table=errors", "table=urls", f"url={SITE}{LONG}"])
def test_nothing_is_wider_than_a_phone(page, view):
    metrics = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.call("Emulation.setDeviceMetricsOverride", **metrics)
    page.go(view)
    width = page.run("document.documentElement.scrollWidth")
    page.call("Emulation.clearDeviceMetricsOverride")
    assert width == 375


def test_errors_are_grouped_by_the_page_to_edit(page):
    page.follow('nav [href="#table=pages"]')
    assert (paths(page)[:2], page.texts("td.number")[:2]) == (["/", "/twin"], ["3", "1"])
    assert paths(page, "tbody:nth-of-type(2) li") == ["/common HTTP 404: Not Found “Again” 2 links"]


def test_back_restores_the_unfolded_list_and_the_place(page):
    page.click(".more")
    page.run("scrollTo(0, 900)")
    page.follow("tbody li:nth-child(40) a")
    assert page.run("scrollY") != 900
    page.back()
    assert (page.run("scrollY"), len(page.texts("tbody:first-of-type li"))) == (900, 61)


def test_a_printout_says_what_it_omits_and_repeats_the_headings(page):
    page.go("table=urls&filter=/p")
    pdf = PdfDocument(base64.b64decode(page.call("Page.printToPDF")["data"]))
    first, second, *_ = (" ".join(sheet.get_textpage().get_text_range().split()) for sheet in pdf)
    assert "Filtered by “/p”: 60 of 69 rows. Not in this printout: Errors (4)" in first
    assert second.startswith("URL Title Answer")


def test_titles_have_room_and_labels_can_be_read(page):
    def at(width, view, script):
        metrics = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        page.call("Emulation.setDeviceMetricsOverride", **metrics)
        page.go(view)
        return page.run(script)

    title = at(1280, "table=urls", "$('td[data-title=Title]').offsetWidth")
    sizes = "[...document.querySelectorAll('figure li *')].map(e => getComputedStyle(e).fontSize)"
    smallest = at(375, "table=charts", f"Math.min(...{sizes}.map(parseFloat))")
    page.call("Emulation.clearDeviceMetricsOverride")
    assert title >= 300
    assert smallest >= 12


@pytest.fixture(scope="module")
def spellings(tmp_path_factory):
    hrefs = ["/promo?utm_source=home", "/promo", "/q?b=2&a=1", "/my file.pdf", "/old", "/a#gone"]
    urls = [
        Url("/", links(*hrefs, "/a", "/edit?_wpnonce=s3cret")),
        Url("/old", to="/promo"),
        Url("/a", "<h1>A</h1>"),
        *(Url(url, status=404) for url in (hrefs[0], hrefs[2], "/my%20file.pdf")),
        Url("/edit?_wpnonce=s3cret", status=404),
    ]
    return write(tmp_path_factory.mktemp("spellings"), MadeJob(urls))[0]


@pytest.mark.parametrize(
    "typed", ["/promo", "/pr%6Fmo?gclid=1", "/q?a=1&b=2", "my file.pdf", "/edit?_wpnonce=s3cret"]
)
def test_any_spelling_of_a_url_is_found(browser, spellings, typed):
    browser.open(spellings)
    browser.type("#lookup input", typed)
    browser.follow("#lookup button")
    assert browser.texts("dd")[0] == "HTTP 404: Not Found"
    assert "/" in paths(browser)


def test_links_out_tell_what_became_of_each(browser, spellings):
    browser.open(spellings)
    browser.type("#table input", "my file")
    assert paths(browser) == ["/my%20file.pdf"]
    browser.go(f"url={SITE}/&table=out")
    answers = dict(zip(paths(browser), paths(browser, "td[data-title=Answer]"), strict=True))
    assert answers["/old"].startswith("HTTP 404")
    assert (answers["/a#gone"], answers["/a"]) == ("no such anchor", "HTTP 200")
    assert "/edit?_wpnonce=***" in answers


def test_an_empty_job_has_a_page_that_says_so(browser, tmp_path):
    browser.open(write(tmp_path, MadeJob([]))[0])
    assert browser.texts("td.text") == ["nothing was fetched; 0 URLs left unchecked"]
    assert browser.run("document.querySelector('header').innerText").startswith(
        "The site could not"
    )
    assert browser.events_of("Runtime.exceptionThrown") == []
