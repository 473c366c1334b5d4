"""--field, and the author and structured data of --meta."""

import csv

import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.export.job import Selection, export
from tests.export.exporting import exported

PRODUCT = """<h1>Tea</h1><div class=price> 3
    <b>€</b><script>track()</script></div><p class=sizes>Small<br>Large
    <a class=tag href="/hot?a=b">hot</a> <a class=tag>green</a>"""


def test_selectors_give_text_attributes_and_lists(job):
    job.visit("/", PRODUCT)
    expected = {
        "price=.price": "3 €",
        "tags[]=a.tag": ["hot", "green"],
        "link=a[href*='a=b']::attr(href)": "/hot?a=b",
        "sizes=.sizes": "Small Large hot green",
        "last=(//a)[last()]": "green",
        "name=//h1/text()": "Tea",
        "odd=//a[@href and (re:test(., 'h.t') or . = 'nope()')]/child::text()": "hot",
        "none=.missing": None,
        "empty[]=.missing": [],
    }
    [row] = exported(job, field=list(expected))
    assert list(row.values())[8:] == list(expected.values())


def test_selectors_that_match_nowhere_are_named_and_no_stored_field_is_lost(job):
    job.visit("/", PRODUCT)
    job.visit("/plain", "<p>Nothing")
    job.visit("/gone", "<i>Not found</i>", status=404)
    fields = ["title=h1", "slanted=i", "all[]=table"]
    result = export(job.save(), f"{job.folder}/a.csv", Selection(field=fields, pages=True))
    assert result.unmatched == ["slanted", "all"]
    rows = csv.DictReader((job.folder / "a.csv").read_text().splitlines())
    assert {row["item_title"]: row["title"] for row in rows} == {"/": "Tea", "/plain": ""}


@pytest.mark.parametrize(
    "fields",
    [
        *(["price"], ["=p"], ["a=p["], ["a=//p["], ["a=p:nonsense"], ["a=//a[ends-with(., 'b')]"]),
        *(["a=//x:p"], ["a=p", "a[]=b"], ["url=a"], ["author=a"]),
    ],
    ids=str,
)
def test_a_bad_field_is_refused_before_the_job_is_read(tmp_path, fields):
    with pytest.raises(UsageError, match="--field"):
        export("no job", f"{tmp_path}/a.json", Selection(field=fields, meta=True))


@pytest.mark.parametrize(
    ("script", "author", "types"),
    [
        ('{"@type": "Article", "author": [{"name": "A"}, "B"]}', "A, B", ["Article"]),
        ('<!-- [{"@type": "A"}, 1, {"@type": "B", "n": NaN}] -->', None, ["A", "B"]),
        ('{"@graph": [{"author": {"@id": "#a"}}, {"@id": "#a", "name": "A"}]}', "A", [None]),
        ('{"@type": "Broken",}', None, []),
        ('{"@type": "Deep", "a": ' + "[" * 5000 + "]" * 5000 + "}", None, []),
    ],
    ids=range(5),
)
def test_json_ld(job, script, author, types):
    job.visit("/", f'<script type="application/ld+json">{script}</script>')
    [row] = exported(job, meta=True)
    assert (row["author"], [each.get("@type") for each in row["structured_data"]]) == (
        author,
        types,
    )
