"""A page's title, word count and links.

`flatten` reduces the page to text and the few tags that matter, a back end parses that, and
`links` resolves what it found.
"""

from crawlerproj.core.parser.backends import choose_backend
from crawlerproj.core.parser.document import Document, anchors, parse_page, read_document

__all__ = ["Document", "anchors", "choose_backend", "parse_page", "read_document"]
