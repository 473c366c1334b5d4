"""Prometheus metrics, on the port that the user asks for."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from crawlerproj.core.errors import CrawlerError, describe
from crawlerproj.extensions.base import CrawlExtension
from crawlerproj.run.gauge import Gauge

if TYPE_CHECKING:
    from prometheus_client import Metric


class ServeMetrics(CrawlExtension):
    def started(self) -> None:
        self._serving = ExitStack()
        port, host = self.crawl.options.metrics_port, str(self.crawler.settings["METRICS_HOST"])
        if port is None:
            return
        from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server

        self._gauge = Gauge(self.crawl)
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        try:
            server, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise CrawlerError(
                f"cannot serve metrics on {host}:{port}: {describe(error)}"
            ) from error
        self._serving.callback(server.server_close)
        self._serving.callback(server.shutdown)

    def ended(self) -> None:
        self._serving.close()

    def collect(self) -> Iterator["Metric"]:
        """Called in the server's thread, so each counter is copied before it is walked."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        crawl, summary = self.crawl, self.crawl.tally.summary
        failures = {str(kind or "Other"): count for kind, count in dict(summary.failures).items()}
        for name, meaning, label, counts in (
            ("rows", "Rows stored", "outcome", {"succeeded": summary.succeeded, **failures}),
            ("responses", "Pages stored", "status", dict(crawl.tally.statuses)),
            ("skips", "URLs skipped at their turn", "reason", dict(summary.skips)),
        ):
            counter = CounterMetricFamily(f"crawlerproj_{name}", meaning, labels=[label])
            for value, count in counts.items():
                counter.add_metric([str(value)], count)
            yield counter
        for name, meaning, level in (
            ("queued_urls", "URLs waiting in the whole job", self._gauge.read().queued),
            ("requests_in_flight", "Requests under way", len(crawl.downloads)),
            ("busy_hosts", "Hosts with work in this worker", len(crawl.dispatcher.roster.busy)),
            ("set_aside_hosts", "Hosts set aside", len(crawl.dispatcher.roster.set_aside)),
        ):
            yield GaugeMetricFamily(f"crawlerproj_{name}", meaning, level)
