"""One run of one job: opening it, keeping it going, and closing it."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass
from functools import cached_property

from scrapy.crawler import Crawler
from scrapy.signals import spider_opened

from crawlerproj import signals
from crawlerproj.archive.bodies import Bodies
from crawlerproj.archive.writer import ArchiveWriter, S3Options
from crawlerproj.core.capture import Capture
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.helpers.pool import HelperPool
from crawlerproj.core.reply import Reply
from crawlerproj.core.tasks import BackgroundTasks
from crawlerproj.engine.orders import OrderFollower
from crawlerproj.engine.scrapy_internals import engine_of
from crawlerproj.engine.state import StoredState
from crawlerproj.engine.stored_requests import fits_spider
from crawlerproj.frontier.jobs import (
    control_job,
    counts_of,
    is_shared,
    set_aside_in,
    stored_records,
)
from crawlerproj.frontier.model import JoinedRun, Link, Outcome, Record, State, Visit
from crawlerproj.frontier.named_values import NamedValues
from crawlerproj.frontier.protocol import Frontier
from crawlerproj.frontier.rounds import Round, round_of
from crawlerproj.job import fresh_rounds
from crawlerproj.job.archiving import Archiving
from crawlerproj.job.committer import Committer
from crawlerproj.job.conclusion import failure_of_run, round_after_run
from crawlerproj.job.delivery import Delivery
from crawlerproj.job.location import STORE_NOTE, choose_store, store_location
from crawlerproj.job.redirect_steps import RedirectSteps
from crawlerproj.job.report import RunReport, Tally
from crawlerproj.job.revisits import EXTRAS_NOTE, RULES_NOTE, Revisits
from crawlerproj.job.round_arguments import check_arguments
from crawlerproj.job.spec import JobSpec
from crawlerproj.job.stopper import (
    FAILED,
    FINISHED,
    OUTAGE,
    PAGE_LIMIT,
    SHUTDOWN,
    OutageError,
    Stopper,
)
from crawlerproj.job.supply import Supplier
from crawlerproj.job.versions import Versions
from crawlerproj.options import Options
from crawlerproj.politeness.roster import Roster

_LAST_COMMIT_SECONDS = 5.0
_POLL_SECONDS = 0.1
_RECORDS_BETWEEN_BREAKS = 2000
_FAILURES_OF_SCRAPYS = {
    "memusage_exceeded": "the process grew past MEMUSAGE_LIMIT_MB",
    "start_error": "start() raised an error",
}


@dataclass(kw_only=True, eq=False)
class JobRun:
    crawler: Crawler
    location: str
    arguments: dict[str, object] | None
    """Those of a user's spider."""
    spec: JobSpec
    options: Options
    frontier: Frontier
    values: NamedValues
    roster: Roster
    supplier: Supplier
    committer: Committer
    delivery: Delivery
    orders: OrderFollower
    state: StoredState
    helpers: HelperPool
    tally: Tally
    stopper: Stopper

    @property
    def is_done(self) -> bool:
        return self.supplier.job_is_done and self.orders.is_caught_up

    @cached_property
    def versions(self) -> Versions:
        """Read when it is first needed: another worker may be just beginning the round."""
        return Versions(round_of(self._reader), self.spec.is_list, self.spec.is_built_in)

    def read_archived(self, capture: Capture) -> Reply:
        """Return an archived response. It blocks, and any thread may call it."""
        return self._bodies.reply(capture)

    @property
    def has_work(self) -> bool:
        return not self._revisits.was_complete or any(self._reader.hosts())

    def record(self, host: str, key: bytes) -> Record | None:
        return self._reader.record(host, key)

    def last_visit(self, link: Link) -> Visit | None:
        """Return what the job has of a link that does not come by a lease."""
        record = self.record(link.host, link.key) if self.roster.run > 1 else None
        return record.visit if record else None

    def finished_in_round(self) -> Iterator[Record]:
        """Yield what the round has fetched and will not fetch again, but for live workers'."""
        reader, current = self._reader, round_of(self._reader)
        for record in self.delivery.without_colleagues(stored_records(reader)):
            if current.holds(record.visit) and record.state in (State.DONE, State.SKIPPED):
                yield record

    async def open(self) -> None:
        """Open the frontier, the archive and the outputs, and start supplying and committing."""
        self._started_at = time.monotonic()
        async with AsyncExitStack() as resources:
            resources.callback(self.helpers.close)
            files = self.delivery.local_files()
            run = await self._open_frontier(resources)
            archive = await self._open_archive(resources)
            s3 = S3Options.from_settings(self.crawler.settings.get)
            self._bodies = resources.enter_context(closing(Bodies(self._reader, self.location, s3)))
            if self.options.offline:
                self._bodies.require_archive()
                if "render" in self.spec.extras - set(self._notes.get(EXTRAS_NOTE, "").split()):
                    raise UsageError("--offline cannot render a job that ran without --render")
            self.delivery.check_writable()
            for path in files:
                if path.is_file() or not path.exists():
                    await self.frontier.claim_output(path)
            await self.orders.begin()
            steps = RedirectSteps(self._reader, self.spec.scope)
            await self._queue_revisits(steps, run)
            await self.state.restore(self._reader)
            # Last, as this empties files: a run that cannot start must leave them as they are.
            resources.push_async_callback(self.delivery.close)
            await self.delivery.open(self._reader, self.roster.run)
            self._resources = resources.pop_all()
        self._committing = BackgroundTasks(self.stopper.fail)
        self._commits = self._committing.start(
            self.committer.run(archive, steps, self.state, self._deliver)
        )
        self._supplying = BackgroundTasks(self.stopper.fail)
        self._supplying.start(self.supplier.run())
        self.crawler.signals.connect(self._follow_orders, spider_opened)

    def settle_close_reason(self, reason: str) -> str:
        """Return Scrapy's close reason, or ours if the run has not done its job after all."""
        stopper = self.stopper
        try:
            if reason in _FAILURES_OF_SCRAPYS:
                raise CrawlerError(_FAILURES_OF_SCRAPYS[reason])
            if (stopper.reason or reason) == FINISHED:
                self._judge()
        except CrawlerError as error:
            stopper.error = stopper.error or error
        reason = stopper.reason or reason
        stopper.reason = reason
        if stopper.error and reason == FINISHED:
            stopper.reason = OUTAGE if isinstance(stopper.error, OutageError) else FAILED
        return stopper.reason

    async def close(self) -> None:
        """Store what is left, complete the outputs, and send the run's report."""
        report = RunReport(self.location, self.roster.run, self.tally, self.delivery.uses_stdout)
        report.set_aside = self.roster.set_aside
        try:
            async with self._resources:
                await self._store_the_rest()
                if not (self._is_shared and self._interrupted):
                    await self._conclude(report)
        except Exception as error:
            self.stopper.fail(error)
        report.seconds = time.monotonic() - self._started_at
        report.reason, report.error = self.stopper.reason or "", self.stopper.error
        await self.crawler.signals.send_catch_log_async(signals.run_ended, report=report)

    @property
    def _is_shared(self) -> bool:
        return is_shared(self.location)

    @property
    def _may_abandon_round(self) -> bool:
        """Whether a round that cannot be carried on gives way to a new one."""
        return self.options.recrawl_after == 0 or self.options.offline

    @property
    def _interrupted(self) -> bool:
        return self.stopper.reason in (SHUTDOWN, FAILED, OUTAGE) and not self.is_done

    async def _open_frontier(self, resources: AsyncExitStack) -> JoinedRun:
        resources.push_async_callback(self.frontier.close)
        run = await self.frontier.open(self.spec.identity)
        self.roster.run = run.number
        self._reader = resources.enter_context(closing(self.frontier.reader()))
        self._notes = notes = self._reader.notes()
        again = self._may_abandon_round
        self._round_arguments = check_arguments(self.arguments, notes, run.number, again=again)
        self.spec.scope.reader = self._reader
        self.spec.scope.open(self.values, notes.get(RULES_NOTE, ""))
        send = self.crawler.signals.send_catch_log_async
        await send(signals.job_opened, job=self.location, notes=notes)
        return run

    async def _open_archive(self, resources: AsyncExitStack) -> Archiving | None:
        if not self.options.archiving:
            return None
        settings = self.crawler.settings
        store = choose_store(self.location, settings["CONTENT_STORE"], self._notes.get(STORE_NOTE))
        place, s3 = store_location(self.location, store), S3Options.from_settings(settings.get)
        writer = await asyncio.to_thread(ArchiveWriter, place, s3=s3)
        archive = Archiving(writer, self.frontier, self.helpers)
        resources.callback(archive.close)
        # Only a store that works is remembered. The writer holds nothing before its first batch.
        await self.frontier.set_notes({STORE_NOTE: store})
        return archive

    async def _queue_revisits(self, steps: RedirectSteps, run: JoinedRun) -> None:
        options, reader, must_queue = self.options, self._reader, run.first_worker
        self._revisits = revisits = Revisits(
            self.spec,
            self._notes,
            steps,
            run.number,
            switches=[options.politeness.obeys_robots, options.allow_private],
            recrawl_after=options.recrawl_after,
            retry_failed=options.retry_failed,
            offline=options.offline,
            arguments=self._round_arguments,
        )
        await revisits.note_rules(self.frontier)
        # Until a fresh round is cleared, its requests would pass for duplicates of the last one's.
        while not (must_queue or self.spec.is_built_in or revisits.is_queued(reader.notes())):
            await asyncio.sleep(_POLL_SECONDS)
            alive = (worker for worker in reader.workers() if not worker.has_ended_here)
            is_oldest = next(alive, None) == run.worker
            must_queue = is_oldest and not revisits.is_queued(reader.notes())
        if must_queue:
            await revisits.queue(self.frontier, reader, is_outdated=await self._is_outdated())

    async def _is_outdated(self) -> bool:
        """Say whether the round must give way, since it is of other arguments or other code."""
        if self._round_arguments.have_changed:
            return True
        if self._may_abandon_round and not self.spec.is_built_in:
            assert self.crawler.spider is not None
            for count, record in enumerate(self._reader.records(State.WAITING)):
                if not fits_spider(record.link, self.crawler.spider):
                    return True
                if not count % _RECORDS_BETWEEN_BREAKS:
                    await asyncio.sleep(0)  # A signal, or a lease's renewal, may be waiting.
        return False

    def _follow_orders(self) -> None:
        self._supplying.start(self.orders.run())

    async def _deliver(self, outcomes: Sequence[Outcome]) -> None:
        """Count and write out a batch that has been stored."""
        for outcome in outcomes:
            self.tally.add_outcome(outcome)
        records = [outcome.record for outcome in outcomes]
        await self.delivery.deliver(records)
        self.crawler.signals.send_catch_log(signals.records_stored, records=records)
        self.supplier.look_again()
        engine_of(self.crawler).wake()

    async def _store_the_rest(self) -> None:
        self._supplying.cancel()
        self.committer.finish()
        # A shared store may be away for good, and whoever stops us is waiting.
        patience = _LAST_COMMIT_SECONDS if self._interrupted and self._is_shared else None
        await asyncio.wait([self._commits], timeout=patience)
        self._committing.cancel()
        await self._committing.wait()
        await self._supplying.wait()

    async def _conclude(self, report: RunReport) -> None:
        """Complete the outputs and counts from the job."""
        reader = self._reader
        report.round = round_of(reader)
        await self._settle_unreached()
        await self.delivery.complete(self._stored_records(report.round))
        report.counts = counts_of(reader)
        self.crawler.signals.send_catch_log(signals.summing_up, reader=reader, report=report)
        report.spared = self._revisits.spared
        report.was_complete = self._revisits.was_complete
        if self.is_done and self._is_shared:
            self._revisits.warn_if_unheeded(reader.notes())
        report.done = self.is_done or not (self._interrupted or report.counts.get("waiting"))
        if self.stopper.reason == PAGE_LIMIT:
            try:
                self._judge()
            except CrawlerError as error:
                self.stopper.fail(error)
        try:
            await self.delivery.close()  # After a kill in this, the round must be carried on.
        except CrawlerError as error:
            self.stopper.fail(error)
        report.round = round_after_run(report, self.stopper, self._revisits, reader)
        await self.frontier.set_notes(report.round.to_notes())

    async def _settle_unreached(self) -> None:
        is_whole = self.stopper.reason == FINISHED and not self.stopper.error and self.is_done
        is_fresh = not self.spec.is_built_in and self.versions.round.number > 1
        if is_whole and is_fresh and not self._reader.counts().get("waiting"):
            await fresh_rounds.settle(self.frontier, self._reader, self.versions, self.roster.run)

    def store_last_state(self) -> None:
        """Store what `closed()` has left in `spider.state`. The job is closed by then."""
        if self.committer.empty and (values := self.state.changed_since_stored()):
            with closing(control_job(self.location)) as control:
                control.set_values(values)

    def _stored_records(self, current: Round) -> Iterator[Record]:
        """Yield the job's visited records, and count those of a folder's earlier runs."""
        for record in stored_records(self._reader):
            is_earlier = record.visit and record.visit.run != self.roster.run
            if (is_earlier or record.state is State.REFUSED) and not self._is_shared:
                self.tally.add_record(record, is_of_this_round=current.holds(record.visit))
            yield record

    def _judge(self) -> None:
        """Raise `CrawlerError` if the run could not do what it was for."""
        set_aside = self.roster.set_aside
        if self._is_shared:
            set_aside |= set_aside_in(self._reader, self.roster.run)
        if error := failure_of_run(self.spec, self._reader, set_aside, self.tally):
            raise error
