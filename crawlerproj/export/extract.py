"""What an export takes from one archived response. Helper processes run this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crawlerproj.core.failures import FailureKind, FetchError, parse_errors
from crawlerproj.core.reply import Reply
from crawlerproj.export.opt_outs import PageSignals, read_signals
from crawlerproj.export.selection import Selection
from crawlerproj.page.content import Content
from crawlerproj.page.fingerprint import Fingerprint


@dataclass(slots=True)
class Extract:
    fields: dict[str, Any] = field(default_factory=dict)
    """To add to the page's rows."""
    links: list[tuple[str, str, str, str]] = field(default_factory=list)
    """Each one's target, text, kind and rel."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """With --meta. In `fields`, a selector of the same name may have taken a value's place."""
    title: str | None = None
    markdown_anchors: dict[str, str] = field(default_factory=dict)
    pdf: bytes | None = None
    """The body, if it is a PDF that has yet to be read."""
    signals: PageSignals | None = None
    fingerprint: Fingerprint | None = None
    problem: str | None = None
    """Why the response could not be read."""


def extract_each(selection: Selection, bot: str, replies: Sequence[Reply | None]) -> list[Extract]:
    """`bot` is the name by which robots directives address this crawler."""
    return [_extract_or_explain(reply, selection, bot) if reply else Extract() for reply in replies]


def _extract_or_explain(reply: Reply, selection: Selection, bot: str) -> Extract:
    try:
        with parse_errors():
            return _extract(Content(reply), selection, bot)
    except FetchError as error:
        action = "decode the body of" if error.kind is FailureKind.CONNECTION else "read"
        return Extract(problem=f"cannot {action} {reply.url}: {error.text}")


def _extract(content: Content, selection: Selection, bot: str) -> Extract:
    extract = Extract()
    if selection.finds_opt_outs:
        extract.signals = read_signals(content.reply, content.outline, bot)
        if selection.meta:
            extract.metadata = content.metadata
            extract.fields = content.metadata | {"robots": extract.signals.directives}
            extract.title = content.outline.title if content.outline else None
    if selection.links:
        extract.links = [
            (link.url or link.href, link.text, link.kind, link.rel)
            for link in content.references
            if not link.href.lstrip().lower().startswith("data:")
        ]
    # Half a file must not pass for its content.
    if content.reply.truncated is None and content.reply.status != 206:
        if selection.field and content.html is not None:
            from crawlerproj.page.fields import select_fields  # It loads lxml.

            extract.fields |= select_fields(content.html, selection.selectors)
        if (selection.text or selection.markdown) and content.is_pdf:
            extract.pdf = content.body
        if selection.text:
            extract.fields["text"] = content.text
        if selection.markdown:
            extract.fields["markdown"] = content.markdown
            extract.markdown_anchors = content.markdown_anchors
        if selection.finds_duplicates:
            extract.fingerprint = content.fingerprint
    elif (selection.text or selection.markdown) and content.is_pdf:
        extract.problem = f"cannot read {content.reply.url}: the crawl got only part of the PDF"
    return extract
