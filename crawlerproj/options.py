"""Scrapy's settings, checked once and given types."""

import json
import logging
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scrapy.settings import BaseSettings

from crawlerproj.core.errors import UsageError
from crawlerproj.core.parser import choose_backend
from crawlerproj.core.urls import hostname, repair
from crawlerproj.politeness.host import HostLimits, Politeness
from crawlerproj.scope.limits import Limits

logger = logging.getLogger(__name__)

_AGE = re.compile(r"(\d+(?:\.\d+)?)\s*([smhdw]?)")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_TRUTH = {"1": True, "true": True, "yes": True, "on": True}
_TRUTH |= {"0": False, "false": False, "no": False, "off": False}
_SCRAPYS_INTEGERS = (
    "CLOSESPIDER_ITEMCOUNT",
    "CLOSESPIDER_ERRORCOUNT",
    "CLOSESPIDER_PAGECOUNT",
    "CLOSESPIDER_PAGECOUNT_NO_ITEM",
    "CLOSESPIDER_TIMEOUT_NO_ITEM",
    "MEMUSAGE_LIMIT_MB",
)
"""Scrapy reads these itself, and its complaint would not name them."""
_NO_CONNECTION_LIMIT = 10_000
_NO_SIZE_LIMIT = 2**62
_TABS = "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT"
"""Its default is not in `settings`, where it would reach a project's own scrapy-playwright."""


@dataclass(frozen=True, slots=True)
class Options:
    politeness: Politeness
    timeout: float
    max_size: int
    browser_tabs: int
    download_memory: int
    retries: int
    retry_base_delay: float
    outage_patience: float
    limits: Limits
    cookies_file: str | None
    page_limit: int
    concurrent_items: int
    parser: str
    archiving: bool
    recrawl_after: float | None
    retry_failed: bool
    offline: bool
    lease_seconds: float
    user_agent: str
    verify: bool
    ca_file: str | None
    allow_private: bool
    start_host_headers: dict[str, str]
    login: tuple[str, str] | None
    processes: int
    metrics_port: int | None

    @classmethod
    def read(cls, settings: BaseSettings) -> "Options":
        """Raises `UsageError` that names the first bad setting."""

        def number(name: str, least: float = 0) -> float:
            return _number(name, settings[name], least)

        def whole(name: str, least: int = 0) -> int:
            return _whole(name, settings[name], least)

        def switch(name: str) -> bool:
            return parse_switch(name, settings[name])

        usual = HostLimits(number("DOWNLOAD_DELAY"), whole("CONCURRENT_REQUESTS_PER_DOMAIN", 1))
        number("CLOSESPIDER_TIMEOUT")
        for name in _SCRAPYS_INTEGERS:
            whole(name)
            try:
                settings.getint(name)  # Stricter than ours: it refuses "1e3".
            except ValueError:
                raise UsageError(f"{name} must be a whole number, not {settings[name]!r}") from None
        switch("COOKIES_ENABLED")
        user, password = str(settings["HTTPAUTH_USER"] or ""), str(settings["HTTPAUTH_PASS"] or "")
        offline = switch("OFFLINE")
        politeness = Politeness(
            usual,
            _slots(settings, usual),
            switch("ROBOTSTXT_OBEY"),
            whole("HOST_PAGE_LIMIT"),
            max_downloads=whole("CONCURRENT_REQUESTS") or _NO_CONNECTION_LIMIT,
            adaptive=switch("ADAPTIVE_THROTTLE"),
            address_delay=(
                usual.delay / 10
                if settings["ADDRESS_DELAY"] in (None, "")
                else number("ADDRESS_DELAY")
            ),
        )
        if offline:
            at_once = politeness.max_downloads
            politeness = Politeness(
                HostLimits(0, at_once), {}, False, 0, at_once, False, holds=False
            )
        return cls(
            politeness=politeness,
            timeout=number("DOWNLOAD_TIMEOUT", 0.001),
            browser_tabs=_whole(_TABS, settings.get(_TABS, 8), 1),
            max_size=whole("DOWNLOAD_MAXSIZE") or _NO_SIZE_LIMIT,
            download_memory=whole("DOWNLOAD_MEMORY_MB", 1) * 2**20,
            retries=whole("RETRY_TIMES") if switch("RETRY_ENABLED") else 0,
            retry_base_delay=number("RETRY_BASE_DELAY"),
            outage_patience=number("OUTAGE_PATIENCE"),
            limits=Limits(
                url_length=whole("URLLENGTH_LIMIT"),
                depth=whole("DEPTH_LIMIT"),
                segment_repeats=whole("SEGMENT_REPEAT_LIMIT"),
                domain_hosts=whole("DOMAIN_HOST_LIMIT"),
                detects_traps=switch("TRAP_DETECTION"),
                follows_actions=switch("FOLLOW_ACTION_LINKS"),
            ),
            cookies_file=str(settings["COOKIES_FILE"] or "") or None,
            page_limit=whole("CLOSESPIDER_PAGECOUNT"),
            concurrent_items=whole("CONCURRENT_ITEMS", 1),
            parser=choose_backend(str(settings["HTML_PARSER"])),
            archiving=switch("WARC_ENABLED") and not offline,
            offline=offline,
            recrawl_after=_age("RECRAWL_AFTER", settings["RECRAWL_AFTER"]),
            retry_failed=switch("RETRY_FAILED"),
            lease_seconds=number("FRONTIER_LEASE", 1),
            user_agent=str(settings["USER_AGENT"] or ""),
            verify=switch("DOWNLOAD_VERIFY_CERTIFICATES"),
            ca_file=str(settings["CA_FILE"] or "") or None,
            allow_private=switch("ALLOW_PRIVATE_HOSTS"),
            start_host_headers=_headers(settings, "START_HOST_HEADERS"),
            login=(user, password) if user or password else None,
            processes=_usable_cores() if settings["PROCESSES"] == "auto" else whole("PROCESSES", 1),
            metrics_port=_port("METRICS_PORT", settings["METRICS_PORT"]),
        )


def parse_switch(name: str, value: object) -> bool:
    try:
        return _TRUTH[str(value).strip().lower()]
    except KeyError:
        raise UsageError(f"{name} must be 1 or 0, not {value!r}") from None


def _number(name: str, value: Any, least: float) -> float:
    with suppress(TypeError, ValueError):
        if math.isfinite(number := float(value)) and number >= least:
            return number
    raise UsageError(f"{name} must be a number of at least {least:g}, not {value!r}")


def _whole(name: str, value: Any, least: int) -> int:
    with suppress(UsageError):
        if (number := _number(name, value, least)).is_integer():
            return int(number)
    raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _port(name: str, value: object) -> int | None:
    if value in (None, ""):
        return None
    if (port := _whole(name, value, 1)) > 65535:
        raise UsageError(f"{name} must be at most 65535, not {port}")
    return port


def _age(name: str, value: object) -> float | None:
    text = str(value).strip().lower()
    if text in ("none", "never", ""):
        return None
    if match := _AGE.fullmatch(text):
        return float(match[1]) * _UNIT_SECONDS[match[2]]
    raise UsageError(f"{name} must be an age such as 0, 90m or 7d, not {value!r}")


def _mapping(settings: BaseSettings, name: str) -> dict[Any, Any]:
    try:
        return dict(settings.getdict(name))
    except (json.JSONDecodeError, TypeError, ValueError):
        # The value is not shown: it may hold a secret.
        raise UsageError(f"{name} must be a JSON object") from None


def _headers(settings: BaseSettings, name: str) -> dict[str, str]:
    headers = _mapping(settings, name).items()
    return {str(key).title(): str(value) for key, value in headers if value is not None}


def _slots(settings: BaseSettings, usual: HostLimits) -> dict[str, HostLimits]:
    by_host = {}
    for name, slot in _mapping(settings, "DOWNLOAD_SLOTS").items():
        if not isinstance(slot, dict):
            example = '{"example.com": {"delay": 5, "concurrency": 1}}'
            raise UsageError(f"DOWNLOAD_SLOTS must look like {example}; see its entry {name!r}")
        by_host[_host_of_slot(name)] = HostLimits(
            _number(f"DOWNLOAD_SLOTS delay of {name}", slot.get("delay", usual.delay), 0),
            _whole(
                f"DOWNLOAD_SLOTS concurrency of {name}",
                slot.get("concurrency", usual.concurrency),
                1,
            ),
            "DOWNLOAD_SLOTS",
        )
    return {host: limits for host, limits in by_host.items() if host}


def _host_of_slot(name: object) -> str:
    url = repair(str(name)) or repair(f"http://[{name}]") or repair(f"http://{name}")
    return hostname(url or "")


def warn_of_unread_slots(settings: BaseSettings) -> None:
    """Name what DOWNLOAD_SLOTS holds to no effect. Scrapy accepts any slot, with any keys."""
    for name, slot in _mapping(settings, "DOWNLOAD_SLOTS").items():
        if unread := set(slot) - ({"delay", "concurrency"} if _host_of_slot(name) else set()):
            logger.warning(
                "DOWNLOAD_SLOTS is overruled for %s of %s: it sets only the delay and concurrency "
                "of a hostname",
                *(", ".join(sorted(map(str, unread))), name),
            )
