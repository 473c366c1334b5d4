"""Prometheus metrics, on the port that the user asks for."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.engine.wiring import Run, run_of
from crawlerproj.job.progress import ProgressReader

if TYPE_CHECKING:
    from prometheus_client import Metric


class ServeMetrics:
    def __init__(self, crawler: Crawler, run: Run, port: int) -> None:
        self._address = str(crawler.settings["METRICS_HOST"]), port
        self._stopper = run.stopper
        self._tally = run.tally
        self._dispatcher = run.dispatcher
        self._progress = ProgressReader(run.frontier, self._dispatcher, self._tally)
        self._serving = ExitStack()
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._end, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        run = run_of(crawler)
        if run.options.metrics_port is None:
            raise NotConfigured
        return cls(crawler, run, run.options.metrics_port)

    def _start(self) -> None:
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        host, port = self._address
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            server, _ = start_http_server(port, host, registry)
        except OSError as error:
            cause = f"cannot serve metrics on {host}:{port}: {describe(error)}"
            self._stopper.fail(CrawlerError(cause), error)
            return
        self._serving.callback(server.server_close)
        self._serving.callback(server.shutdown)

    def _end(self) -> None:
        self._serving.close()

    def collect(self) -> Iterator["Metric"]:
        """Called in the server's thread, so each counter is copied before it is walked."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        summary, roster = self._tally.summary, self._dispatcher.roster
        failures = {str(kind or "Other"): count for kind, count in dict(summary.failures).items()}
        for name, meaning, label, counts in (
            ("rows", "Rows stored", "outcome", {"succeeded": summary.succeeded, **failures}),
            ("responses", "Pages stored", "status", dict(self._tally.statuses)),
            ("skips", "URLs skipped at their turn", "reason", dict(summary.skips)),
        ):
            counter = CounterMetricFamily(f"crawlerproj_{name}", meaning, labels=[label])
            for value, count in counts.items():
                counter.add_metric([str(value)], count)
            yield counter
        for name, meaning, level in (
            ("queued_urls", "URLs waiting in the whole job", self._progress.read().queued),
            ("requests_in_flight", "Requests under way", self._dispatcher.downloading),
            ("busy_hosts", "Hosts with work in this worker", len(roster.busy)),
            ("set_aside_hosts", "Hosts set aside", len(roster.set_aside)),
        ):
            yield GaugeMetricFamily(f"crawlerproj_{name}", meaning, level)
