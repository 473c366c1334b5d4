import gzip
import io
import sys
import zipfile
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlerproj.core import text_file
from crawlerproj.core.errors import UsageError
from crawlerproj.seeds.url_list import read_url_list

A, B = "http://a.test/one", "https://b.test/two"
SITEMAP = f"<urlset><url><loc>{A}</loc></url><url><loc>\n{B}\n</loc></url></urlset>"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "list.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_url_list(str(path)))

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  \r\n\ufeff{B}\r\n\x1a",
        f"{A}\r{B}\r",
        f'# a, "comment\n{A} # first\n  #{A}\n{B}\n',
        f" \"{A}\" \n\t'{B}'\xa0\n",
        f"“{A}”\n<{B}>\n",
        f"```text\n- {A}\n2. {B}\n```\n",
        f"{A} {B}\n",
        f"{A},{B}\n",
        f'"{A}", "{B}"\n',
        f"{A},\n{B},\n",
        f"{A},\n{B}\n",
        f"url\n{A}\nurl\n{B}\n",
        f"Pages to check, March\n{A}\n{B}\n",
        f"my reading list\n\n{A}\n{B}\n",
        f"exported today\nStart URLs\n{A}\n{B}\n",
        f'name,url,visits\n"One, Inc.",{A},1\n"Two\n# lines", "{B}",2\n,,\nno site,,3\n',
        f"Report for a.test;;\n;;\nNr;Ziel;Preis\n1;{A};1,5\n2;{B};2,5\n",
        f"sep=;\nZiel;Preis\n{A};1,5\n{B};2,5\n",
        f"{A}\tOne\n{B}\tTwo\n",
        f"{A},The first\n{B},Second\n",
        f"{A};1,5;The first\n{B};2,5;Second\n",
        f"1,{A}\n2,{B}\n",
        f"url,note\n{A}\n{B},x\n",
        f"url,see\n{A},\n#{A},{B}\n{B},\n",
        f'name,url\n#N/A,{A}\n# old,{A}\n#to do, later\n"#1 shop",{B}\n',
        f"referrer,URL\n{B},{A}\n{A},{B}\n",
        f"file,where\nreport.pdf,{A}\nnotes.txt,{B}\n",
        f"| Name | Link |\n|---|---|\n| One | {A} |\n| Two | {B} |\n",
        f'# Reading\n\n- [One, two]({A})\n- [ ] [Two](<{B}> "title") - good\n',
        f"See [one]({A}), and [two]({B}).\n",
        f"| Page | Seen |\n|---|---|\n| [One]({A}) | May |\n| [Two]({B}) | June |\n",
        f"{A} (checked in May)\n{B}\tlater\n",
        f"{A} (May, 2020)\n{B} (June, 2020)\n",
        f"{A} checked in May\n<{B}> - see b.com\n",
        f"- First page: {A}\n[2]: {B}\n",
        f"* [x] {A} — done\nThe second - {B}\n",
        gzip.compress(f"name,url\none,{A}\ntwo,{B}".encode("utf-16"), mtime=0),
        SITEMAP,
        gzip.compress(f'<?xml version="1.0"?>\n{SITEMAP}'.encode(), mtime=0),
    ],
)
def test_same_as_a_clean_list(read, text):
    assert read(text) == [A, B]


@pytest.mark.parametrize(
    "entries",
    [
        [A, A, "example.test/page", "http://a.test/a b#c"],
        ["not a url", A, "Neither Is This", B],
        ["not-a-url", A],
        ["/about", A],
        [A, "- no url"],
        ["HTP://a.test/", A],
        ["Nothing", "Here"],
        ["http://a.test/?at=1,2", "http://a.test/?at=3,4"],
        ["http://a.test/0,15,00.html", "http://a.test/0,16,00.html"],
        ["http://a.test/a;jsessionid=1", "http://a.test/b;jsessionid=2"],
        ["http://a.test/Paris,_Texas", A],
        [f"http://a.test/?urls={A},{B}", f"http://a.test/web/2020/{A}"],
        [A, f"see, {B}", B],
        ["http://a.test/report (final).pdf", "http://a.test/New York", f"{A}?q=red shoes"],
        [f"{A}/{word}" for word in ("™", "€5", "ÅÄÖ", "עברית", "<meta")],
    ],
)
def test_lines_are_kept_as_given(read, entries):
    assert read("\n".join(entries)) == entries


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (f"id,url\n1,{A}\n2,oops\nshort row\n", [A, "oops", "short row"]),
        (f"id,url\n1,{A}?at=1,2\n2,{B}\n", [f"{A}?at=1,2", B]),
        ("1,a.test\n2,b.test\n", ["a.test", "b.test"]),
        ("file,website\nreport.pdf,\nnotes.txt,http://b.test\n", ["http://b.test"]),
        (f"url\n{A},x\n{B},y\n", [f"{A},x", f"{B},y"]),
        ("- a.test/one # first\n2. b.test\n", ["a.test/one", "b.test"]),
        ("[A](http://a.test/A_(b)) x\na.test (home)\n", ["http://a.test/A_(b)", "a.test"]),
        ("name,url\n", []),
        ("", []),
    ],
)
def test_tables(read, text, entries):
    assert read(text) == entries


@pytest.mark.parametrize(
    ("codec", "word"),
    [
        *((codec, "café") for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("utf-16", "l’été/главная/日本語"),
        *(("utf-8", word) for word in ("€5", "łódź/książki", "👨‍🔧", "?charset=koi8-r&é")),
        ("cp1252", "café"),
        ("cp1252", "müller"),
        ("cp1252", "naïve"),
        ("cp1252", "œuvre"),
        ("cp1252", "año/niño"),
    ],
)
def test_encodings(read, codec, word):
    entries = [A] * 300 + [f"{B}/{word}"]
    assert read("\r\n".join(entries).encode(codec)) == entries
    assert read(entries[-1].encode(codec)) == entries[-1:]


@pytest.mark.parametrize(
    ("codec", "name"), [("cp1250", "Łódź"), ("cp1251", "Главная"), ("cp932", "日本語、ページ")]
)
def test_a_table_in_another_code_page_gives_its_urls_and_a_warning(read, caplog, codec, name):
    table = f"name,url\n{name},{A}\n{name},{B}\n"
    assert (read(table), caplog.text) == ([A, B], "")
    assert read(table.encode(codec)) == [A, B]
    assert "save it as UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"from,to\n{A},{B}\n", "columns 'from' and 'to' could each hold the URLs"),
        (f"{A},{B}\n{B},{A}\n", "columns 1 and 2 could each hold the URLs"),
        (f"{A},x\n{B},y\n", "',' on line 1 could end the URL or be part of it"),
        (f"{A},x\n{B},y,z\n", "',' on line 1 could end the URL or be part of it"),
        (f'url,note\n{A},"open\n{B},x\n', "line 2 opens a quote"),
        (f'url,note\n{A},"open\n{B},"x"\n', "line 2 opens a quote"),
        (b"PK\x03\x04\x14\0", "spreadsheet.*save it as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "spreadsheet.*save it as CSV"),
        (gzip.compress(A.encode(), mtime=0)[:-9], "Compressed file ended"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0isommp42mdatdata", "binary file"),
        ("{\\rtf1 http://a.test}", "rich text"),
        ('<?xml version="1.0"?><urlset>', "XML, but no sitemap"),
        (f"<sitemapindex><sitemap><loc>{A}</loc></sitemap>", "it is an index"),
        ("<!DOCTYPE html><a href=/>", "HTML or JSON"),
        (f'[\n  "{A}"\n]', "HTML or JSON"),
    ],
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(UsageError, match=rf"^Cannot read the URL list .*list\.txt: .*{cause}"):
        read(content)


def test_the_first_letter_outside_ascii_may_come_late(read):
    entries = [A] * 5000 + [f"{B}/café"] + [f"{B}/crème"] * 5000
    for codec in ("utf-8", "cp1252", "utf-16"):
        assert read("\r\n".join(entries).encode(codec)) == entries


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("sample_bytes", range(100, 104))
def test_a_list_may_be_longer_than_the_sample(read, monkeypatch, codec, sample_bytes):
    monkeypatch.setattr(text_file, "SAMPLE_BYTES", sample_bytes)
    entries = [f"{B}/{'é' * length}" for length in range(300)]
    assert read("\r\n".join(entries).encode(codec)) == entries


def test_a_list_whose_encoding_changes_after_the_sample(read, monkeypatch):
    monkeypatch.setattr(text_file, "SAMPLE_BYTES", 100)
    start, last = f"{A}\n".encode() * 20, f"{B}/crème"
    assert read(start + last.encode())[-1] == last
    with pytest.raises(UsageError, match=r"encoding changes.*save it as UTF-8"):
        read(start + last.encode("cp1252"))


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def each(template, values):
    return "".join(template.format(value, n=n) for n, value in enumerate(values, 1))


def xlsx(*sheets):
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    link = '<Relationship Id="r{n}" Type="{}/worksheet" Target="worksheets/sheet{n}.xml"/>'
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    names = each('<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>', sheets)
    files = {
        "_rels/.rels": f'<Relationships><Relationship Id="r" Type="{schema}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook xmlns:r="{schema}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{each(link, [schema] * len(sheets))}"
        "</Relationships>",
    }
    for n, rows in enumerate(sheets, 1):
        data = each("<row>{}</row>", (each(cell, row) for row in rows))
        files[f"xl/worksheets/sheet{n}.xml"] = (
            f"<worksheet><sheetData>{data}</sheetData></worksheet>"
        )
    return zipped(files)


def ods(*sheets):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = "<table:table-row>{}</table:table-row>"
    tables = (each(row, (each(cell, cells) for cells in rows)) for rows in sheets)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": each('<table:table table:name="S{n}">{}</table:table>', tables),
        }
    )


@pytest.mark.parametrize("workbook", [xlsx, ods])
def test_workbooks(read, workbook, caplog):
    table = [["Our pages"], ["Name", "URL"], ['"One\nline, two', A], ["None", ""], ["Two", B]]
    assert read(workbook(table)) == [A, B]
    assert read(workbook([["Notes"]], [[A]], [["x", B, "y"]])) == [A, B]
    assert "'S1' holds no URL" in caplog.text
    with pytest.raises(UsageError, match="no cell's text is a URL"):
        read(workbook([["Home"]]))


def edited(workbook, old, new, **more_files):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    return zipped({name: text.replace(old, new) for name, text in files.items()} | more_files)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_left_out(read, caplog, state):
    assert read(edited(xlsx([[A]], [[B]]), 'name="S1"', f'name="S1" state="{state}"')) == [B]
    assert "'S1' is hidden" in caplog.text


@pytest.mark.parametrize(("number_format", "value"), [(14, "-1e15"), (46, "1709251200000")])
def test_a_date_out_of_range(read, capfd, number_format, value):
    def workbook(styles_name):
        styles = f'<styleSheet><cellXfs><xf numFmtId="{number_format}"/></cellXfs></styleSheet>'
        cells = '<c t="inlineStr"><is><t>date</t></is></c>', f'<c s="0"><v>{value}</v></c>'
        return edited(xlsx([[A, "date"], [B, "date"]]), *cells, **{styles_name: styles})

    assert read(workbook("xl/styles.xml")) == [A, B]
    assert "panic" not in capfd.readouterr().err
    # Styles that are read all the same, as those of an .xls are.
    with pytest.raises(UsageError, match="out of range; save it as CSV"):
        read(workbook("xl/Styles.xml"))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(UsageError, match=r"missing\.txt: No such file"):
        list(read_url_list(str(tmp_path / "missing.txt")))
    with pytest.raises(UsageError, match="Is a directory"):
        list(read_url_list(str(tmp_path)))
    with pytest.raises(UsageError, match=r"~\$urls\.csv: No such file"):
        list(read_url_list("~$urls.csv"))


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(UsageError, match="on standard input: it is closed"):
        list(read_url_list("-"))


def test_a_million_lines_stream_from_standard_input(monkeypatch):
    stream = io.BytesIO(f"{A}\n".encode() * 1_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    assert list(islice(read_url_list("-"), 1000)) == [A] * 1000
    assert stream.tell() < 2 * text_file.SAMPLE_BYTES


PIECES = [piece.encode() for piece in (*',;|\t\n\r"# \0', "\n", A, "a.test", "url", "Title")]


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=400,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=2), max_size=40).map(b"".join))
def test_any_file_gives_entries_or_a_message(read, content):
    with suppress(UsageError):
        for entry in read(content):
            assert entry.encode()


@pytest.mark.parametrize(
    ("text", "example"),
    [
        (f"Intranet\nWiki\n{A}\n{B}", "Line 1 of the URL list is taken for a title"),
        (f"Our pages\nname,url\nx,{A}\ny,{B}", "'Our pages'"),
        (f"{A} annual report\n{B} (old)", "'annual report'"),
        (f"URL\n{A} # a comment\n{B}", None),
        (f"sep=;\nName;Where\nx;{A}\ny;{B}", None),
    ],
)
def test_a_guess_that_leaves_words_out_gets_one_warning(read, caplog, text, example):
    assert read(text) == [A, B]
    assert [example in message for message in caplog.messages] == [True] * bool(example)
