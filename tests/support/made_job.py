"""Jobs written straight into a frontier and an archive, with exactly the records a test needs."""

from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from crawlerproj.archive.writer import ArchiveWriter, Exchange
from crawlerproj.core.failures import http_error
from crawlerproj.core.output import to_json
from crawlerproj.core.reading import page_row
from crawlerproj.core.reply import Reply
from crawlerproj.core.result import timestamp
from crawlerproj.core.urls import hostname
from crawlerproj.frontier.jobs import new_frontier
from crawlerproj.frontier.keys import page_key
from crawlerproj.frontier.model import HostState, Link, Outcome, Purpose, Visit
from crawlerproj.page.content import Content
from tests.support import run_async

SITE = "http://site.test"
BEGAN = 1_800_000_000


def absolute(url):
    return SITE + url if url.startswith("/") else url


@dataclass
class Url:
    """A path on SITE, or a whole URL, and what became of it."""

    url: str
    body: str = ""
    status: int | None = 200
    error: str | None = None
    to: str | None = None
    """Where it redirects."""
    referrer: str | None = "/"
    chain: tuple[str, ...] = ()
    refusal: str | None = None
    waiting: bool = False
    depth: int = 1
    ms: int = 10
    second: float = 0
    content_type: str = "text/html"
    headers: tuple[tuple[str, str], ...] = ()
    purpose: Purpose = Purpose.PAGE
    run: int = 1
    listed: tuple[str, ...] | None = None
    """For a sitemap, its pages."""
    rows: str | None = None
    """In place of a built-in spider's row."""

    @property
    def link(self):
        url, chain = absolute(self.url), tuple(map(absolute, self.chain))
        referrer = None if self.url == "/" else self.referrer and absolute(self.referrer)
        key, depth = page_key(url), self.depth if referrer else 0
        link = Link(key, url, hostname(url), depth, referrer, chain, refusal=self.refusal)
        link.purpose = self.purpose
        return link

    def visit(self, archive):
        url, body, status = absolute(self.url), self.body.encode(), 301 if self.to else self.status
        error = self.error or (http_error(status).text if status >= 400 else None)
        reply = Reply(url, status, [("Content-Type", self.content_type), *self.headers], body)
        document = Content(reply).document if reply.declares_html and not error else None
        when, content_hash = timestamp(BEGAN + self.second), sha256(body).hexdigest()
        row = replace(page_row(url, status, document, self.ms), error=error, fetched_at=when)
        visit = Visit(
            self.run, when, status, error, self.ms, to_json(asdict(row)), self.content_type
        )
        visit.content_hash, visit.rows = content_hash, self.rows or visit.rows
        visit.listed = self.listed and list(map(absolute, self.listed))
        if self.to:
            visit.location = absolute(self.to)
            visit.next_key = page_key(visit.location).hex()
        if archive and status and self.purpose not in (Purpose.SITEMAP, Purpose.OUTSIDE):
            [visit.capture] = archive.write([Exchange(reply, {}, when, content_hash)], {})
        return visit


@dataclass
class MadeJob:
    urls: list[Url]
    hosts: list[HostState] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)

    def write(self, job, archive: Path | None = None) -> str:
        run_async(self._write(str(job), archive))
        return str(job)

    async def _write(self, job, folder):
        frontier = new_frontier(job, 30)
        notes = {"spider": "site", "start": f"{SITE}/", **self.notes}
        await frontier.open(notes | ({"content_store": str(folder)} if folder else {}))
        archive = folder and ArchiveWriter(folder)
        by_key = {url.link.key: url for url in self.urls}
        await frontier.add([url.link for url in self.urls])
        grants = (await frontier.poll()).grants
        leased = await frontier.lease({grant.state.host: len(by_key) for grant in grants})
        outcomes = [
            Outcome(lease, by_key[lease.link.key].visit(archive))
            for leases in leased.values()
            for lease in leases
            if not by_key[lease.link.key].waiting
        ]
        assert all(await frontier.finish(outcomes, self.hosts))
        await frontier.set_values(self.values)
        await frontier.close()
        if archive:
            archive.close()
