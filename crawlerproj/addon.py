"""The Scrapy add-on that makes any spider crash-safe and polite."""

import logging
import re
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings, default_settings
from scrapy.utils.misc import load_object

from crawlerproj import settings as defaults
from crawlerproj.core.errors import UsageError
from crawlerproj.core.secrecy import hide_in_value
from crawlerproj.engine.failure import report_errors_of_this_task
from crawlerproj.engine.scrapy_internals import install_engine
from crawlerproj.engine.substitution import put_in_place_of
from crawlerproj.engine.wiring import run_of
from crawlerproj.job.descriptors import check_descriptor_limit
from crawlerproj.options import Options, warn_of_unread_slots
from crawlerproj.overruled import OVERRULED_BY_THE_ADDON, warn_of_overruled

logger = logging.getLogger(__name__)

_LOGGED_SETTING = re.compile(r"'(\w+)': (.*?)(?=,\n '|\}$)", re.DOTALL)
_OUR_DEFAULT_FOR_SCRAPYS = (
    "DOWNLOAD_DELAY",
    "CONCURRENT_REQUESTS_PER_DOMAIN",
    "ROBOTSTXT_OBEY",
    "TELNETCONSOLE_ENABLED",
    "REMOTE_CONTROL_ENABLED",
)
_ENGINE_PARTS = {
    "SCHEDULER": "crawlerproj.engine.scheduler.FrontierScheduler",
    "DOWNLOADER": "crawlerproj.engine.scrapy_internals.JobDownloader",
}
_FEEDS = "crawlerproj.extensions.feeds.FeedsFromTheJob"
_RESULTS = "crawlerproj.pipelines.ResultsPipeline"
_SLOW_TO_IMPORT = {
    "TELNETCONSOLE_ENABLED": "scrapy.extensions.telnet.TelnetConsole",
    "REMOTE_CONTROL_ENABLED": "scrapy.extensions.remote_control.RemoteControl",
}
_ADDED = {
    "DOWNLOADER_MIDDLEWARES": {
        "crawlerproj.middlewares.outages.OutageMiddleware": 560,
        "crawlerproj.middlewares.stored_cookies.StoredCookiesMiddleware": 690,
    },
    "ITEM_PIPELINES": {_RESULTS: 10_000},
    "EXTENSIONS": {
        "crawlerproj.extensions.resume_command.AnnounceResumeCommand": 0,
        "crawlerproj.extensions.mistyped_settings.WarnOfMistypedSettings": 0,
        "crawlerproj.extensions.progress.ShowProgress": 0,
        "crawlerproj.extensions.metrics.ServeMetrics": 0,
        "crawlerproj.extensions.summary.LogSummary": 0,
    },
}
_REPLACED: dict[str, dict[str, str | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": (
            "crawlerproj.middlewares.robots.RobotsMiddleware"
        ),
    },
    "EXTENSIONS": {
        "scrapy.extensions.closespider.CloseSpider": (
            "crawlerproj.engine.scrapy_internals.CloseAtLimits"
        ),
        # The engine writes feeds and `spider.state` as it commits, and paces hosts itself.
        "scrapy.extensions.feedexport.FeedExporter": _FEEDS,
        "scrapy.extensions.spiderstate.SpiderState": None,
        "scrapy.extensions.throttle.AutoThrottle": None,
    },
}


class Addon:
    """Enable it with `ADDONS = {"crawlerproj.Addon": 100}`. The project's settings win over its."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        install_engine(crawler, run_of)
        report_errors_of_this_task(crawler)
        logging.getLogger("scrapy.crawler").addFilter(_hide_secret_settings)
        return cls()

    def update_settings(self, settings: Settings) -> None:
        for name, value in vars(defaults).items():
            is_ours = name.isupper() and not hasattr(default_settings, name)
            if is_ours or name in _OUR_DEFAULT_FOR_SCRAPYS:
                settings.set(name, value, "addon")
        settings.set("WARC_ENABLED", bool(settings["CONTENT_STORE"]), "addon")
        _check_event_loop(settings)
        for name, ours in _ENGINE_PARTS.items():
            if settings[name] not in (getattr(default_settings, name), ours):
                raise UsageError(f"crawlerproj.Addon brings its own {name}: remove one of the two")
            settings.set(name, ours, settings.getpriority(name) or 0)
        for name, components in _ADDED.items():
            settings[f"{name}_BASE"].update(components, "addon")
        for name, replacements in _REPLACED.items():
            put_in_place_of(settings, name, replacements)
        for switch, extension in _SLOW_TO_IMPORT.items():
            if not settings.getbool(switch):
                settings["EXTENSIONS_BASE"].pop(extension, None)
        # Before Scrapy's components complain, with a traceback that does not name the setting.
        check_descriptor_limit()
        Options.read(settings)
        warn_of_unread_slots(settings)
        warn_of_overruled(settings, OVERRULED_BY_THE_ADDON)
        _check_outputs(settings)


def has_addon(settings: BaseSettings) -> bool:
    addons = settings.getdict("ADDONS").items()
    return any(load_object(key) is Addon and order is not None for key, order in addons)


def _hide_secret_settings(record: logging.LogRecord) -> bool:
    """Hide the secrets in Scrapy's log of overridden settings."""
    if str(record.msg).startswith("Overridden settings"):
        text, record.args = record.getMessage(), None
        record.msg = _LOGGED_SETTING.sub(
            lambda setting: f"'{setting[1]}': {hide_in_value(setting[1], setting[2])}", text
        )
    return True


def _check_outputs(settings: BaseSettings) -> None:
    enabled = settings.get_component_priority_dict_with_base
    if (settings["RESULTS_JSON"] or settings["RESULTS_CSV"]) and _RESULTS not in enabled(
        "ITEM_PIPELINES"
    ):
        raise UsageError(f"RESULTS_JSON and RESULTS_CSV need {_RESULTS}, which is disabled")
    if (settings["FEEDS"] or settings["FEED_URI"]) and _FEEDS not in enabled("EXTENSIONS"):
        logger.warning(
            "The project has replaced or disabled Scrapy's FeedExporter, so its feeds may lose or "
            "repeat items after a crash. The export command has each item once."
        )


def _check_event_loop(settings: BaseSettings) -> None:
    uses_asyncio = settings["TWISTED_REACTOR"] == default_settings.TWISTED_REACTOR
    if settings.getbool("TWISTED_REACTOR_ENABLED") and not uses_asyncio:
        raise UsageError("crawlerproj needs Scrapy's default asyncio reactor (TWISTED_REACTOR)")
