"""A job as a folder of Markdown files, as one Markdown stream, and as a sitemap."""

import re
import unicodedata
from itertools import count

import pytest
import yaml
from lxml import etree

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.export import sitemap
from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.model import State
from tests.archive.samples import HTML, SITE, Job

AWKWARD = [
    *("/a", "/a/", "/a/b", "/A", "/a.html", "/a.md", "/a.md/b", "/a?x=1", "/a?x=/../..", "/-rf"),
    *(f"/{'n' * 400}", f"/{'n' * 401}", "/deep" * 80, "/..%2f..%2fout", "/%2e%2e%5cout", "/%00"),
    *("/caf%C3%A9", "/cafe%CC%81", "/con", "/.git/config", "/llms.txt/a", "/a%20(1)", "/%ff"),
]


def linking(*targets, words="Words"):
    return f"<h1>Heading</h1><p>{words}" + "".join(f' <a href="{each}">to</a>' for each in targets)


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def front_matter(text):
    return yaml.safe_load(text.split("---\n")[1])


def targets_in(text):
    return re.findall(r"\]\(([^)]*)\)", text)


@pytest.fixture
def docs(tmp_path):
    return tmp_path / "out" / "docs"


@pytest.fixture
def mirror(tmp_path, docs):
    """Makes a new job of the pages, exports it to `docs`, and returns the files that are there."""
    numbers = count()

    def run(pages, waiting=(), **selection):
        job = Job(tmp_path / f"job{next(numbers)}")
        for path, page in pages.items():
            given = page if isinstance(page, dict) else {"body": page}
            job.visit(path, depth=int(path != "/"), **given)
        for path in waiting:
            job.leave(SITE + path, State.WAITING)
        export(job.save(), f"{docs}/", Selection(**selection))
        return files_in(docs)

    return run


def test_any_url_gets_a_safe_file_of_its_own_and_keeps_it(mirror, docs):
    pages = {path: linking("/", words=f"Page {n}") for n, path in enumerate(AWKWARD)}
    files = mirror({"/": linking(*AWKWARD)} | pages)
    assert [front_matter(files[each])["url"] for each in targets_in(files["index.md"])] == [
        SITE + path for path in AWKWARD
    ]
    assert list(docs.parent.iterdir()) == [docs]
    assert len({unicodedata.normalize("NFC", name).lower() for name in files}) == len(pages) + 2
    assert {"a/index.md", "a/b.md", "a_x=1.md", "café.md"} < files.keys()
    for name in files:
        assert len(name.encode()) < 200
        assert not re.search(r'(^|/)([.-]|con\b)|[\\:*?"<>|\0 ]', name)
    assert sorted(targets_in(files.pop("llms.txt"))) == sorted(files)
    assert targets_in(files["a/b.md"]) == ["../index.md"]

    del pages["/A"]  # Its rivals for the name a.md stay where they are.
    later = mirror({"/": linking(*AWKWARD)} | pages)
    assert files.keys() - later.keys() == {"A.md"}
    assert later.keys() - files.keys() == {"llms.txt"}


def test_links_lead_to_files_and_pages_that_are_one_share_a_file(mirror):
    named = "<link rel=canonical href=/guide/tea>"
    outward = ["/gone", "https://other.test/", "mailto:a@site.test"]
    files = mirror(
        {
            "/": "<title>A: [b]</title><meta name=description content='All about tea'>"
            + linking("/tea?print=1#cups", "/old", "#top", "/notes.txt", *outward)
            + f"<pre>[kept]({SITE}/guide/tea)</pre>",
            "/tea?print=1": named + linking(),
            "/guide/tea": named + linking(),
            "/guide/tea?page=2": named + linking(words="More"),
            "/old": {"status": 301, "to": "/guide/tea"},
            "/gone": {"status": 404},
            "/notes.txt": {"body": "*as is*", "headers": [("Content-Type", "text/plain")]},
        }
    )
    assert sorted(files) == [
        *("guide/tea.md", "guide/tea_page=2.md", "index.md", "llms.txt", "notes.txt.md")
    ]
    assert targets_in(files["index.md"]) == [
        *("guide/tea.md#cups", "guide/tea.md", "#top", "notes.txt.md"),
        *(f"{SITE}/gone", *outward[1:], f"{SITE}/guide/tea"),
    ]
    assert list(front_matter(files["index.md"])) == ["url", "title", "fetched_at"]
    assert front_matter(files["index.md"])["title"] == "A: [b]"
    assert files["llms.txt"].startswith("# A: \\[b\\]\n\n> All about tea\n")
    assert files["notes.txt.md"].endswith("```text\n*as is*\n```\n")


def test_a_link_to_an_anchor_names_the_heading_of_its_place(mirror):
    guide = """<h1>Tea</h1><p>Skip to <a href="#s2">the water</a> if you have some leaves.</p>
        <section id="s1"><h2>1.&nbsp;What's <code>tea_pot()</code>?<a href="#s1">¶</a></h2>
        <p>A pot.</p><dl><dt id="lid">Lid</dt><dd>It lies on top.</dd></dl></section>
        <a name="s2"></a><h2>Water</h2><p>Boil it.</p>
        <h3><a id="again" href="#again"></a>Water</h3><p>Pour it.</p><h2 id="é">चाय</h2>"""
    slugs = {"s1": "1-whats-tea_pot", "lid": "1-whats-tea_pot", "s2": "water", "again": "water-1"}
    slugs |= {"%C3%A9": "चाय", "unknown": "unknown"}
    files = mirror({"/": linking(*(f"/guide#{name}" for name in slugs)), "/guide": guide})
    assert targets_in(files["index.md"]) == [f"guide.md#{slug}" for slug in slugs.values()]
    assert targets_in(files["guide.md"]) == ["#water"]
    assert "<" not in files["guide.md"]


def test_only_the_links_of_a_markdown_file_are_changed(mirror):
    text = "[a]({0}) ![b]({1}) \\[c\\](a) ` d\n\n[e]({0}) `f`\n\n~~~\n[g](a)\n~~~\n\n[h]: {0}\n"
    served = {"body": text.format("a", "<b c>"), "headers": [("Content-Type", "text/markdown")]}
    files = mirror({"/": linking(), "/a": linking(), "/notes.md": served})
    assert text.format("a.md", f"{SITE}/b%20c") in files["notes.md"]


def test_a_second_export_touches_only_its_own_files_that_have_changed(mirror, docs, tmp_path):
    paths = ["/", "/same", "/new-words", "/old/gone", "/unlinked", "/failing", "/edited"]
    pages = dict.fromkeys(paths, linking())
    before = mirror(pages)
    ours = {"mine.md": "Mine", "copy.md": before["unlinked.md"]}
    ours["edited.md"] = before["edited.md"] + "A note"
    for name, text in ours.items():
        (docs / name).write_text(text)
    (tmp_path / "elsewhere").mkdir()
    (docs / "linked").symlink_to(tmp_path / "elsewhere")
    inode = (docs / "same.md").stat().st_ino

    del pages["/unlinked"]
    pages |= dict.fromkeys(["/new-words", "/edited", "/mine", "/linked/a"], linking(words="New"))
    pages |= {"/old/gone": {"status": 410}}
    after = mirror(pages | {"/failing": {"status": 500}})
    changed = {name for name in before if after.get(name) != before[name]}
    assert changed == {"new-words.md", "old/gone.md", "edited.md", "llms.txt"}
    assert (docs / "same.md").stat().st_ino == inode
    assert not (docs / "old").exists()

    # Now that every page has answered, no unseen link can lead to /unlinked.
    assert "unlinked.md" in mirror(pages, waiting=["/later"])
    after = mirror(pages)
    assert "unlinked.md" not in after
    assert ours.items() <= after.items()
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_a_maintenance_page_does_not_empty_the_folder(mirror, docs):
    before = mirror({path: linking(words=path) for path in ("/", *(f"/{n}" for n in range(9)))})
    with pytest.raises(CrawlerError, match="found no link to 9 of the pages"):
        mirror({"/": "<p>Back soon"})
    assert files_in(docs) == before


def test_an_llms_txt_of_the_users_is_not_replaced(mirror, docs):
    docs.mkdir(parents=True)
    (docs / "llms.txt").write_text("Mine")
    with pytest.raises(UsageError, match="did not write"):
        mirror({"/": linking()})


def test_a_field_may_have_the_name_of_metadata_that_was_not_asked_for(mirror):
    files = mirror({"/": linking()}, field=["author=h1", "canonical[]=p"])
    head = front_matter(files["index.md"])
    assert (head["author"], head["canonical"]) == ("Heading", ["Words"])


def test_one_stream_has_the_same_pages_with_absolute_links(job):
    job.visit("/b", linking("/"), depth=1)
    job.visit("/", linking("/b"))
    job.visit("/gone", linking(), status=404)
    export(job.save(), f"{job.folder}/site.md", Selection())
    text = (job.folder / "site.md").read_text()
    assert re.findall(r"^url: (.*)", text, re.MULTILINE) == [f"{SITE}/", f"{SITE}/b"]
    assert targets_in(text) == [f"{SITE}/b", f"{SITE}/"]


def test_a_sitemap_has_what_may_be_indexed_and_is_split_when_large(job, monkeypatch):
    job.visit("/", linking(), headers=[*HTML, ("Last-Modified", "Wed, 03 Dec 2025 10:00:00 GMT")])
    job.visit("/?a=1&b=2", linking())
    job.visit("/hidden", "<meta name=robots content=noindex>")
    job.visit("/copy", "<link rel=canonical href=/>")
    job.visit("/old", status=301, to="/")
    job.visit("/a.png", "PNG", headers=[("Content-Type", "image/png")])
    name = job.save()

    def texts(file):
        return [text for text in etree.parse(job.folder / file).xpath("//text()") if text.strip()]

    export(name, f"{name}/map.xml:sitemap", Selection())
    assert texts("map.xml") == [f"{SITE}/", "2025-12-03", f"{SITE}/?a=1&b=2"]
    monkeypatch.setattr(sitemap, "MAX_URLS", 1)
    export(name, f"{name}/map.xml:sitemap", Selection())
    assert texts("map.xml") == [f"{SITE}/map-1.xml", f"{SITE}/map-2.xml"]
    assert texts("map-2.xml") == [f"{SITE}/?a=1&b=2"]
