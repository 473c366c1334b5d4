"""Saying in the summary why a crawl stopped short, and which option would take it further."""

from collections import Counter
from collections.abc import Iterator

from crawlerproj.core.url_families import family_of
from crawlerproj.core.urls import hostname, origin
from crawlerproj.frontier.model import State
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.scope.actions import ACTION
from crawlerproj.scope.domain_hosts import TOO_MANY_HOSTS
from crawlerproj.scope.filters import www_twin
from crawlerproj.scope.page import Page
from crawlerproj.scope.scopes import Scope
from crawlerproj.scope.traps import TRAP

_PATTERNS_NAMED = 5


class Hints:
    def __init__(self, scope: Scope, start_url: str | None) -> None:
        self._scope = scope
        self._start_url = start_url
        self._linked_twin: str | None = None

    def note_page(self, page: Page) -> None:
        if page.link.depth or not (self._start_url and page.content and page.document):
            return
        twin = www_twin(host := page.link.host)
        if not self._scope.covers_host(twin, host) and twin in map(hostname, page.follow):
            self._linked_twin = twin

    def remarks(self, reader: JobReader) -> Iterator[tuple[str, str]]:
        counts = reader.counts()
        if counts.get(f"skipped:{TRAP}"):
            yield from _trap_remarks(reader)
        if counts.get(f"skipped:{TOO_MANY_HOSTS}"):
            yield "Cut short by", "DOMAIN_HOST_LIMIT"
        if counts.get(f"skipped:{ACTION}"):
            yield "Logged in", "links that look like actions need -s FOLLOW_ACTION_LINKS=1"
        if counts.get("waiting"):
            return
        if twin := self._linked_twin:
            yield "Hint", f"the start page links to {twin}, another host: add --subdomains"


def _trap_remarks(reader: JobReader) -> Iterator[tuple[str, str]]:
    cut = (each.link.url for each in reader.records(State.SKIPPED) if each.skip_reason == TRAP)
    patterns = Counter(origin(url) + family_of(url) for url in cut)
    for pattern, count in patterns.most_common(_PATTERNS_NAMED):
        yield "Trap", f"{pattern} ({count} skipped, as its pages brought nothing new)"
    yield "To fetch all", "run again with -s TRAP_DETECTION=0"
