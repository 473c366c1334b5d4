"""What a publisher has declared that a page is not to be used for.

A response speaks through robots directives and TDMRep's header and <meta>. Its site speaks through
TDMRep's well-known file and the Content-Signal lines of robots.txt.
"""

import json
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.archive.bodies import Bodies
from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin, request_target
from crawlerproj.export.records import succeeded
from crawlerproj.frontier.jobs import final_record, find
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.page.content import Content
from crawlerproj.politeness.path_rules import PathRules

logger = logging.getLogger(__name__)

_DIRECTIVES_WITH_A_VALUE = ("max-", "unavailable_after")
_ADDRESSED = re.compile(r"([a-z][\w./-]*)\s*:\s*(.*)", re.DOTALL)
_CONTENT_SIGNAL = re.compile(r"([\w-]+)\s*=\s*(yes|no)\b", re.IGNORECASE)
_REMEMBERED_ORIGINS = 4096


class PageSignals(NamedTuple):
    directives: list[str]
    """The robots directives that address every crawler, or this one."""
    tdm_reserved: bool | None
    """None if the response does not say."""
    is_image: bool


def read_signals(reply: Reply, outline: Outline | None, bot: str) -> PageSignals:
    bot, meta = bot.lower(), outline.meta if outline else []
    lists = [content for name, content in meta if name in ("robots", bot)]
    lists += reply.header_values("x-robots-tag")
    directives = [directive for each in lists for directive in _directives(each, bot)]
    # TDMRep: <meta> supersedes the header, and a value other than 0 or 1 counts as unset.
    reservations = [content for name, content in meta if name == "tdm-reservation"]
    reservations += reply.header_values("tdm-reservation")
    reserved = next(
        (each == "1" for each in map(str.strip, reservations) if each in ("0", "1")), None
    )
    is_image = reply.media_type.startswith("image/")
    return PageSignals(list(dict.fromkeys(directives)), reserved, is_image)


def _directives(text: str, bot: str) -> Iterator[str]:
    """In "noarchive, otherbot: noindex, nofollow", the last two are for `otherbot` alone."""
    is_for_us = True
    # The comma in a date, as in "unavailable_after: Wed, 03 Dec 2025", separates nothing.
    for part in map(str.strip, re.split(r"[,;](?!\s*\d)", text.lower())):
        addressed = _ADDRESSED.fullmatch(part)
        if addressed and not part.startswith(_DIRECTIVES_WITH_A_VALUE):
            is_for_us, part = addressed[1] in (bot, "robots"), addressed[2]
        if is_for_us:
            yield from [part] if ":" in part else part.split()


class _SiteRules(NamedTuple):
    tdm: list[tuple[PathRules, bool]] | None
    """In the file's order. None if the job did not get an answer for the file."""
    signals: dict[str, PathRules]
    """For each use, such as `ai-train`, the paths that allow it."""


class OptOuts:
    def __init__(self, reader: JobReader, bodies: Bodies) -> None:
        self._reader = reader
        self._bodies = bodies
        self._rules = lru_cache(_REMEMBERED_ORIGINS)(self._read_rules)
        self.unasked_origin: str | None = None
        """A site whose tdmrep.json the job does not have."""

    def of(self, url: str, page: PageSignals) -> list[str]:
        site, target = self._rules(origin(url)), request_target(url)
        directives = {"noindex" if each == "none" else each for each in page.directives}
        refusals = ("noindex", "noai", *(["noimageai"] if page.is_image else []))
        found = [name for name in refusals if name in directives]
        # In TDMRep's file the first match decides, and the response supersedes it.
        in_file = next(
            (reserved for rule, reserved in site.tdm or () if not rule.allows(target)), False
        )
        if in_file if page.tdm_reserved is None else page.tdm_reserved:
            found.append("tdm-reservation")
        return found + [
            f"{use}=no" for use, paths in site.signals.items() if not paths.allows(target)
        ]

    def forget(self) -> None:
        """A running job may have stored more since."""
        self._rules.cache_clear()

    def _read_rules(self, site: str) -> _SiteRules:
        name = f"content-signals:{site}"
        lines = json.loads(self._reader.values([name]).get(name, "[]"))
        tdm = self._read_tdm_file(f"{site}/.well-known/tdmrep.json")
        if tdm is None:
            self.unasked_origin = site
        return _SiteRules(tdm, _signal_rules(lines))

    def _read_tdm_file(self, url: str) -> list[tuple[PathRules, bool]] | None:
        found = find(self._reader, url)
        record = found and final_record(self._reader, found)
        if record is None or record.visit is None:
            return None
        if 400 <= (record.visit.status or 0) < 500 and record.visit.status != 429:
            return []  # By the protocol, the site does not take part.
        if not succeeded(record) or record.visit.capture is None:
            return None
        reply = self._bodies.reply(record.visit.capture)
        return [] if reply.declares_html else _tdm_rules(reply)


def _tdm_rules(reply: Reply) -> list[tuple[PathRules, bool]]:
    try:
        rules = json.loads(Content(reply).body)
    except (FetchError, ValueError, RecursionError):
        logger.warning("%s is not JSON, so it reserves nothing", reply.url)
        return []
    return [
        (
            PathRules(disallowed=[_one_line(rule["location"])]),
            rule.get("tdm-reservation") in (1, "1"),
        )
        for rule in (rules if isinstance(rules, list) else [rules])
        if isinstance(rule, dict) and isinstance(rule.get("location"), str) and rule["location"]
    ]


def _one_line(pattern: str) -> str:
    return "".join(pattern.splitlines())


def _signal_rules(lines: list[str]) -> dict[str, PathRules]:
    """The policy has no rule for paths that overlap, so that of robots.txt holds: the longest."""
    paths: dict[str, dict[str, list[str]]] = {}
    for line in lines:
        path, *rest = line.split(maxsplit=1) if line.startswith(("/", "*")) else ("/", line)
        for use, answer in _CONTENT_SIGNAL.findall("".join(rest).lower()):
            paths.setdefault(use, {"yes": [], "no": []})[answer].append(path)
    # If both answers are given for one path, the refusal stands.
    return {
        use: PathRules([path for path in given["yes"] if path not in given["no"]], given["no"])
        for use, given in paths.items()
    }
