"""Records on their way through the archive: each comes back with what was read from its body."""

import copy
import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

from crawlerproj.archive.bodies import Bodies
from crawlerproj.core.helpers.blocking import BlockingHelperPool
from crawlerproj.core.helpers.mapping import map_in_order
from crawlerproj.core.reply import Reply
from crawlerproj.export.extract import Extract, extract_each
from crawlerproj.export.opt_outs import OptOuts, with_current_headers
from crawlerproj.export.records import succeeded
from crawlerproj.export.selection import Selection
from crawlerproj.frontier.model import Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import round_of
from crawlerproj.page.content import is_text_file, may_be_html, may_be_pdf
from crawlerproj.page.pdf import UnreadablePdf, read_pdf

logger = logging.getLogger(__name__)


class PageReader:
    def __init__(
        self, reader: JobReader, bodies: Bodies, selection: Selection, bot: str, processes: int
    ) -> None:
        """Raises `UsageError` at once if the selection cannot be made."""
        if selection.needs_archive:
            bodies.require_archive()
        elif selection.finds_duplicates and not bodies.has_archive:
            logger.warning("the job has no archive, so near-duplicates cannot be found")
        self.reader = reader
        self._bodies = bodies
        self.selection = selection
        self._extract_each = partial(extract_each, selection, bot)
        self._processes = processes
        self.opt_outs = OptOuts(reader, bodies)
        self.opted_out = 0
        """Pages that were left out."""
        self._has_matched: dict[str, bool] = {}

    def at_round_start(self) -> "PageReader":
        """Return a reader that judges opt-outs by what the sites said when the round began."""
        earlier = copy.copy(self)
        earlier.opt_outs = OptOuts(self.reader, self._bodies, round_of(self.reader))
        self.opt_outs.forget()
        return earlier

    def read(self, records: Iterable[Record]) -> Iterator[tuple[Record, Extract]]:
        selection = self.selection
        if not (selection.needs_archive or selection.finds_duplicates):
            yield from ((record, Extract()) for record in records)
            return
        self.opt_outs.forget()
        replies = (
            (record, reply and with_current_headers(reply, record))
            for record, reply in self._bodies.replies(records, self._is_worth_reading)
        )
        extracts = map_in_order(self._extract_each, replies, _size_of, self._processes)
        with closing(BlockingHelperPool(0)) as pdf_helper:
            for record, extract in extracts:
                if extract.problem:
                    logger.warning("%s", extract.problem)
                if self._admits(record, extract):
                    self._read_pdf(record, extract, pdf_helper)
                    self._note_matches(extract)
                    yield record, extract

    @property
    def unmatched_fields(self) -> list[str]:
        return [name for name, has_matched in self._has_matched.items() if not has_matched]

    def warn_of_gaps(self) -> None:
        if site := self.opt_outs.unasked_origin:
            logger.warning(
                "the job has no %s/.well-known/tdmrep.json, so opt-outs in such files are missed: "
                "crawl with -a tdmrep=1",
                site,
            )

    def _is_worth_reading(self, record: Record) -> bool:
        if record.visit is None or not succeeded(record):
            return False
        selection, content_type = self.selection, record.visit.content_type
        if selection.finds_opt_outs or may_be_html(content_type):
            return True
        if selection.links:
            return "text/css" in (content_type or "").lower()
        has_text = may_be_pdf(content_type) or is_text_file(record.link.url, content_type)
        return (selection.text or selection.markdown) and has_text

    def _read_pdf(self, record: Record, extract: Extract, helper: BlockingHelperPool) -> None:
        body, extract.pdf = extract.pdf, None
        if body is None:
            return
        try:
            pdf = read_pdf(body, helper)
        except UnreadablePdf as error:
            logger.warning("cannot read %s: %s", record.link.url, error)
        else:
            extract.title = pdf.title
            for name in self.selection.given & {"text", "markdown"}:
                extract.fields[name] = getattr(pdf, name)

    def _note_matches(self, extract: Extract) -> None:
        for name, *_ in self.selection.selectors:
            matches = extract.fields.get(name) not in (None, [])
            self._has_matched[name] = self._has_matched.get(name, False) or matches

    def _admits(self, record: Record, extract: Extract) -> bool:
        """Also gives the extract its `opt_outs`. An error or a redirect has none."""
        if not (self.selection.finds_opt_outs and succeeded(record)):
            return True
        opt_outs = None
        if extract.signals is not None:
            opt_outs = self.opt_outs.of(record.link.url, extract.signals)
        if self.selection.meta:
            extract.fields["opt_outs"] = opt_outs
        if opt_outs == [] or not self.selection.respect_opt_outs:
            return True
        if opt_outs is None:
            logger.warning("leaving out %s, whose opt-outs cannot be read", record.link.url)
        else:
            self.opted_out += 1
        return False


def _size_of(reply: Reply | None) -> int:
    return len(reply.body) if reply else 0
