"""What a publisher has declared that a page is not to be used for.

A response speaks through robots directives, Content-Usage, and TDMRep's header and <meta>. Its site
speaks through TDMRep's well-known file, and robots.txt's Content-Signal and Content-Usage lines.
"""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.archive.bodies import Bodies
from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import Outline
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import origin, request_target
from crawlerproj.export.records import at_start, succeeded
from crawlerproj.frontier.jobs import final_record, find
from crawlerproj.frontier.model import TDM_PATH, Record
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.frontier.rounds import Round
from crawlerproj.page.content import Content
from crawlerproj.politeness.content_signals import stored_signals
from crawlerproj.politeness.path_rules import PathRules

logger = logging.getLogger(__name__)

_DIRECTIVES_WITH_A_VALUE = ("max-", "unavailable_after")
_ADDRESSED = re.compile(r"([a-z][\w./-]*)\s*:\s*(.*)", re.DOTALL)
_CONTENT_SIGNAL = re.compile(r"([\w-]+)\s*=\s*(yes|no|y|n)\b")
_REMEMBERED_ORIGINS = 4096


class PageSignals(NamedTuple):
    directives: list[str]
    """The robots directives that address every crawler, or this one."""
    tdm_reserved: bool | None
    """None if the response does not say."""
    is_image: bool
    refused_uses: list[str]
    """From Content-Usage, such as "train-ai=n"."""


def with_current_headers(reply: Reply, record: Record) -> Reply:
    """Put the opt-out headers that a 304 has brought since in place of the archived ones."""
    lines = (record.visit and record.visit.opt_out_headers) or ()
    current = [(name, value) for name, _, value in (line.partition(": ") for line in lines)]
    kept = reply.headers_without(*dict(current))
    return replace(reply, headers=kept + current)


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
    uses = dict(_CONTENT_SIGNAL.findall(",".join(reply.header_values("content-usage")).lower()))
    refused = [f"{use}={answer}" for use, answer in uses.items() if answer.startswith("n")]
    return PageSignals(list(dict.fromkeys(directives)), reserved, is_image, refused)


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
    tdm: list[tuple[PathRules, bool]]
    """In the file's order."""
    signals: dict[str, PathRules]
    """For each refusal, such as `ai-train=no`, the paths that are free of it."""
    source: object
    """What these were made from."""


class OptOuts:
    def __init__(self, reader: JobReader, bodies: Bodies, start_of: Round | None = None) -> None:
        """With `start_of`, the sites' rules are those that stood when that round began."""
        self._start_of = start_of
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
        in_file = next((reserved for rule, reserved in site.tdm if not rule.allows(target)), False)
        if in_file if page.tdm_reserved is None else page.tdm_reserved:
            found.append("tdm-reservation")
        found += [refusal for refusal, paths in site.signals.items() if not paths.allows(target)]
        return list(dict.fromkeys(found + page.refused_uses))

    def source(self, url: str) -> object:
        """Return a value that differs when the rules of the URL's site do."""
        return self._rules(origin(url)).source

    def forget(self) -> None:
        """A running job may have stored more since."""
        self._rules.cache_clear()

    def _read_rules(self, site: str) -> _SiteRules:
        lines = stored_signals(self._reader, site, self._start_of)
        tdm = self._read_tdm_file(site + TDM_PATH)
        if tdm is None:
            self.unasked_origin = site
        paths = [(PathRules(disallowed=[location]), reserved) for location, reserved in tdm or ()]
        return _SiteRules(paths, _signal_rules(lines), (lines, tdm))

    def _version_of(self, record: Record) -> Record:
        return at_start(record, self._start_of) if self._start_of else record

    def _read_tdm_file(self, url: str) -> list[tuple[str, bool]] | None:
        """Return its locations, or None if the job did not get an answer for the file."""
        found = find(self._reader, url)
        record = found and self._version_of(final_record(self._reader, self._version_of(found)))
        if record is None or record.visit is None:
            return None
        if 400 <= (record.visit.status or 0) < 500 and record.visit.status != 429:
            return []  # By the protocol, the site does not take part.
        if not succeeded(record) or record.visit.capture is None:
            return None
        reply = self._bodies.reply(record.visit.capture)
        return [] if reply.declares_html else _tdm_rules(reply)


def _tdm_rules(reply: Reply) -> list[tuple[str, bool]]:
    try:
        rules = json.loads(Content(reply).body)
    except (FetchError, ValueError, RecursionError):
        logger.warning("%s is not JSON, so it reserves nothing", reply.url)
        return []
    return [
        (_one_line(rule["location"]), rule.get("tdm-reservation") in (1, "1"))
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
            refusal = f"{use}={'n' if answer in ('y', 'n') else 'no'}"
            paths.setdefault(refusal, {"y": [], "n": []})[answer[0]].append(path)
    # If both answers are given for one path, the refusal stands.
    return {
        refusal: PathRules([path for path in given["y"] if path not in given["n"]], given["n"])
        for refusal, given in paths.items()
    }
