"""The findings about the job itself: what of the site it has not seen, and why."""

import json
from collections import Counter
from collections.abc import Iterator
from ipaddress import ip_address
from itertools import takewhile

from crawlerproj.audit.findings import Finding, Severity
from crawlerproj.audit.graph import LinkGraph
from crawlerproj.audit.stand_ins import LOGIN, MAINTENANCE
from crawlerproj.audit.verdicts import NOT_IN_ROUND, Verdict
from crawlerproj.audit.wording import counted
from crawlerproj.core.output import printable
from crawlerproj.core.urls import hostname, request_target
from crawlerproj.frontier.jobs import counts_of, set_aside_in
from crawlerproj.frontier.model import Purpose
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import RoundState
from crawlerproj.scope.actions import is_login
from crawlerproj.scope.build import NO_BASE
from crawlerproj.scope.domain_hosts import TOO_MANY_HOSTS
from crawlerproj.scope.filters import www_twin
from crawlerproj.scope.limits import REPEATING, TOO_DEEP, TOO_LONG
from crawlerproj.scope.session import LOGIN_EXPIRED, TO_THE_LOGIN
from crawlerproj.scope.traps import TRAP

_LIMITS = (TRAP, TOO_DEEP, TOO_LONG, REPEATING, TOO_MANY_HOSTS)
_SIGNS_NEEDED = 3
"""One page may be closed to this account, or be about maintenance."""
_MANY_TURNED_AWAY = 10
_PAGE_ENDS = f"""
    SELECT urls.url, coalesce(last.url, urls.url), coalesce(last.outcome, urls.outcome)
    FROM current_urls AS urls LEFT JOIN redirects USING (number)
    LEFT JOIN urls AS last ON last.key = last_key WHERE urls.purpose = {Purpose.PAGE}
    AND (urls.verdict = '{Verdict.REDIRECT}' OR urls.answer = 401)
"""


class Coverage:
    def __init__(self, reader: JobReader, graph: LinkGraph, start: str) -> None:
        self._reader = reader
        self._graph = graph
        self._db = graph.db
        self._start = printable(start)
        self._counts = counts_of(reader)
        self._waiting = self._counts.get("waiting", 0)
        if not self._waiting and graph.round.state is not RoundState.COMPLETE:
            # It may have been stopped before it had queued them again.
            self._waiting = graph.unchecked[f"Skipped: {NOT_IN_ROUND}"]
        self._is_logged_in = '"logged in"' in reader.notes().get("rules", "")

    def findings(self) -> Iterator[Finding]:
        """Yield the first reason why the site could not be checked, and then the lesser gaps."""
        if failure := next(self._failures(), None):
            yield self._finding(Severity.ERROR, failure[0], failure[1] + self._waiting)
        elif self._waiting:
            cause = f"it stopped at {self._graph.round.limit}"
            yield self._finding(Severity.WARNING, cause, self._waiting)
        elif self._is_logged_in and (closed := self._closed_pages()):
            yield self._finding(Severity.WARNING, "some pages ask for a login", closed)
        for reason in _LIMITS:
            if count := self._counts.get(f"skipped:{reason}"):
                yield self._finding(Severity.WARNING, f"links were skipped ({reason})", count)
        if base := self._address_in_production():
            count = self._count("url LIKE ? || '%'", base)
            cause = f"the site names another address as its own, so try --base {base}"
            yield self._finding(Severity.WARNING, cause, count)

    def _finding(self, severity: Severity, cause: str, unchecked: int) -> Finding:
        detail = f"{cause}; {counted(unchecked, 'URL')} left unchecked"
        return Finding("job", severity, self._start, printable(detail))

    def _failures(self) -> Iterator[tuple[str, int]]:
        """Yield each cause, with the number of URLs that it hides besides the waiting ones."""
        graph = self._graph
        unseen = self._count(
            "purpose = ? AND state IN ('failed', 'skipped') AND verdict IN (?, ?)"
            " AND coalesce(answer, 0) NOT IN (404, 410)",
            *(Purpose.PAGE, Verdict.BROKEN, Verdict.UNSURE),
        )
        if self._is_logged_in and self._start_asks_for_login():
            yield LOGIN_EXPIRED, max(1, self._closed_pages())
        if graph.round.failure:
            yield graph.round.failure, unseen
        if graph.is_empty:
            yield "nothing was fetched", unseen
        if graph.start:
            yield from self._failures_at_the_start(unseen)
        if self._waiting and not graph.round.limit:
            run = int(self._reader.notes().get("run", 0))
            for host, why in set_aside_in(self._reader, run).items():
                yield f"{host} was set aside: {why}", 0
            yield f"the job {'is still running' if self._reader.workers() else 'was stopped'}", 0
        if not graph.start:  # The rest speaks of one site.
            return
        if self._is_logged_in and (closed := self._closed_pages()) >= _SIGNS_NEEDED:
            yield LOGIN_EXPIRED, closed
        if (notices := self._notices(MAINTENANCE)) >= _SIGNS_NEEDED:
            yield f"the site gives {MAINTENANCE}", notices
        pages = f"purpose = {Purpose.PAGE} AND answer IS NOT NULL"
        refused = self._count(f"{pages} AND state = 'failed' AND verdict = ?", Verdict.UNSURE)
        if refused >= _MANY_TURNED_AWAY and 2 * refused > self._count(pages):
            yield "the site turned the crawler away from most of its pages", refused

    def _failures_at_the_start(self, unseen: int) -> Iterator[tuple[str, int]]:
        end, missing = self._graph.start, self._graph.missing_page
        assert end is not None
        if end.visit and end.visit.error:
            yield f"the start URL failed: {end.visit.error}", unseen
        if is_login(end.link.url) and not is_login(self._start):
            yield f"the start URL leads to {LOGIN}", self._closed_pages()
        if missing and (notice := missing.notice):
            yield f"every URL gives {notice}", self._count("purpose = ?", Purpose.PAGE)

    def _start_asks_for_login(self) -> bool:
        end, missing = self._graph.start, self._graph.missing_page
        if end is None or is_login(self._start):
            return False
        visit = end.visit
        is_refused = visit and (visit.status == 401 or TO_THE_LOGIN in (visit.error or ""))
        return bool(is_refused or is_login(end.link.url) or (missing and missing.notice == LOGIN))

    def _closed_pages(self) -> int:
        """Count the pages that ask for a login."""
        return self._notices(LOGIN) + sum(
            not is_login(url) and (is_login(end) or outcome.startswith("HTTP 401"))
            for url, end, outcome in self._db.execute(_PAGE_ENDS)
        )

    def _notices(self, kind: str) -> int:
        """Count the URLs that give one and the same notice, if there are several."""
        query = (
            "SELECT url, notice_words FROM pages JOIN current_urls USING (number) WHERE notice = ?"
        )
        texts = Counter(
            words for url, words in self._db.execute(query, (kind,)) if not is_login(url)
        )
        return sum(count for count in texts.values() if count >= _SIGNS_NEEDED)

    def _address_in_production(self) -> str | None:
        """Return where the canonical link, the sitemap or all the links say that the site is."""
        page, build = self._graph.start_page, self._graph.build
        if page is None or page.outline is None or (build and build.base != NO_BASE):
            return None
        host = hostname(page.reply.url)
        sitemaps = self._db.execute("SELECT listed FROM sitemaps WHERE listed IS NOT NULL LIMIT 1")
        namings = [
            [page.outline.canonical or page.reply.url],
            *(json.loads(x) for (x,) in sitemaps),
        ]
        links = {each.url for each in page.references if each.url and each.href[:1] not in "#"}
        if len(links) > 1 and (build or _is_loopback(host)):
            namings.append(list(links))
        for urls in filter(None, namings):
            parts = zip(*(url.split("/")[:-1] for url in urls), strict=False)
            base = "".join(f"{same[0]}/" for same in takewhile(lambda x: len(set(x)) == 1, parts))
            if hostname(base) not in ("", host, www_twin(host)):
                folder = request_target(page.reply.url).rpartition("/")[0]
                return (
                    base.removesuffix(f"{folder}/") + "/" if base.endswith(f"{folder}/") else base
                )
        return None

    def _count(self, condition: str, *values: object) -> int:
        query = f"SELECT count() FROM current_urls WHERE {condition}"
        return int(self._db.execute(query, values).fetchone()[0])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
