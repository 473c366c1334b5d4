"""The lines in a list file: text, gzipped or not, a workbook's sheets, or a sitemap's URLs."""

import gzip
import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from crawlerproj.core.text_file import UnreadableFileError, read_lines
from crawlerproj.seeds.sitemap import MAX_SITEMAP_BYTES, xml_entries
from crawlerproj.seeds.url_list.cells import is_url

logger = logging.getLogger(__name__)

_XML = re.compile(r"\s*+<(?:\?xml|(?:\w+:)?(?:urlset|sitemapindex|rss|feed)[\s>])", re.IGNORECASE)
_NO_LIST = {
    "a PDF or rich text": re.compile(r"\A(?:%PDF-|\{\\rtf)"),
    "a binary file": re.compile(r"[\x01-\x08\x0e-\x19]|\A.PNG\n"),
    "HTML or JSON": re.compile(r'\A\s*+(?:<!doctype|<html|\[\s*+["{\]]|\{\s*+")', re.IGNORECASE),
}


def read_lists(file: io.BufferedReader) -> list[Iterable[str]]:
    """The lines of each list in a file. Only a workbook has more than one."""
    if file.peek().startswith(b"\x1f\x8b"):
        file = io.BufferedReader(gzip.GzipFile(fileobj=file))
    if file.peek().startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(file.read())
    lines = read_lines(file)
    first = list(islice(lines, 20))
    start = "\n".join(first)[:4096]
    if _XML.match(start):
        return [_sitemap_urls(chain(first, lines))]
    for kind, sign in _NO_LIST.items():
        if sign.search(start):
            raise UnreadableFileError(f"it is {kind}; save the URLs as CSV or plain text")
    return [chain(first, lines)]


def _sheets(data: bytes) -> list[Iterable[str]]:
    """Return each visible sheet that holds a URL, as lines with tabs between the cells."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    # Without its styles, no number in an .xlsx is a date. Calamine panics at one far out of range.
    unstyled = data.replace(b"xl/styles.xml", b"xl/unused.xml")
    try:
        book = load_workbook(io.BytesIO(unstyled))
        sheets = {}
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                sheets[sheet.name] = book.get_sheet_by_name(sheet.name).to_python()
            else:
                logger.warning("The sheet %r is hidden, and is left out", sheet.name)
    except CalamineError:
        raise UnreadableFileError(
            "it is no spreadsheet that can be opened; unpack it, or save it as CSV"
        ) from None
    except BaseException as error:  # A Rust panic is no `Exception`, and its class has no module.
        if type(error).__name__ not in ("PanicException", "OverflowError"):
            raise
        raise UnreadableFileError("a cell is damaged or out of range; save it as CSV") from None
    lists: list[Iterable[str]] = []
    for name, rows in sheets.items():
        if any(isinstance(cell, str) and ("://" in cell or is_url(cell)) for cell in chain(*rows)):
            lists.append("\t".join(map(_as_text, row)) for row in rows)
        elif rows:
            logger.warning("The sheet %r holds no URL", name)
    if not lists:
        raise UnreadableFileError("no cell's text is a URL, and a hyperlink's target is not read")
    return lists


def _as_text(cell: object) -> str:
    return re.sub(r"[\t\r\n]", " ", str(cell)).replace('"', "%22")


def _sitemap_urls(lines: Iterator[str]) -> list[str]:
    text = io.StringIO()
    for line in lines:
        if text.write(f"{line}\n") and text.tell() > MAX_SITEMAP_BYTES:
            raise UnreadableFileError(f"it is XML of over {MAX_SITEMAP_BYTES >> 20} MiB")
    entries = list(xml_entries(text.getvalue()))
    if any(is_sitemap for is_sitemap, _ in entries):
        raise UnreadableFileError("it is an index; give one of the sitemaps that it names")
    if not entries:
        raise UnreadableFileError("it is XML, but no sitemap or feed with a URL in it")
    return [entry.url for _, entry in entries]
