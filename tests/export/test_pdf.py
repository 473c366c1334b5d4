"""The text of PDFs, and those that have none to give."""

import zlib

from crawlerproj.page import pdf
from tests.export.exporting import exported

PDF = [("Content-Type", "application/pdf")]
LOCKED = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"


def made_pdf(drawing, *, pages=1, trailer=""):
    """It has no table of offsets, which readers rebuild."""
    stream = zlib.compress(drawing.encode()).decode("latin-1")
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{4 + number} 0 R" for number in range(pages))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {pages} /MediaBox [0 0 600 800] >>",
        f"<< /Length {len(stream)} /Filter /FlateDecode >>\nstream\n{stream}\nendstream",
        *[f"<< /Type /Page /Parent 2 0 R /Contents 3 0 R /Resources {font} >>"] * pages,
        "<< /Title (On Bees) >>",
    ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    trailer = f"trailer << /Root 1 0 R /Info {len(objects)} 0 R {trailer} >>"
    return f"%PDF-1.4\n{body}{trailer}\n%%EOF".encode("latin-1")


def saying(*lines):
    return "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"


def test_a_pdf_gives_text_markdown_and_a_title(job):
    body = made_pdf(saying("Bees", "They live in <hives> and in hollow trees, all", "year."))
    job.visit("/a.pdf", body, headers=PDF, fields={"title": None})
    untyped = [("Content-Type", "application/octet-stream")]
    job.visit("/get?id=1", body, headers=untyped, fields={"title": None})
    text = "Bees\n\nThey live in <hives> and in hollow trees, all year."
    rows = exported(job, text=True, markdown=True)
    assert [(row["title"], row["text"], row["markdown"]) for row in rows] == [
        ("On Bees", text, text.replace("<", "\\<"))
    ] * 2


def test_a_pdf_that_cannot_be_read_gets_a_warning_and_costs_no_other(job, caplog, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    unreadable = {
        "/damaged": (b"%PDF-1.4 nonsense", "damaged or encrypted"),
        "/locked": (made_pdf(saying("Secret"), trailer=LOCKED), "password"),
        "/scan": (made_pdf("0 0 9 9 re f"), "no text"),
        "/long": (made_pdf(saying("Page"), pages=3), "more than 2 pages"),
    }
    for path, (body, _) in unreadable.items():
        job.visit(path, body, headers=PDF)
    job.visit("/good", made_pdf(saying("Good")), headers=PDF)
    texts = {row["title"]: row["text"] for row in exported(job, text=True)}
    assert texts == dict.fromkeys(unreadable) | {"/good": "Good"}
    for path, (_, reason) in unreadable.items():
        assert any(path in message and reason in message for message in caplog.messages)


def test_a_pdf_that_takes_too_long_is_given_up(job, caplog, monkeypatch):
    monkeypatch.setattr(pdf, "MAX_SECONDS", 0.001)
    for path in ("/a", "/b"):
        job.visit(path, made_pdf(saying(*[path] * 5000), pages=1000), headers=PDF)
    assert [row["text"] for row in exported(job, text=True)] == [None, None]
    assert caplog.text.count("the PDF takes more than 0.001 s") == 2
