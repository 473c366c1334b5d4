from contextlib import closing

import pytest

from crawlerproj.core.reply import Reply
from crawlerproj.page.content import Content
from crawlerproj.page.near_duplicates import NearDuplicateIndex
from tests.archive.samples import prose
from tests.support import need
from tests.support.nginx import POSTGRESQL_MANUAL

MENU = "".join(f'<a href="/{n}">{prose(100 + n, 4)}</a>' for n in range(500))


def fingerprint(html: str):
    headers = [("Content-Type", "text/html; charset=utf-8")]
    return Content(Reply("http://a.test/", 200, headers, html.encode())).fingerprint


def merged(first: str, second: str) -> bool:
    with closing(NearDuplicateIndex()) as index:
        index.match_or_add("first", fingerprint(first))
        return index.match_or_add("second", fingerprint(second)) == "first"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2025-03-04T09:15:02Z", "2026-10-17T23:40:51.5+02:00"),
        ("Tue, 04 Mar 2025 09:15:02 GMT", "Sat, 17 Oct 2026 23:40:51 GMT"),
        ("March 4th, 2025 at 9:15 AM", "October 17, 2026 at 11:40 PM"),
        ("Tue Mar  4 09:15:02 UTC 2025", "Sat Oct 17 23:40:51 UTC 2026"),
        ("4. März 2025", "17. Oktober 2026"),
        ("4 de marzo de 2025", "17 de octubre de 2026"),
        ("3/4/2025", "10/17/2026"),
        ("2025年3月4日", "2026年10月17日"),
    ],
)
def test_a_changed_date_does_not_count_even_on_a_short_page(before, after):
    assert merged(f"{prose(1, 12)}<p>Updated {before}", f"{prose(1, 12)}<p>Updated {after}")


def test_small_edits_and_markup_do_not_count():
    text = prose(1, 1000)
    assert merged(text, f"<script>{prose(2)}</script><!-- {prose(3)} --><b>{text.upper()}</b>")
    assert merged(f"{text} 17 visitors", f"Hello again! {text} 4096 visitors")
    chinese = "".join(chr(0x4E00 + n * 7) for n in range(400))
    assert merged(chinese, chinese[:200] + "改" + chinese[200:])


def test_different_pages_stay_apart():
    assert not merged(prose(1) + prose(2, 60), prose(1) + prose(3, 60))
    assert not merged(MENU + prose(1, 20), MENU + prose(2, 20))
    assert not merged(f"Index <a href=a>{prose(1)}</a>", f"Index <a href=a>{prose(2)}</a>")
    timetables = [" ".join(f"{hour}:{minute}" for hour in range(24)) for minute in (10, 40)]
    assert not merged(prose(1, 30) + timetables[0], prose(1, 30) + timetables[1])


@pytest.mark.parametrize(
    "own_part",
    [
        "<h1>{} kettle</h1><img src=/{}.jpg>",
        "<h1>{} kettle</h1>",
        "<h1>Shop</h1><img src=/{}.jpg>",
        "<img src=/photo?id={}>",
        "<img data-src=/{}.jpg>",
        "<iframe src=//video.test/{}></iframe>",
        "<a href=/manuals/{}.pdf>Manual</a>",
    ],
)
def test_products_that_share_a_description_stay_apart(own_part):
    assert not merged(*(own_part.replace("{}", name) + prose(1, 1000) for name in ("red", "blue")))


def test_a_copy_may_have_a_banner_more_and_spell_its_pictures_otherwise():
    text = f"<h1>Kettle</h1>{prose(1, 1000)}"
    assert merged(
        f"{text}<img src=logo.png?r=1><script src=/a.js></script><a href=/next/1.html>Next</a>",
        f"{text}<img src=../logo.png?r=2><img src=/sale.png><a href=/next/2.html>Next</a>",
    )


def test_a_page_with_hardly_any_text_is_not_judged():
    assert fingerprint("<title>App</title><div id=root>Loading…</div><script>x</script>") is None


@pytest.mark.parametrize("piece", ["<a ", "<a href", "<!--", "<script", "<", "&", "1999 ", "1:11"])
def test_broken_markup_is_read_to_its_end(piece):
    assert fingerprint(prose(1) + piece * 20_000) is not None


def test_a_real_manual_has_its_dated_copies_found_and_no_page_merged():
    paths = sorted(need(POSTGRESQL_MANUAL).glob("*.html"))[::4]
    pages = {path.name: path.read_text() for path in paths}
    with closing(NearDuplicateIndex()) as index:

        def match(name: str, date: str) -> str | None:
            html = pages[name].replace("</body>", f"<p>Last updated on {date}.</p></body>")
            return index.match_or_add(name, fingerprint(html))

        assert [name for name in pages if match(name, "March 4, 2025")] == []
        assert index.comparisons < len(pages)
        found = sum(match(name, "October 17, 2026") == name for name in pages)
    assert found >= 0.99 * len(pages)
