"""A PDF's text and title. PDFium can crash, hang or fill memory, so a helper process runs it."""

import re
import resource
import sys
import threading
from contextlib import closing
from importlib.util import find_spec
from typing import NamedTuple

from crawlerproj.core.errors import describe
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.pool import HelperDied
from crawlerproj.core.output.text import plain_text
from crawlerproj.page.escaping import markdown_text

MAX_PAGES = 2000
MAX_SECONDS = 60.0
MAX_MEMORY_BYTES = 2 << 30

_FULL_LINE = 0.75
"""A line that is shorter than this share of its page's longest ends a paragraph."""
_WORD_BROKEN_OVER_LINES = re.compile("[\x02\ufffe]")


class UnreadablePdf(Exception):
    """Its text says why."""


class Pdf(NamedTuple):
    title: str
    text: str

    @property
    def markdown(self) -> str:
        return markdown_text(self.text)


def read_pdf(body: bytes, helper: BlockingHelperPool) -> Pdf:
    """Read it in a pool that does nothing else, since the time limit ends the pool's process."""
    if not find_spec("pypdfium2"):
        raise UnreadablePdf("a PDF needs the `text` extra: crawlerproj[text]")
    try:
        return helper.submit(_read, body, MAX_PAGES, long=True).result(MAX_SECONDS)
    except TimeoutError:
        helper.close()
        raise UnreadablePdf(f"the PDF takes more than {MAX_SECONDS:g} s") from None
    except (HelperDied, MemoryError):
        raise UnreadablePdf("the PDF is damaged, or needs too much memory") from None


def _read(body: bytes, max_pages: int) -> Pdf:
    import pypdfium2

    _limit_memory()
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            if len(document) > max_pages:
                raise UnreadablePdf(f"the PDF has more than {max_pages:,} pages")
            title = document.get_metadata_value("Title")
            paragraphs = []
            for page in document:
                with closing(page):
                    paragraphs += _paragraphs(page.get_textpage().get_text_range())
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        raise UnreadablePdf(f"the PDF is damaged or encrypted: {describe(error)}") from None
    if not paragraphs:
        raise UnreadablePdf("the PDF has no text: it may be a scan")
    return Pdf(" ".join(title.split()) or paragraphs[0][:200], "\n\n".join(paragraphs))


def _limit_memory() -> None:
    """Do nothing in the thread that stands in when no helper can start."""
    if sys.platform == "linux" and threading.current_thread() is threading.main_thread():
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= soft <= MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, hard))


def _paragraphs(text: str) -> list[str]:
    lines = [" ".join(line.split()) for line in text.splitlines()]
    parts = (part for line in lines for part in _WORD_BROKEN_OVER_LINES.split(line))
    full = _FULL_LINE * max(map(len, parts), default=0)
    joined = "".join(line + (" " if len(line) >= full else "\n") for line in lines)
    paragraphs = _WORD_BROKEN_OVER_LINES.sub("", joined).split("\n")
    return [plain_text(each.strip()) for each in paragraphs if each.strip()]
