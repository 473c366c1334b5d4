"""Reading a page without holding up the other threads."""

from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.pool import HelperDied
from crawlerproj.core.parser import Document
from crawlerproj.core.reading import HUGE_PAGE_BYTES
from crawlerproj.core.reply import Reply
from crawlerproj.page.content import Content

_HELPERS = BlockingHelperPool(0)


def read_page_of_any_size(reply: Reply, html: bytes) -> Document | None:
    """Parse what `html_body` gave, in a helper process if it is huge. Raises `FetchError`."""
    content = Content(reply, body=html)
    if len(html) <= HUGE_PAGE_BYTES:
        return content.document
    try:
        return _HELPERS.submit(_document_of, content, long=True).result()
    except HelperDied as error:
        raise failure(FailureKind.PARSE, str(error), status=reply.status) from error


def _document_of(content: Content) -> Document | None:
    return content.document
