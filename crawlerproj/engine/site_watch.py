"""Telling a site that is having a bad day from pages that have changed or gone."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from crawlerproj.core.failures import FailureKind, FetchError, failure
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import hostname
from crawlerproj.engine.answers import Answer, Comparer, asks_for_login, failed
from crawlerproj.engine.downloads import Downloads
from crawlerproj.engine.draft import Draft, Result
from crawlerproj.frontier.model import Link, Outcome, Purpose, Record, Visit
from crawlerproj.http.redirects import MAX_HOPS, redirect_target
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import Stopper
from crawlerproj.options import Options
from crawlerproj.politeness.dispatcher import Dispatcher
from crawlerproj.politeness.host import Host, Ticket, WithdrawnError
from crawlerproj.scope.session import LOGIN_EXPIRED

_FAILURES_IN_DISGUISE = (FailureKind.CHALLENGE, FailureKind.BAD_REDIRECT)
"""A spider of the user's would take these for pages, or follow them."""
_REFUSALS = (403, 429)
_ALIKE_BEFORE_A_CHECK = 8
_ANSWERS_REMEMBERED = 64
_QUIET_SECONDS = 2.0
"""A host that is due and gets no request for this long gives no further evidence, as at a limit."""


class _Seen(NamedTuple):
    link: Link
    request: Request | None
    answer: Answer
    asked_at: float
    answered_at: float
    is_known_start: bool
    """Whether the crawl starts here, and it has worked before."""

    @property
    def shows_site_at_work(self) -> bool:
        """A web server often goes on serving files while the application behind it is down."""
        return self.answer.is_page and self.link.is_page


@dataclass(slots=True)
class _Doubts:
    """One host's latest answers, since the first that gave cause for doubt."""

    seen: deque[_Seen] = field(default_factory=lambda: deque(maxlen=_ANSWERS_REMEMBERED))
    held: int = 0
    cleared_at: float = 0.0
    cleared_by: Answer = field(default_factory=Answer)
    """When a check last began that found the site at work, and the page that it got."""
    failure: Answer | None = None
    """What the whole host answers, once a check has shown that it does."""
    news: asyncio.Event = field(default_factory=asyncio.Event)
    is_checking: bool = False

    def add(self, seen: _Seen) -> None:
        self.seen.append(seen)
        self.announce()

    def announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()

    def alike(self, answer: Answer) -> list[_Seen]:
        """Return the answers like this one that nothing has cleared."""
        like = (each for each in self.seen if each.answer.is_like(answer))
        return [each for each in like if not self.has_cleared(each)]

    def has_cleared(self, doubted: _Seen) -> bool:
        """Say whether a page that was asked for after this answer has shown the site at work."""
        since = doubted.answered_at
        if self.cleared_at > since and not self.cleared_by.is_like(doubted.answer):
            return True
        return any(
            each.asked_at > since
            and each.shows_site_at_work
            and not each.answer.is_like(doubted.answer)
            for each in reversed(self.seen)
        )


@dataclass(kw_only=True)
class SiteWatch:
    """Invariant: an answer that differs from its URL's good version waits before its callback,
    until a later request shows the site at work or no more evidence can come.

    When several are alike, or the last has come, a page that worked is asked for as a check. If
    that gives the same, the site has failed. So neither the job nor a pipeline ever sees the first
    pages of a bad day.
    """

    spec: JobSpec
    options: Options
    comparer: Comparer
    find: Callable[[str, bytes], Record | None]
    downloads: Downloads
    dispatcher: Dispatcher
    stopper: Stopper
    _doubts: WeakKeyDictionary[Host, _Doubts] = field(default_factory=WeakKeyDictionary)
    _changed: WeakKeyDictionary[Draft, _Seen] = field(default_factory=WeakKeyDictionary)

    async def vet(self, ticket: Ticket, draft: Draft, result: Result) -> Result:
        """Return the result, or a failure in its place, and note the page's identity in the draft.

        Raises `WithdrawnError` if the job needs the host, and the whole of it has failed.
        """
        link, previous, host = ticket.lease.link, ticket.lease.previous, ticket.host
        good = previous.good_version if previous else None
        # Without an archive, the next round has only this to compare the page with.
        needs_identity = self.spec.is_built_in and not self.options.archiving
        may_be_ban = self._may_be_ban(host, result)
        is_watched = good or may_be_ban or host in self._doubts
        if link.purpose is Purpose.OUTSIDE or not (is_watched or needs_identity):
            return result
        answer = await self.comparer.compare(link.url, result, draft.exchange, good)
        draft.identity = answer.identity
        if self.spec.is_list or self.options.offline:
            return result
        if answer.is_gone and not (good and self.spec.requires(host.name)):
            answer = Answer()  # In a broad crawl, hosts do close for good.
        if (answer.marks and is_watched) or host in self._doubts:
            doubts = self._doubts.setdefault(host, _Doubts())
            is_known_start = not link.depth and (good is not None or self.spec.is_built_in)
            times = draft.began_at, time.monotonic()
            doubts.add(seen := _Seen(link, draft.request, answer, *times, is_known_start))
            is_doubtful = answer.marks and (good or may_be_ban or len(doubts.alike(answer)) > 1)
            if is_doubtful and await self._is_the_hosts_failure(host, doubts, seen):
                return Failure(self._give_up_on(host, answer, draft))  # type: ignore[no-untyped-call]
            if good and answer.marks and answer.is_page and not self.spec.is_built_in:
                self._changed[draft] = seen
            if may_be_ban and not (good or doubts.held):
                self._doubts.pop(host, None)
        if good and answer.error and answer.error.kind in _FAILURES_IN_DISGUISE:
            return Failure(answer.error)  # type: ignore[no-untyped-call]
        return result

    async def vet_outputs(self, ticket: Ticket, draft: Draft) -> None:
        """Check the site if a changed page of a user's spider has led nowhere.

        What lay behind it would count as gone, and a round of one page gives no other evidence.
        """
        seen, doubts = self._changed.pop(draft, None), self._doubts.get(ticket.host)
        if seen is None or doubts is None or draft.made_requests or doubts.has_cleared(seen):
            return
        is_barren = not (draft.items and seen.link.depth)
        if is_barren and await self._is_echoed(ticket.host, doubts, seen):
            self._give_up_on(ticket.host, seen.answer, draft)

    def note_outcome(self, host: Host, request: Request, outcome: Outcome) -> None:
        """Remember a page that works, by which to check the host later, even in another run."""
        link, attempt = outcome.lease.link, outcome.record.attempt
        if attempt and attempt.is_success and link.is_page and request.method == "GET":
            host.state.good_page = link.url

    def _may_be_ban(self, host: Host, result: Result) -> bool:
        """A user's spider makes no row of a failure, so even its first round is watched."""
        if self.spec.is_built_in or not (host.state.good_page and isinstance(result, Response)):
            return False
        return result.status in _REFUSALS or result.status >= 500

    async def _is_the_hosts_failure(self, host: Host, doubts: _Doubts, seen: _Seen) -> bool:
        doubts.held += 1
        try:
            pause = 0.005
            while not (doubts.failure and doubts.failure.is_like(seen.answer)):
                if host.gone or self.stopper.reason:
                    raise WithdrawnError
                if doubts.has_cleared(seen):
                    return False
                alike = doubts.alike(seen.answer) or [seen]
                has_enough = len(alike) >= _ALIKE_BEFORE_A_CHECK or _is_quiet(host, doubts)
                if has_enough and not doubts.is_checking:
                    return await self._check(host, doubts, alike)
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause := min(2 * pause, 0.5)):
                        await doubts.news.wait()
            return True
        finally:
            doubts.held -= 1
            doubts.announce()

    async def _check(self, host: Host, doubts: _Doubts, alike: list[_Seen]) -> bool:
        """Say whether the pages that are known to work give the same answer as these."""
        answer, began_at = alike[-1].answer, time.monotonic()
        # One page alone is its own affair, unless it is where the crawl starts, and fails.
        is_bad_start = not answer.is_page and all(each.is_known_start for each in alike)
        # A spider of the user's may start at many hosts, with one page on each.
        is_bad_start &= self.spec.is_built_in or not answer.is_gone
        answers = [each.answer for each in alike]
        has_failed = is_bad_start or _used_to_differ(answers)
        if not (has_failed or (len(alike) < _ALIKE_BEFORE_A_CHECK and self._is_costly(answer))):
            return False
        doubts.is_checking = True
        try:
            for url in self._controls(host, alike):
                good = None if has_failed else self._good_version(host, url)
                control = await self._ask(url, alike[-1], good)
                if control.is_like(answer):
                    has_failed |= _used_to_differ([*answers, control])
                elif control.is_page:  # A start URL may well go on redirecting, which says nothing.
                    doubts.cleared_at, doubts.cleared_by = began_at, control
                    return False
        finally:
            doubts.is_checking = False
        if has_failed:
            doubts.failure = answer
        return has_failed

    def _is_costly(self, answer: Answer) -> bool:
        """Say whether a host's last answer is worth a check of its own, lest it cost data."""
        if self.spec.is_built_in:
            return answer.is_gone or answer.error is None
        # A ban leaves a spider that goes from page to page with this one answer.
        return answer.is_gone or (answer.error is not None and answer.error.status in _REFUSALS)

    async def _is_echoed(self, host: Host, doubts: _Doubts, seen: _Seen) -> bool:
        """Say whether a page that is known to work gives the same as this one answer."""
        began_at = time.monotonic()
        for url in self._controls(host, [seen]):
            if (await self._ask(url, seen)).is_like(seen.answer):
                doubts.failure = seen.answer
                return True
        doubts.cleared_at, doubts.cleared_by = began_at, Answer()
        return False

    def _controls(self, host: Host, alike: list[_Seen]) -> list[str]:
        known = dict.fromkeys((self.spec.start_url, host.state.good_page))
        doubted = {each.link.url for each in alike}
        return [url for url in known if url and hostname(url) == host.name and url not in doubted]

    def _good_version(self, host: Host, url: str) -> Visit | None:
        record = self.find(host.name, self.spec.scope.key(url))
        return record.visit.good_version if record and record.visit else None

    async def _ask(self, url: str, doubted: _Seen, good: Visit | None = None) -> Answer:
        """Fetch a page as a check, and compare it with the `good` version."""
        try:
            reply = await self._download(url, doubted)
        except FetchError as error:
            return failed(error, url)
        return await self.comparer.compare_reply(reply, reply.body_hash(), good)

    async def _download(self, url: str, doubted: _Seen) -> Reply:
        """Where pages are gone, follow redirects: the site may have moved within its host."""
        # A user's spider may need its own headers and session.
        like = None if self.spec.is_built_in else doubted.request
        for _ in range(MAX_HOPS):
            reply = await self.downloads.download_once(url, guarded=False, as_page=True, like=like)
            url = redirect_target(reply) or ""
            if not (doubted.answer.is_gone and hostname(url) == doubted.link.host):
                break
        return reply

    def _give_up_on(self, host: Host, answer: Answer, draft: Draft) -> FetchError:
        """Leave a host that the job needs for the next run. Another's URLs fail one by one."""
        if not self.spec.requires(host.name):
            return answer.error or failure(FailureKind.SITE_DOWN, answer.description)
        cause = "the whole site fails"
        if self.spec.scope.is_logged_in and draft.exchange and asks_for_login(draft.exchange.reply):
            cause = LOGIN_EXPIRED
        self.dispatcher.set_aside(host, f"{cause}: {answer.description}")
        raise WithdrawnError


def _is_quiet(host: Host, doubts: _Doubts) -> bool:
    """Say whether no further answer is on its way."""
    if host.unfinished > doubts.held:
        return False
    return not host.has_waiting or time.monotonic() > host.due + _QUIET_SECONDS


def _used_to_differ(answers: list[Answer]) -> bool:
    """Say whether, by some measure, two pages that were different are now the same."""
    before: dict[tuple[str, str], set[str]] = {}
    for answer in answers:
        for measure, mark in answer.marks.items():
            if (earlier := answer.marks_before.get(measure)) is not None:
                before.setdefault((measure, mark), set()).add(earlier)
    return any(len(marks) > 1 for marks in before.values())
