"""The keys that tell a request from its duplicates. They are stored, so they never change."""

import logging
import secrets
import sqlite3
from collections import OrderedDict
from collections.abc import Callable

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object

from crawlerproj.engine.draft import START, Draft
from crawlerproj.engine.job_run import JobRun
from crawlerproj.engine.scrapy_internals import fingerprint_function
from crawlerproj.engine.state import StoredState
from crawlerproj.frontier.keys import digest

logger = logging.getLogger(__name__)

_KEY_BYTES = 16
_RECENT_KEYS = 100_000


class RequestKeys:
    """A follow-up must be safe to add twice, since after a crash its parent may yield it again.

    So one that is not to be filtered is keyed by its fingerprint, and how often that has come from
    its parent, or from no parent, as from `start()` or `spider_idle`.
    """

    def __init__(self, crawler: Crawler, spider: Spider, state: StoredState, job: JobRun) -> None:
        self._job = job
        self._crawler, self._spider, self._state = crawler, spider, state
        self._fingerprint: Callable[[Request], bytes] = crawler.request_fingerprinter.fingerprint
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        """Most duplicates end here. The frontier has the last word on the others."""
        self._start_counts: sqlite3.Connection | None = None
        self._own_filter: BaseDupeFilter | None = None
        self._log = RFPDupeFilter(debug=crawler.settings.getbool("DUPEFILTER_DEBUG")).log
        self._adopt(load_object(crawler.settings["DUPEFILTER_CLASS"]))

    def key_of(self, request: Request, parent: Draft | None) -> bytes | None:
        """Return the request's key, or None if it is known to be a duplicate."""
        if self._own_filter and not request.dont_filter and self._own_filter.request_seen(request):
            return None
        if self._own_filter or request.dont_filter:
            return self._unfiltered_key(request, parent)
        key = self._fingerprint(request)
        key = key if len(key) == _KEY_BYTES else digest(f"request {key.hex()}")
        if key in self._recent:
            self._recent.move_to_end(key)
            return None
        self._recent[key] = None
        if len(self._recent) > _RECENT_KEYS:
            self._recent.popitem(last=False)
        return key

    def log_duplicate(self, request: Request) -> None:
        self._log(request, self._spider)

    def close(self, reason: str) -> None:
        if self._own_filter:
            self._own_filter.close(reason)
        if self._start_counts:
            self._start_counts.close()

    def _adopt(self, kind: type[BaseDupeFilter]) -> None:
        """Take over the project's `DUPEFILTER_CLASS`."""
        if kind is RFPDupeFilter:
            return
        dupefilter = build_from_crawler(kind, self._crawler)
        if (
            isinstance(dupefilter, RFPDupeFilter)
            and kind.request_seen is RFPDupeFilter.request_seen
        ):
            self._fingerprint = fingerprint_function(dupefilter)
            dupefilter.close("finished")
            return
        self._own_filter = dupefilter
        dupefilter.open()
        if kind.request_seen is not BaseDupeFilter.request_seen:
            logger.warning(
                "DUPEFILTER_CLASS keeps its own memory, which is not stored with the job, so after "
                "a crash it may drop or repeat requests. REQUEST_FINGERPRINTER_CLASS is safe."
            )

    def _unfiltered_key(self, request: Request, parent: Draft | None) -> bytes:
        if parent and parent.link:
            mark = b"" if self._job.versions.round.keys_by_position else self._fingerprint(request)
            parent.unfiltered[mark] = times = parent.unfiltered.get(mark, 0) + 1
            return digest(f"follow-up {parent.link.key.hex()}{mark.hex()} {times}")
        if parent is not START and self._state.has_state():
            # The spider may remember what it has asked for, and then this request is a new one.
            return secrets.token_bytes(_KEY_BYTES)
        fingerprint = self._fingerprint(request)
        return digest(f"start {fingerprint.hex()} {self._times_started(fingerprint)}")

    def _times_started(self, fingerprint: bytes) -> int:
        """Counted in a temporary database, since a spider may start with millions of requests."""
        if self._start_counts is None:
            self._start_counts = sqlite3.connect("")
            self._start_counts.execute(
                "CREATE TABLE counts (key BLOB PRIMARY KEY, n) WITHOUT ROWID"
            )
        counted = self._start_counts.execute(
            "INSERT INTO counts VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n",
            (fingerprint,),
        )
        return int(counted.fetchone()[0])
