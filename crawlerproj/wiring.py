"""The Scrapy components of our spiders.

They go into the `_BASE` settings, and only for our spiders. So a user's `ITEM_PIPELINES` adds to
them, and other spiders and `scrapy shell` keep stock Scrapy's.
"""

from scrapy.settings import BaseSettings

from crawlerproj import settings as defaults

_HANDLER = "crawlerproj.download.handler.HttpHandler"
_PROJECT_ONLY = {"BOT_NAME", "SPIDER_MODULES", "COMMANDS_MODULE", "ASYNCIO_EVENT_LOOP"}
_ABOVE_SCRAPY_DEFAULTS = 5
_ABOVE_PROJECT = 25

_COMPONENTS = {
    "SCHEDULER": "crawlerproj.scheduler.FrontierScheduler",
    "DOWNLOADER": "crawlerproj.download.downloader.DirectDownloader",
    "ITEM_PROCESSOR": "crawlerproj.pipelines.CommittingProcessor",
    "ITEM_PIPELINES_BASE": {"crawlerproj.pipelines.ResultPipeline": 0},
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "crawlerproj.middlewares.offsite.OffsiteMiddleware": 50,
        "crawlerproj.middlewares.robots.RobotsMiddleware": 100,
        "crawlerproj.middlewares.redirect.RedirectMiddleware": 500,
        "crawlerproj.middlewares.retry.RetryMiddleware": 550,
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {
        "scrapy.extensions.memusage.MemoryUsage": 0,
        "crawlerproj.extensions.limits.CloseAtLimits": 0,
        "crawlerproj.extensions.progress.ShowProgress": 0,
        "crawlerproj.extensions.metrics.ServeMetrics": 0,
        "crawlerproj.extensions.summary.PrintSummary": 0,
    },
    "LOG_FORMATTER": "crawlerproj.logformatter.QuietLogFormatter",
    # A page is one item, and Scrapy starts this many tasks for every page.
    "CONCURRENT_ITEMS": 1,
    # Scrapy's 5 MB would let one large page stop all downloads while it is parsed.
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 128 * 1024 * 1024,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}


def wire(settings: BaseSettings, spider_defaults: dict[str, object]) -> None:
    """Apply our defaults and components, below whatever the user has chosen."""
    for name, value in vars(defaults).items():
        if name.isupper() and name not in _PROJECT_ONLY:
            settings.set(name, value, _ABOVE_SCRAPY_DEFAULTS)
    for name, value in spider_defaults.items():
        # A project's own settings module wins only where it changes our general default.
        if settings[name] == getattr(defaults, name):
            settings.set(name, value, _ABOVE_PROJECT)
    for name, value in _COMPONENTS.items():
        settings.set(name, value, _ABOVE_SCRAPY_DEFAULTS)
