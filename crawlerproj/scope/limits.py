"""Limits that end an endless site, set above what real sites need."""

from collections import Counter
from dataclasses import dataclass

from crawlerproj.core.urls import request_target

TOO_LONG = "longer than URLLENGTH_LIMIT"
TOO_DEEP = "deeper than DEPTH_LIMIT"
REPEATING = "path repeats over SEGMENT_REPEAT_LIMIT"


@dataclass(frozen=True, slots=True)
class Limits:
    """The settings that bound a crawl. 0 turns a limit off."""

    url_length: int = 0
    depth: int = 0
    segment_repeats: int = 0
    domain_hosts: int = 0
    detects_traps: bool = False
    follows_actions: bool = False

    def refusal(self, url: str, depth: int) -> str | None:
        """Say why a link is not followed, if it passes a limit."""
        if 0 < self.url_length < len(url):
            return TOO_LONG
        if 0 < self.depth < depth:
            return TOO_DEEP
        # The count of slashes, two of them the scheme's, spares most URLs the split.
        if 0 < self.segment_repeats < url.count("/") - 2 and self._repeats(url):
            return REPEATING
        return None

    def _repeats(self, url: str) -> bool:
        segments = request_target(url).partition("?")[0].split("/")
        return max(Counter(segments[1:]).values()) > self.segment_repeats
