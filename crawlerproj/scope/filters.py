"""The user's patterns for URLs, and the reasons for which a link is out of scope."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from crawlerproj.core.errors import UsageError

OFFSITE = "on another host"
NOT_WITHIN = "outside the path given as within"
NOT_ALLOWED = "does not match allow"
DENIED = "matches deny"
NO_PAGE = "a hidden e-mail address"
EMAIL_PROTECTION = "/cdn-cgi/l/email-protection"
"""Cloudflare puts such a link in the place of a mailto: link, and a script puts that back."""

_Given = str | Sequence[str] | None


def www_twin(host: str) -> str:
    """`www.example.com` for `example.com`, and back."""
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


@dataclass(frozen=True, slots=True)
class UrlFilter:
    """The user's `allow` and `deny` patterns, searched for in the whole URL. `deny` wins."""

    allow: tuple[re.Pattern[str], ...] = ()
    deny: tuple[re.Pattern[str], ...] = ()

    @classmethod
    def parse(cls, allow: _Given, deny: _Given) -> "UrlFilter":
        return cls(_compile("allow", allow), _compile("deny", deny))

    @property
    def patterns(self) -> list[str | None]:
        return ["|".join(each.pattern for each in side) or None for side in (self.allow, self.deny)]

    def denial(self, url: str) -> str | None:
        return DENIED if self.deny and any(each.search(url) for each in self.deny) else None

    def refusal(self, url: str) -> str | None:
        if self.allow and not any(each.search(url) for each in self.allow):
            return self.denial(url) or NOT_ALLOWED
        return self.denial(url)


def _compile(name: str, given: _Given) -> tuple[re.Pattern[str], ...]:
    patterns = [given] if isinstance(given, str | re.Pattern) else given or ()
    try:
        return tuple(re.compile(pattern) for pattern in patterns if pattern)
    except re.error as error:
        raise UsageError(f"{name}={error.pattern!s} is no regular expression: {error}") from error
