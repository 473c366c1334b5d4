"""A job's URLs and the links between them, in a temporary database: see schema.sql."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from crawlerproj.audit.links import Links, LinkToCheck, Role, Targets, gather, pack
from crawlerproj.audit.verdicts import CHECKED, Verdict, verdict_of
from crawlerproj.core.capture import Capture
from crawlerproj.core.failures import FailureKind, kind_of
from crawlerproj.core.output import printable
from crawlerproj.core.parser import Reference
from crawlerproj.export.duplicates import has_content
from crawlerproj.frontier.codec import decode_capture, encode_capture
from crawlerproj.frontier.jobs import outcome_text, route_from
from crawlerproj.frontier.model import Purpose, Record, Visit
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import as_attempted, round_of
from crawlerproj.page.content import may_be_html

UNCHECKED_LISTED = 10_000
"""For each reason. A site can link to other hosts millions of times."""
_CACHE_KILOBYTES = 16_000
_NO_CONTENT = (204, 205)
_may_be_html = lru_cache(maxsize=256)(may_be_html)


class StoredBody(NamedTuple):
    """A URL's number, and as much of its capture as it takes to read it."""

    number: int
    file: str
    offset: int
    length: int
    url: str
    original: str
    size: int
    """Of the record that holds the payload, compressed."""

    @property
    def capture(self) -> Capture:
        original = decode_capture(self.original) if self.original else None
        return Capture(self.file, self.offset, self.length, self.url, "", "", original=original)


class LinkGraph:
    def __init__(self, folder: Path, *, is_list: bool) -> None:
        self.file = folder / "urls.sqlite"
        self.is_list = is_list
        self.db = sqlite3.connect(self.file)
        self.db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        # Keys come in no order, so their index must stay in memory to be built quickly.
        self.db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        self.db.executescript(files(__package__).joinpath("schema.sql").read_text("utf-8"))
        self.size = 0
        """URLs are numbered from 1 to this."""
        self.unlisted: Counter[tuple[Verdict, str]] = Counter()
        """Skipped and waiting URLs past `UNCHECKED_LISTED`, by verdict and outcome."""
        self.body_count = 0
        """How many pages and style sheets are archived."""
        self.unread = 0
        """How many of those are broken or pass a limit."""
        self.first_unread: str | None = None

    def add_records(self, reader: JobReader) -> None:
        """Once, and first."""
        insert = "INSERT INTO urls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self.db.executemany(insert, self._url_rows(reader))
        self.db.execute("CREATE INDEX urls_by_url ON urls (url)")
        self.db.commit()
        self._add_redirect_edges()
        if self.db.execute("SELECT 1 FROM sitemaps").fetchone():
            self._add_sitemap_links()

    def bodies(self) -> Iterator[StoredBody]:
        query = "SELECT bodies.* FROM bodies CROSS JOIN urls USING (number) ORDER BY bodies.number"
        return map(StoredBody._make, self.db.execute(query))

    def add_links(self, links: Iterable[Links]) -> None:
        links = list(links)
        self.db.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", (each.edges for each in links))
        self.add_links_to_check(link for each in links for link in each.to_check)

    def add_links_to_check(self, links: Iterable[LinkToCheck]) -> None:
        self.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", links)

    def close(self) -> None:
        self.db.close()

    def _url_rows(self, reader: JobReader) -> Iterator[tuple[object, ...]]:
        """The rows of `urls`. What belongs in other tables is added on the way."""
        unchecked: Counter[str] = Counter()
        for record in as_attempted(reader.records(), round_of(reader)):
            verdict, outcome = verdict_of(record), _outcome(record)
            if verdict not in CHECKED:
                unchecked[outcome] += 1
                if unchecked[outcome] > UNCHECKED_LISTED:
                    self.unlisted[verdict, outcome] += 1
                    continue
            self.size += 1
            if verdict is Verdict.REDIRECT and (loop := self._add_redirect(reader, record)):
                verdict, outcome = Verdict.BROKEN, loop
            yield self._url_row(record, verdict, outcome)

    def _url_row(self, record: Record, verdict: Verdict, outcome: str) -> tuple[object, ...]:
        link, visit = record.link, record.visit
        url = link.url if link.host else printable(link.url)
        measures: tuple[int | str | None, ...] = (None,) * 5
        if visit is not None:
            content = visit.content_hash if has_content(record) else None
            measures = (*_measures(visit), visit.run, content)
            if verdict is Verdict.WORKING:
                self._add_body(record, visit)
        is_given = link.referrer is None and not link.chain and not link.is_sitemap
        if is_given and verdict is not Verdict.WORKING:
            ways = [(printable(entry), "list entry") for entry in link.entries]
            self.add_links_to_check(
                LinkToCheck(None, place, self.size, url, "", text, Role.GIVEN)
                for place, text in ways or [(url, "start URL")]
            )
        facts = (self.size, link.key, url, int(link.purpose), link.referrer, int(bool(link.chain)))
        return (*facts, str(verdict), outcome, *measures)

    def _add_body(self, record: Record, visit: Visit) -> None:
        if record.link.is_sitemap:
            listed = None if visit.listed is None else json.dumps(visit.listed)
            self.db.execute("INSERT INTO sitemaps VALUES (?, ?)", (self.size, listed))
        elif (at := visit.capture) and (is_style_sheet(visit.content_type) or may_be_page(record)):
            original = encode_capture(at.original) if at.original else ""
            size = (at.original or at).length
            row = (self.size, at.file, at.offset, at.length, at.url, original, size)
            self.db.execute("INSERT INTO bodies VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self.body_count += 1

    def _add_redirect(self, reader: JobReader, record: Record) -> str | None:
        """Returns the error of a route without end."""
        route = route_from(reader, record)
        tried = [replace(stop, visit=stop.attempt) for stop in route.stops]
        stops, last = tried[1:], tried[-1]
        verdict, outcome = verdict_of(last), _outcome(last)
        if route.loop:
            verdict, outcome = Verdict.BROKEN, route.loop
        next_key = stops[0].link.key if stops else None
        described = json.dumps([(stop.link.url, _outcome(stop)) for stop in stops])
        self.db.execute(
            "INSERT INTO redirects VALUES (?, ?, ?, ?, ?, ?, ?)",
            (self.size, next_key, last.link.key, len(stops), verdict.value, outcome, described),
        )
        return route.loop

    def _add_redirect_edges(self) -> None:
        hops = "SELECT redirects.number, urls.number FROM redirects JOIN urls ON key = next_key"
        for source, target in self.db.execute(hops):
            self.add_links([Links(pack(source, (), (), [target, "", "redirect"]), [])])

    def _add_sitemap_links(self) -> None:
        targets = Targets(self.db, is_list=self.is_list)
        query = "SELECT number, url, listed FROM sitemaps JOIN urls USING (number)"
        for number, url, listed in self.db.execute(query):
            pages = [Reference(page, page, "link") for page in json.loads(listed or "[]")]
            self.add_links([gather(number, url, pages, targets, Role.LISTED)])


def may_be_page(record: Record) -> bool:
    """Whether this may be a working HTML page of the site. Without a type, its body decides."""
    visit = record.visit
    if visit is None or visit.error or record.link.purpose not in (Purpose.PAGE, Purpose.REQUEST):
        return False
    has_body = 200 <= (visit.status or 0) < 300 and visit.status not in _NO_CONTENT
    return has_body and _may_be_html(visit.content_type)


def is_style_sheet(content_type: str | None) -> bool:
    return (content_type or "").lstrip().lower().startswith("text/css")


def _outcome(record: Record) -> str:
    visit = record.visit
    return printable(visit.error if visit and visit.error else outcome_text(record))


def _measures(visit: Visit) -> tuple[int | str, int | None, int]:
    """The answer, the milliseconds that it took if it came or timed out, and the Unix time."""
    kind = kind_of(visit.error) if visit.error else None
    was_timed = visit.status is not None or kind is FailureKind.TIMEOUT
    second = int(datetime.fromisoformat(visit.fetched_at).timestamp())
    return visit.status or str(kind or "Other"), visit.duration_ms if was_timed else None, second
