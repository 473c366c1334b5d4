"""`crawl`, with our options, and with exit codes that tell the truth."""

import argparse
import asyncio
import inspect
import logging
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.commands import ScrapyCommand, crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError as ScrapyUsageError
from scrapy.utils.misc import load_object

from crawlerproj.cli import crawl_options, crawl_outputs, exporting
from crawlerproj.cli.base import (
    PlainCommand,
    adopt_parser,
    one_line_errors,
    reject_unknown_options,
)
from crawlerproj.cli.start_url import is_address, start_url
from crawlerproj.core.errors import UsageError
from crawlerproj.core.output import printable
from crawlerproj.core.scratch import exit_on_signals
from crawlerproj.core.urls import redact
from crawlerproj.job.invocation import Invocation, job_command
from crawlerproj.job.report import RunReport

# Scrapy looks in COMMANDS_MODULE only for classes of its own kind.
ScrapyCommand.register(PlainCommand)

_HELP = """Crawl the site at URL, or run a spider:

  site  -a start_url=URL                      one hostname
  urls  -a file=FILE | -a urls="URL URL"      a list
  web   -a file=FILE | -a start_url=URL       across hosts

Example:

  scrapy crawl site -a start_url=https://example.com/ -O pages.jsonl --job job

-O also takes what export writes: FOLDER/, .md, .parquet, .wacz, .cdxj, FILE:sitemap.
"""


class Command(crawl.Command):
    job: str | None = None
    """The job that the run opened."""
    takes_export_options = True

    def syntax(self) -> str:
        return "URL | SPIDER [options]"

    def long_desc(self) -> str:
        return _HELP

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        crawl_options.add_crawl_options(parser)
        super().add_options(parser)
        if self.takes_export_options:
            exporting.add_export_options(parser)
        adopt_parser(parser, self)
        parser.formatter_class = argparse.RawDescriptionHelpFormatter

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        with one_line_errors():
            reject_unknown_options(args, opts)
            self._opts = opts
            arguments = crawl_options.chosen_arguments(opts)
            opts.set = list(map("=".join, crawl_options.chosen_settings(opts).items()))
            try:
                self._take_outputs(args, opts)
            except ScrapyUsageError as error:
                raise UsageError(str(error)) from error
            except (ValueError, TypeError) as error:
                raise self._not_json(opts.set) from error
            opts.spargs = arguments
            self._check_logging()
        assert self.settings is not None
        if loop_class := self.settings["ASYNCIO_EVENT_LOOP"]:
            # Or Scrapy would make a default loop first, and drop it unclosed.
            asyncio.set_event_loop(load_object(loop_class)())

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with one_line_errors():
            spiders = self._spiders()
            if len(args) == 1 and args[0] in spiders:
                self.run_spider(spiders[args[0]], opts.spargs)
            elif args and all(map(is_address, args)):
                self.take_start_url(args, opts)
                self.run_spider(spiders["site"], opts.spargs)
                if self.job and not self.exitcode and Invocation.declared:
                    print("", *self._next_steps(self.job), sep="\n", file=sys.stderr)
            else:
                names = ", ".join(sorted(spiders))
                raise UsageError(f"give one URL, or name one spider: {names}")

    def take_start_url(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError('give one URL. For several, use crawl urls -a urls="URL URL"')
        crawl_options.set_argument(opts.spargs, "start_url", start_url(args[0]), "the URL")

    def run_spider(self, spider: type[Spider], spider_args: dict[str, Any]) -> None:
        from crawlerproj.addon import has_addon
        from crawlerproj.cli.foreground import ForegroundRun

        process = self.crawler_process
        assert process is not None
        for name in crawl_options.argument_options(self._opts):
            if not _takes(spider, name):
                flag = crawl_options.flag_of(name)
                raise UsageError(f"the spider {spider.name} does not take {flag}")
        crawler = process.create_crawler(spider)
        if has_addon(crawler.settings) and isinstance(process, AsyncCrawlerProcess):
            crawl_outputs.require_archive(self._exports, crawler.settings)
            run = ForegroundRun(crawler)
            exports_to_stdout = any(target.name == "-" for target in self._exports)
            with redirect_stdout(sys.stderr if exports_to_stdout else sys.stdout):
                self.exitcode, self.job = run.run(process, spider_args), run.job
            if self.job and self._exports and run.report and not _has_failed_empty(run.report):
                exit_on_signals()
                exporting.run_exports(self.job, self._exports, self._selection, crawler.settings)
            return
        if self._exports:
            raise UsageError(f"{self._exports[0].name} needs crawlerproj.Addon in ADDONS")
        needs_addon = self._opts.COOKIES_FILE or "://" in (self._opts.JOBDIR or "")
        if needs_addon and not has_addon(crawler.settings):
            raise UsageError("--cookies, and --job on Redis, need crawlerproj.Addon in ADDONS")
        process.crawl(crawler, **spider_args)
        process.start()
        self.exitcode = int(process.bootstrap_failed)

    def _take_outputs(self, args: list[str], opts: argparse.Namespace) -> None:
        """Leave the feeds to Scrapy. Which formats it knows may depend on -s."""
        assert self.settings is not None
        self._outputs = opts.output or opts.overwrite_output or []
        self._selection = exporting.chosen_selection(opts)
        settings = self.settings.copy()
        settings.setdict(crawl_options.chosen_settings(opts), "cmdline")
        self._exports = crawl_outputs.take_exports(opts, self._selection, settings)
        super().process_options(args, opts)

    def _spiders(self) -> dict[str, type[Spider]]:
        """Ours are there whatever the project's SPIDER_MODULES is."""
        from crawlerproj.spiders import SiteSpider, UrlsSpider, WebSpider

        assert self.crawler_process is not None
        loader = self.crawler_process.spider_loader
        ours: list[type[Spider]] = [SiteSpider, UrlsSpider, WebSpider]
        return {spider.name: spider for spider in (*ours, *map(loader.load, loader.list()))}

    def _next_steps(self, job: str) -> list[str]:
        files = [name for name in self._outputs if name[0] != "-"]
        places = " and ".join([*files, f"the job {job}"])
        return [
            f"The rows are in {printable(redact(places))}. Next:",
            f"  {job_command('export', job, '-O', 'pages.csv')}",
            f"  {job_command('report', job, '-O', 'report.html')}",
            f"  {job_command('status', job)}",
        ]

    def _not_json(self, assignments: list[str]) -> UsageError:
        assert self.settings is not None
        names = (assignment.partition("=")[0] for assignment in assignments)
        suspects = [name for name in names if isinstance(self.settings[name], Mapping)]
        return UsageError(f"{' or '.join(suspects)} must be a JSON object")

    def _check_logging(self) -> None:
        assert self.settings is not None
        level = self.settings["LOG_LEVEL"]
        if isinstance(level, str):
            if level.upper() not in logging.getLevelNamesMapping():
                raise UsageError(
                    f"the log level must be DEBUG, INFO, WARNING or ERROR, not {level}"
                )
            self.settings.set("LOG_LEVEL", level.upper(), "cmdline")
        if self.settings["LOG_FILE"]:
            Path(self.settings["LOG_FILE"]).touch()


def _has_failed_empty(report: RunReport) -> bool:
    """Say whether it failed before it had any page. Its exports would empty earlier files."""
    return bool(report.error) and report.round.number == 1 and not report.counts.get("succeeded")


def _takes(spider: type[Spider], argument: str) -> bool:
    """Scrapy would set any argument as an attribute, whether or not the spider reads it."""
    if (listed := getattr(spider, "_arguments", None)) is not None:
        return argument in listed
    return hasattr(spider, argument) or argument in inspect.signature(spider.__init__).parameters
