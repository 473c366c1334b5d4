"""A job's URLs and the links between them, in a temporary database: see schema.sql."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from crawlerproj.audit.links import Links, LinkToCheck, Role, Targets, gather, pack
from crawlerproj.audit.stand_ins import MissingPage
from crawlerproj.audit.verdicts import CHECKED, Verdict, as_attempted, verdict_of
from crawlerproj.core.capture import Capture
from crawlerproj.core.failures import FailureKind, kind_of
from crawlerproj.core.output import printable
from crawlerproj.core.parser import Reference, reader_of_file
from crawlerproj.core.reply import Reply
from crawlerproj.export.duplicates import has_content
from crawlerproj.frontier.codec import decode_capture, encode_capture
from crawlerproj.frontier.jobs import outcome_text, route_from
from crawlerproj.frontier.model import MISSING_PATH, Purpose, Record, Visit
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import round_of
from crawlerproj.page.content import Content
from crawlerproj.scope.build import BUILD_NOTE, Build

UNCHECKED_LISTED = 10_000
"""For each reason. A site can link to other hosts millions of times."""
_CACHE_KILOBYTES = 16_000
_NO_CONTENT = (204, 205)


class Body(IntEnum):
    """What a response is read as."""

    PAGE = 0
    FILE = 1
    """A style sheet, a script or another that names URLs."""
    EMBEDDED_PAGE = 2
    REDIRECT = 3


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
    kind: int
    outline: bytes | None = None

    @property
    def capture(self) -> Capture:
        original = decode_capture(self.original) if self.original else None
        return Capture(self.file, self.offset, self.length, self.url, "", "", original=original)


class LinkGraph:
    def __init__(self, folder: Path, reader: JobReader) -> None:
        self._reader = reader
        self._notes = notes = reader.notes()
        self.round = round_of(reader)
        self.file = folder / "urls.sqlite"
        self.is_list = notes.get("spider") == "urls"
        self.was_rendered = "render" in notes.get("extras", "").split()
        build = json.loads(notes.get(BUILD_NOTE, "null"))
        self.build = build and Build(*build)
        self.is_folder = bool(build and self.build.folder)
        self.db = sqlite3.connect(self.file)
        self.db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        # Keys come in no order, so their index must stay in memory to be built quickly.
        self.db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        self.db.executescript(files(__package__).joinpath("schema.sql").read_text("utf-8"))
        self.size = 0
        """URLs are numbered from 1 to this."""
        self.unchecked: Counter[str] = Counter()
        """The skipped and waiting URLs by outcome. Past `UNCHECKED_LISTED`, they have no number."""
        self.lost = 0
        """How many pages the site had, or may have, that this round has not seen."""
        self.start: Record | None = None
        self.probe: Record | None = None
        """Where the redirects end of a site's start URL, and of the URL that cannot exist."""
        self.start_page: Content | None = None
        self.missing_page: MissingPage | None = None
        self.body_count = 0
        """How many pages and files that name URLs are archived."""
        self.unread = 0
        """How many of those are broken or pass a limit."""
        self.first_unread: str | None = None

    @cached_property
    def is_empty(self) -> bool:
        """Whether nothing was fetched. A list whose URLs all answer with errors was checked."""
        fetched = "typeof(answer) = 'integer'" if self.is_list else "answer BETWEEN 200 AND 299"
        query = f"SELECT 1 FROM current_urls WHERE {fetched} AND outcome NOT LIKE 'Challenge%'"
        return self.db.execute(query).fetchone() is None

    def add_records(self) -> None:
        """Once, and first."""
        self.db.executemany(f"INSERT INTO urls VALUES (?{', ?' * 15})", self._url_rows())
        self.db.execute("CREATE INDEX urls_by_url ON urls (url)")
        self.db.commit()
        self._add_redirect_edges()
        if self.db.execute("SELECT 1 FROM sitemaps").fetchone():
            self._add_sitemap_links()

    def bodies(self, *kinds: Body) -> Iterator[StoredBody]:
        query = (
            "SELECT bodies.* FROM bodies CROSS JOIN urls USING (number)"
            f" WHERE kind IN ({', '.join(map(str, kinds))}) AND verdict != '{Verdict.BROKEN}'"
            " ORDER BY bodies.number"
        )
        return starmap(StoredBody, self.db.execute(query))

    def add_links(self, links: Iterable[Links]) -> None:
        links = list(links)
        self.db.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", (each.edges for each in links))
        self.add_links_to_check(link for each in links for link in each.to_check)

    def add_links_to_check(self, links: Iterable[LinkToCheck]) -> None:
        self.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?)", links)

    def close(self) -> None:
        self.db.close()

    def _url_rows(self) -> Iterator[tuple[object, ...]]:
        """The rows of `urls`. What belongs in other tables is added on the way."""
        for stored in self._reader.records():
            record = as_attempted(stored, self.round)
            verdict, outcome = verdict_of(record), _outcome(record)
            self.lost += _is_lost(stored, record, verdict)
            if verdict not in CHECKED:
                self.unchecked[outcome] += 1
                if self.unchecked[outcome] > UNCHECKED_LISTED:
                    continue
            self.size += 1
            end, loop = (
                self._add_redirect(record) if verdict is Verdict.REDIRECT else (record, None)
            )
            if loop:
                verdict, outcome = Verdict.BROKEN, loop
            if record.link.url.endswith(MISSING_PATH) and not record.link.chain:
                self.probe = end
            elif record.link.url == self._notes.get("start") and self._notes["spider"] == "site":
                self.start = self.start or end
            yield self._url_row(record, stored.label.partition(":")[0], verdict, outcome)

    def _url_row(
        self, record: Record, state: str, verdict: Verdict, outcome: str
    ) -> tuple[object, ...]:
        link, visit = record.link, record.visit
        url = link.url if link.host else printable(link.url)
        measures: tuple[int | str | None, ...] = (None,) * 5
        is_html = False
        if visit is not None:
            content = visit.content_hash if has_content(record) else None
            measures = (*_measures(visit), visit.run, content)
            is_html = visit.is_success and _head(visit.content_type).declares_html
            if verdict in (Verdict.WORKING, Verdict.REDIRECT) and not link.is_probe:
                self._add_body(record, visit)
        is_given = not (link.referrer or link.chain or link.is_sitemap or link.is_probe)
        is_start = is_given and not (link.depth and link.purpose is Purpose.PAGE)
        if self.is_folder:  # A file that has been deleted is no finding.
            is_start = url == self.build.base and verdict is Verdict.WORKING
        if (
            is_start or (is_given and verdict is Verdict.UNSURE)
        ) and verdict is not Verdict.WORKING:
            ways = [(printable(entry), "list entry") for entry in link.entries]
            self.add_links_to_check(
                LinkToCheck(None, place, self.size, url, "", text, Role.GIVEN)
                for place, text in ways or [(url, "start URL" * is_start)]
            )
        facts = (self.size, link.key, url, int(link.purpose), link.referrer, int(bool(link.chain)))
        return (*facts, int(is_start), state, int(is_html), str(verdict), outcome, *measures)

    def _add_body(self, record: Record, visit: Visit) -> None:
        if record.link.is_sitemap:
            if not visit.location:
                listed = None if visit.listed is None else json.dumps(visit.listed)
                self.db.execute("INSERT INTO sitemaps VALUES (?, ?)", (self.size, listed))
        elif (at := visit.capture) and (kind := _kind_of_body(record, visit)) is not None:
            original = encode_capture(at.original) if at.original else ""
            size = (at.original or at).length
            row = (self.size, at.file, at.offset, at.length, at.url, original, size, int(kind))
            self.db.execute("INSERT INTO bodies VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.body_count += kind in (Body.PAGE, Body.FILE)

    def _add_redirect(self, record: Record) -> tuple[Record, str | None]:
        """Return where it ends, and the error of a route without end."""
        route, stops = route_from(self._reader, record), []
        last, loop = record, route.loop
        for stop in route.stops[1:]:
            stops.append(last := as_attempted(stop, self.round))
            if not (last.visit and last.visit.location):  # The rest is an earlier round's.
                loop = None
                break
        verdict, outcome = (Verdict.BROKEN, loop) if loop else (verdict_of(last), _outcome(last))
        next_key = stops[0].link.key if stops else None
        described = json.dumps([(stop.link.url, _outcome(stop)) for stop in stops])
        self.db.execute(
            "INSERT INTO redirects VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
            (self.size, next_key, last.link.key, len(stops), verdict.value, outcome, described),
        )
        return last, loop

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
    head = _head(visit.content_type)
    return has_body and (head.declares_html or not head.media_type)


def _kind_of_body(record: Record, visit: Visit) -> Body | None:
    head = _head(visit.content_type)
    if visit.location:
        return Body.REDIRECT
    if head.declares_html or not reader_of_file(record.link.url, head.media_type):
        return (
            Body.PAGE if may_be_page(record) else Body.EMBEDDED_PAGE if head.declares_html else None
        )
    return Body.FILE


def _is_lost(stored: Record, record: Record, verdict: Verdict) -> bool:
    if not stored.link.is_page or verdict in (Verdict.WORKING, Verdict.REDIRECT):
        return False
    is_gone = record.visit is not None and record.visit.is_gone
    has_worked = stored.visit is not None and stored.visit.good_version is not None
    return verdict is Verdict.WAITING or (has_worked and not is_gone)


@lru_cache(maxsize=256)
def _head(content_type: str | None) -> Reply:
    return Reply("", 200, [("Content-Type", content_type or "")])


def _outcome(record: Record) -> str:
    visit = record.visit
    return printable(visit.error if visit and visit.error else outcome_text(record))


def _measures(visit: Visit) -> tuple[int | str, int | None, int]:
    """The answer, the milliseconds that it took if it came or timed out, and the Unix time."""
    kind = kind_of(visit.error) if visit.error else None
    was_timed = visit.status is not None or kind is FailureKind.TIMEOUT
    second = int(datetime.fromisoformat(visit.fetched_at).timestamp())
    return visit.status or str(kind or "Other"), visit.duration_ms if was_timed else None, second
