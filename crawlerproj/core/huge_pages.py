"""Reading pages in an engine that has no pool of helpers, such as the baselines."""

from crawlerproj.core.failures import FailureKind, failure
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.pool import HelperDied
from crawlerproj.core.parser import Document
from crawlerproj.core.reading import HUGE_PAGE_BYTES, read_page
from crawlerproj.core.reply import Reply

_HELPERS = BlockingHelperPool(0)


def read_page_of_any_size(reply: Reply, html: bytes, *, backend: str = "auto") -> Document:
    """As `read_page`, but a huge page goes to a helper process, so that other threads go on."""
    if len(html) <= HUGE_PAGE_BYTES:
        return read_page(reply, html, backend)
    head = Reply(reply.url, reply.status, reply.headers)  # Or the body would be sent twice.
    try:
        return _HELPERS.run(read_page, head, html, backend, long=True)
    except HelperDied as error:
        raise failure(FailureKind.PARSE, str(error), status=reply.status) from error
