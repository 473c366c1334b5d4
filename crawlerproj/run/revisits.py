"""What a new run queues again: stale pages, failures, and skips whose reason may be gone."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace

from crawlerproj.core.result import timestamp
from crawlerproj.core.sitemap import NEVER_CHANGES_SECONDS
from crawlerproj.core.urls import hostname
from crawlerproj.frontier.model import Record, State
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.run.discovery import Discovery
from crawlerproj.run.options import Options
from crawlerproj.run.plan import Plan

RULES_NOTE = "rules"
RECRAWL_NOTE = "recrawl_before"
"""Kept until a recrawl ends, so that resuming it does not start it over."""


def rules_of(plan: Plan, options: Options) -> str:
    """Everything that decides skips. While it stays the same, so do they."""
    patterns = [each and each.pattern for each in (plan.url_filter.allow, plan.url_filter.deny)]
    switches = [options.politeness.obeys_robots, options.allow_private]
    return json.dumps([*patterns, *astuple(options.limits), *switches])


class Revisits:
    def __init__(
        self, plan: Plan, options: Options, discovery: Discovery, notes: dict[str, str]
    ) -> None:
        self._plan = plan
        self._discovery = discovery
        self._retry_failed = options.retry_failed
        self._rules = rules_of(plan, options)
        self._rules_changed = notes.get(RULES_NOTE, self._rules) != self._rules
        self._stale_before = ""
        if options.recrawl_after is not None:
            cutoff = timestamp(max(0.0, time.time() - options.recrawl_after))
            self._stale_before = notes.get(RECRAWL_NOTE) or cutoff
        self._never_changing: set[bytes] = set()
        self.spared = 0
        """Stale pages that are not fetched, because a sitemap says that they never change."""

    @property
    def notes(self) -> dict[str, str]:
        """To store once `changes` are."""
        return {RULES_NOTE: self._rules, RECRAWL_NOTE: self._stale_before}

    def changes(self, reader: JobReader) -> Iterator[list[Record]]:
        """Records to rewrite. Those in one list belong together, and go in that order."""
        if self._stale_before:
            self._read_sitemap_hints(reader.records(State.DONE))
        states = [State.DONE] if self._stale_before or self._retry_failed else []
        if self._stale_before or self._rules_changed:
            states.append(State.SKIPPED)
        if self._rules_changed:
            states.append(State.REFUSED)
        for record in reader.records(*states) if states else ():
            if changed := self._change(reader, record):
                yield changed

    def _read_sitemap_hints(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.visit and record.visit.never_changing:
                self._never_changing.update(map(self._plan.key, record.visit.never_changing))

    def _change(self, reader: JobReader, record: Record) -> list[Record]:
        link, visit = record.link, record.visit
        if record.state is State.REFUSED:
            return self._reconsider(record)
        if visit is None:
            return [queued(record)]
        in_list = not self._plan.follows_links and not link.is_sitemap
        # In a list, a redirect's target is fetched again only by way of its entry.
        if not (in_list and link.chain) and self._is_stale(record):
            return [*(_retired_hops(reader, record) if in_list else ()), queued(record)]
        failed = visit.error is not None and bool(link.host) and (visit.item or link.is_sitemap)
        if self._retry_failed and failed and not (in_list and link.chain and self._stale_before):
            return [queued(record)]
        return []

    def _is_stale(self, record: Record) -> bool:
        visit = record.visit
        assert visit is not None
        if visit.fetched_at >= self._stale_before:
            return False
        recent = visit.fetched_at > timestamp(time.time() - NEVER_CHANGES_SECONDS)
        if recent and visit.error is None and record.link.key in self._never_changing:
            self.spared += 1
            return False
        return True

    def _reconsider(self, record: Record) -> list[Record]:
        link = record.link
        if link.is_sitemap or link.referrer is None:
            return []
        refusal = self._discovery.refusal(link.url, link.host, link.depth, hostname(link.referrer))
        if refusal is None:
            return [queued(record)]
        if refusal == record.skip_reason:
            return []
        return [Record(replace(link, refusal=refusal), State.REFUSED, None, refusal)]


def queued(record: Record) -> Record:
    """The record, waiting again. It keeps its row until there is a new one."""
    return Record(replace(record.link, refusal=None), State.WAITING, record.visit)


def _retired_hops(reader: JobReader, record: Record) -> Iterator[Record]:
    """An entry that is fetched again may lead elsewhere, so the page it led to gives up its row."""
    visit = record.visit
    while visit and visit.location and visit.next_key:
        hop = reader.record(hostname(visit.location), bytes.fromhex(visit.next_key))
        visit = hop.visit if hop else None
        if hop and visit and visit.item:
            yield Record(hop.link, State.DONE, replace(visit, item=None))
