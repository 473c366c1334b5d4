"""The settings and components of the built-in spiders, on top of the add-on's."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.python import without_none_values

from crawlerproj import settings as defaults
from crawlerproj.addon import Addon, has_addon
from crawlerproj.engine.substitution import put_in_place_of
from crawlerproj.overruled import OVERRULED_BY_OUR_SPIDERS, warn_of_overruled

IS_COMMAND = "crawlerproj_is_command"
"""Marks a crawler that no program holds, so that nobody can read its statistics afterwards."""
_HANDLER = "crawlerproj.engine.handler.HttpHandler"
_PROJECT_ONLY = {"BOT_NAME", "SPIDER_MODULES", "COMMANDS_MODULE", "ASYNCIO_EVENT_LOOP"}
_ABOVE_THE_ADDON = 17
_ABOVE_THE_PROJECT = 25
_ABOVE_ALL = 50

_SETTINGS = {
    "LOG_FORMATTER": "crawlerproj.logformatter.QuietLogFormatter",
    "REQUEST_FINGERPRINTER_CLASS": "crawlerproj.spiders.fingerprints.PageFingerprinter",
    # A page is one item, which needs no task of its own.
    "CONCURRENT_ITEMS": 1,
    # Scrapy's 5 MB would let one large page stop all downloads while it is parsed.
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 128 * 1024 * 1024,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "DEFAULT_DROPITEM_LOG_LEVEL": "DEBUG",
}
_STOCK = "scrapy.downloadermiddlewares."
_REPLACED_MIDDLEWARES = {
    f"{_STOCK}useragent.UserAgentMiddleware": None,
    f"{_STOCK}httpauth.HttpAuthMiddleware": None,
    f"{_STOCK}httpproxy.HttpProxyMiddleware": None,  # Our handler reads the same settings.
    f"{_STOCK}retry.RetryMiddleware": "crawlerproj.middlewares.retry.RetryMiddleware",
    f"{_STOCK}httpcompression.HttpCompressionMiddleware": (
        "crawlerproj.middlewares.decompression.DecompressionMiddleware"
    ),
    f"{_STOCK}cookies.CookiesMiddleware": "crawlerproj.middlewares.cookies.JarMiddleware",
}
_LINKS = "crawlerproj.middlewares.links.LinksMiddleware"
_ADDED_SPIDER_MIDDLEWARES = {
    _LINKS: 10_000,
    "crawlerproj.middlewares.links.SeedsMiddleware": 10_001,
}
_ONLY_FOR_USERS_REQUESTS = {
    "SPIDER_MIDDLEWARES": [*default_settings.SPIDER_MIDDLEWARES_BASE, _LINKS],
    "DOWNLOADER_MIDDLEWARES": [
        f"{_STOCK}offsite.OffsiteMiddleware",
        f"{_STOCK}downloadtimeout.DownloadTimeoutMiddleware",
        f"{_STOCK}defaultheaders.DefaultHeadersMiddleware",
        f"{_STOCK}redirect.MetaRefreshMiddleware",
        f"{_STOCK}redirect.RedirectMiddleware",
    ],
}
"""They find nothing to do in a link's request or a row, and looking takes a tenth of a crawl."""
_ONLY_FOR_STATISTICS = {
    "DOWNLOADER_MIDDLEWARES": [f"{_STOCK}stats.DownloaderStats"],
    "EXTENSIONS": ["scrapy.extensions.corestats.CoreStats"],
}
"""They take another tenth, which is wasted when a command shows no statistics."""
_USERS_PARTS = (
    *("SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS"),
    *("DOWNLOAD_HANDLERS", "DEFAULT_REQUEST_HEADERS"),
)
_ADDED_MIDDLEWARES = {
    "crawlerproj.middlewares.offsite.OffsiteMiddleware": 60,
    "crawlerproj.middlewares.headers.CommonHeadersMiddleware": 500,
    "crawlerproj.middlewares.credentials.CredentialsMiddleware": 800,
    "crawlerproj.middlewares.shared_files.SharedFilesMiddleware": 820,
}


def apply_spider_defaults(settings: BaseSettings, spider_defaults: dict[str, object]) -> None:
    """Set our defaults, below whatever the user has chosen."""
    for name, value in (vars(defaults) | _SETTINGS).items():
        if name.isupper() and name not in _PROJECT_ONLY:
            settings.set(name, value, _ABOVE_THE_ADDON)
    for name, value in spider_defaults.items():
        # A project's own settings module wins only where it changes our general default.
        if settings[name] == getattr(defaults, name):
            settings.set(name, value, _ABOVE_THE_PROJECT)


def enable_addons(settings: BaseSettings) -> None:
    ours = {SpiderComponents: 10_000} | ({} if has_addon(settings) else {Addon: 100})
    # Above the command line, or a runner would put its own value back.
    settings.set("ADDONS", settings.getdict("ADDONS") | ours, _ABOVE_ALL)


class SpiderComponents:
    """An add-on that comes after all others, and so leaves their download handlers in place."""

    def __init__(self, *, has_users_code: bool, is_command: bool) -> None:
        self._is_command = is_command
        self._has_users_code = has_users_code

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # `fetch` and `parse` replace `start`, and `shell` has no spider yet.
        modules = (type(crawler.spider).__module__, crawler.spidercls.start.__module__)
        has_users_code = not all(name.startswith(__package__) for name in modules)
        return cls(has_users_code=has_users_code, is_command=IS_COMMAND in vars(crawler))

    def update_settings(self, settings: BaseSettings) -> None:
        for name in default_settings.DEFAULT_REQUEST_HEADERS:
            if settings["DEFAULT_REQUEST_HEADERS"].getpriority(name) == 0:
                del settings["DEFAULT_REQUEST_HEADERS"][name]
        has_users_parts = any(without_none_values(settings[name]) for name in _USERS_PARTS)
        settings["SPIDER_MIDDLEWARES_BASE"].update(_ADDED_SPIDER_MIDDLEWARES, "addon")
        if not (self._has_users_code or has_users_parts):
            left_out = [*_ONLY_FOR_USERS_REQUESTS.items()]
            if self._is_command and not _shows_statistics(settings):
                left_out += _ONLY_FOR_STATISTICS.items()
            for name, unneeded in left_out:
                put_in_place_of(settings, name, dict.fromkeys(unneeded))
        # Without a reactor, Scrapy puts its own in DOWNLOAD_HANDLERS_BASE, as if the project had.
        for scheme in ("http", "https"):
            if scheme not in settings["DOWNLOAD_HANDLERS"]:
                settings["DOWNLOAD_HANDLERS"].set(scheme, _HANDLER, _ABOVE_THE_PROJECT)
        put_in_place_of(settings, "DOWNLOADER_MIDDLEWARES", _REPLACED_MIDDLEWARES)
        settings["DOWNLOADER_MIDDLEWARES_BASE"].update(_ADDED_MIDDLEWARES, "addon")
        summary = "crawlerproj.extensions.summary."
        extensions = {f"{summary}LogSummary": None, f"{summary}PrintSummary": 0}
        settings["EXTENSIONS_BASE"].update(extensions, "addon")
        warn_of_overruled(settings, OVERRULED_BY_OUR_SPIDERS)


def _shows_statistics(settings: BaseSettings) -> bool:
    is_quiet = settings["LOG_LEVEL"] in ("WARNING", "ERROR", "CRITICAL")
    has_console = any(map(settings.getbool, ("TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED")))
    return not is_quiet or has_console or settings["STATS_CLASS"] != default_settings.STATS_CLASS
