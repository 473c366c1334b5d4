"""The linear tokenizer, and the two passes over a page that stand on it.

`read_document` gives what a crawl needs, and is the quicker. `read_outline` gives all else that
the markup says. Each has `tokens` cut the page into tags, or `stdlib` if `html.parser` is chosen.
"""

from crawlerproj.core.parser.css import css_references
from crawlerproj.core.parser.document import Document, parse_page, read_document
from crawlerproj.core.parser.files import reader_of_file
from crawlerproj.core.parser.outline import Outline, read_outline
from crawlerproj.core.parser.references import Reference
from crawlerproj.core.parser.tokens import choose_backend

__all__ = [
    "Document",
    "Outline",
    "Reference",
    "choose_backend",
    "css_references",
    "parse_page",
    "read_document",
    "read_outline",
    "reader_of_file",
]
