"""What is new, and what was mended, since the job's previous audit.

An audit stores its findings with the job, under the number of the run that it judged. The audit
before it is kept too, so that a later `report` shows the same comparison.
"""

import base64
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

from crawlerproj.audit.findings import Finding, Findings, Severity, Source
from crawlerproj.audit.graph import LinkGraph
from crawlerproj.audit.link_checks import is_harmless
from crawlerproj.audit.links import Targets, unpack
from crawlerproj.audit.verdicts import Verdict
from crawlerproj.core.canonical import canonical
from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.result import timestamp
from crawlerproj.frontier.protocol import JobReader

VALUE_NAME = "audits"
FORMAT_VERSION = 2
"""Version 1 did not store a finding's pages."""
_GZIP = 31
_OF_TARGETS = ("page", "asset", "outside", "sitemap")
_OF_SEVERAL_PAGES = ("repeated-", "duplicate", "orphan", "noindex")
_END_OF_TARGET = f"""
    SELECT last.verdict = '{Verdict.WORKING}', last.is_html, anchors
    FROM urls LEFT JOIN redirects USING (number)
    JOIN urls AS last ON last.key = coalesce(last_key, urls.key)
    LEFT JOIN pages ON pages.number = last.number WHERE urls.number = ?
"""
_LINKS_OF_PAGE = f"""
    SELECT clicked, needed FROM urls LEFT JOIN edges ON source = number WHERE url = ? AND (
        verdict = '{Verdict.WORKING}' AND source IS NOT NULL
        OR verdict = '{Verdict.REDIRECT}' OR answer IN (404, 410))
"""
_CURRENT = """
    SELECT kind, severity, url, detail,
           (SELECT json_group_array(DISTINCT place) FROM found_on WHERE finding = id)
    FROM findings WHERE kind != 'job'
"""


class History:
    def __init__(self, reader: JobReader, findings: Findings, graph: LinkGraph) -> None:
        self._findings = findings
        self._graph = graph
        self._db = graph.db
        self._audits = _decode(reader.values([VALUE_NAME]).get(VALUE_NAME))
        self._run = 0
        self._previous: dict[str, Any] | None = None
        self.new_count = 0
        self.mended_count = 0
        self.unreached_count = 0

    @property
    def previous_time(self) -> str | None:
        """When the previous audit was made, if there was one."""
        return self._previous["time"] if self._previous else None

    def compare(self) -> None:
        """Mark the new findings, and judge those that are no longer among them."""
        db = self._db
        [last_run] = db.execute("SELECT max(run) FROM urls").fetchone()
        self._run = max(last_run or 0, self._graph.round.first_run)
        earlier = [audit for audit in self._audits if audit["run"] < self._run]
        db.execute("CREATE TEMP TABLE earlier (kind, severity, url, detail, pages, is_mended)")
        if not earlier:
            return
        self._previous = earlier[-1]
        rows = _unpack(self._previous["findings"])
        db.executemany("INSERT INTO earlier VALUES (?, ?, ?, ?, ?, NULL)", rows)
        self._targets = Targets(db, is_list=self._graph.is_list)
        db.create_function("is_mended", 3, self._is_mended)
        db.create_function("spelled", 1, _spelled)
        db.executescript("""
            UPDATE findings SET is_new = 1 WHERE NOT is_ignored AND kind != 'job'
            AND spelled(url) || kind || (severity = 'error') NOT IN (
                SELECT spelled(url) || kind || (severity = 'error') FROM earlier
                UNION SELECT spelled(url) || kind || 0 FROM earlier);
            DELETE FROM earlier WHERE kind = 'job'
            OR spelled(url) || kind IN (SELECT spelled(url) || kind FROM findings);
            -- On a site that could not be checked, a login or a notice answers in a page's place.
            UPDATE earlier SET is_mended = is_mended(kind, url, pages)
            AND NOT EXISTS (SELECT 1 FROM findings WHERE kind = 'job' AND severity = 'error');
        """)
        [self.new_count] = db.execute("SELECT count() FROM findings WHERE is_new").fetchone()
        self.mended_count = sum(1 for _ in self.gone(mended=True))
        self.unreached_count = sum(1 for _ in self.gone(mended=False))

    def gone(self, *, mended: bool) -> Iterator[Finding]:
        """Yield the previous findings that were mended, or else those that were not reached."""
        query = "SELECT * FROM earlier WHERE is_mended = ? ORDER BY severity, url"
        for kind, severity, url, detail, pages, _ in self._db.execute(query, (mended,)):
            if not self._findings.leaves_out(kind, url):
                sources = [Source(page, "") for page in json.loads(pages or "[]")]
                yield Finding(kind, Severity(severity), url, detail, sources)

    def to_store(self) -> dict[str, str]:
        """Return the job's value with this audit in it. Ignored findings exist, so they are too.

        So are those that were not reached, while pages that the site had are out of sight.
        """
        unreached = (
            "SELECT kind, severity, url, detail, pages FROM earlier WHERE ? AND NOT is_mended"
        )
        rows = chain(self._db.execute(_CURRENT), self._db.execute(unreached, (self._graph.lost,)))
        packer = zlib.compressobj(wbits=_GZIP)
        packed = b"".join(packer.compress(f"{json.dumps(row)}\n".encode()) for row in rows)
        findings = base64.b64encode(packed + packer.flush()).decode()
        latest = {"run": self._run, "time": timestamp(), "findings": findings}
        audits = [self._previous, latest] if self._previous else [latest]
        return {VALUE_NAME: json.dumps({"version": FORMAT_VERSION, "audits": audits})}

    def _is_mended(self, kind: str, url: str, pages: str | None) -> bool:
        """Say whether its target works, or its pages were read again and no longer have it."""
        address, _, fragment = url.partition("#")
        target = self._targets[address][0]
        end = self._db.execute(_END_OF_TARGET, (target,)).fetchone()
        works, is_html, anchors = end or (False, False, None)
        if works and kind in _OF_TARGETS and not (kind == "asset" and is_html):
            return True
        if fragment and anchors and is_harmless(fragment, set(json.loads(anchors))):
            return True
        if pages is None or kind.startswith(_OF_SEVERAL_PAGES):
            return not self._graph.lost
        for page in json.loads(pages) or [address]:
            lists = self._db.execute(_LINKS_OF_PAGE, (page,)).fetchall()
            has_link = any(target in unpack(each) for pair in lists for each in pair if each)
            if not lists or (has_link and not works):
                return False
        return True


def _spelled(url: str) -> str:
    address, mark, fragment = url.partition("#")
    return f"{canonical(address)}{mark}{fragment} "


def _decode(value: str | None) -> list[dict[str, Any]]:
    if value is None:
        return []
    stored = json.loads(value)
    if stored["version"] > FORMAT_VERSION:
        raise CrawlerError(
            f"the job's audits have format {stored['version']}, and this crawlerproj reads up to "
            f"{FORMAT_VERSION}: upgrade crawlerproj"
        )
    audits: list[dict[str, Any]] = stored["audits"]
    return audits


def _unpack(findings: str) -> Iterator[list[str | None]]:
    with gzip.open(io.BytesIO(base64.b64decode(findings))) as lines:
        yield from ([*json.loads(line), None][:5] for line in lines)
