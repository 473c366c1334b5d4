"""The lines of a robots.txt that are meant for one crawler."""

import re
from collections import defaultdict
from collections.abc import Iterator

# Each field's name as we call it, and as people spell it. Other fields are passed over.
_SPELLINGS = {
    "disallow": ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"),
    "allow": ("allow",),
    "user-agent": ("user-agent", "useragent", "user agent"),
    "crawl-delay": ("crawl-delay", "crawl delay"),
    "request-rate": ("request-rate", "request rate"),
    "visit-time": ("visit-time", "visit time"),
    "sitemap": ("sitemap", "sitemaps", "site-map"),
    "content-signal": ("content-signal", "content-signals"),
    "content-usage": ("content-usage",),
}
_FIELDS = {spelling: field for field, spellings in _SPELLINGS.items() for spelling in spellings}
# A byte order mark, whole or not, may come before the name, and the colon may be missing.
_LINE = re.compile(
    rf"\n[^!-~\n]*+((?ai:{'|'.join(_FIELDS)}))(?:[^\S\n]*+:|[ \t]|$)([^#\n]*+)", re.MULTILINE
)
_STRAY_START = re.compile(r"\A[^A-Za-z#]*+")
_AGENT = re.compile(r"\*(?!\S)|[A-Za-z0-9_-]+")


def values_for(text: str, token: str) -> defaultdict[str, list[str]]:
    """By field, the values in all groups that name `token`, or else in all groups for "*".

    Sitemaps belong to no group. Neither do content signals that come before the first one.
    """
    named: defaultdict[str, list[str]] = defaultdict(list)
    general: defaultdict[str, list[str]] = defaultdict(list)
    sitemaps: list[str] = []
    is_named = False
    for agents, values in _groups(text):
        sitemaps += values.pop("sitemap", ())
        if not agents:
            for chosen in (named, general):
                chosen["content-signal"] += values["content-signal"] + values["content-usage"]
        elif token and token.lower() in agents:
            is_named = True
            _merge(named, values)
        elif "*" in agents:
            _merge(general, values)
    chosen = named if is_named else general
    chosen["sitemap"] = sitemaps
    return chosen


def _groups(text: str) -> Iterator[tuple[set[str], defaultdict[str, list[str]]]]:
    """Each group's agents and values, after the lines that come before any agent."""
    agents: set[str] = set()
    values: defaultdict[str, list[str]] = defaultdict(list)
    takes_agents = False
    for name, value in _LINE.findall(_STRAY_START.sub("\n", text).replace("\r", "\n")):
        field, value = _FIELDS[name.lower()], value.strip()
        if field == "user-agent":
            if not takes_agents:
                yield agents, values
                agents, values, takes_agents = set(), defaultdict(list), True
            agent = _AGENT.match(value)
            agents.add(agent[0].lower() if agent else "")
            continue
        if value:
            values[field].append(value)
        # Only a rule ends a group's list of agents (RFC 9309, 2.2.4). A Crawl-delay counts as one,
        # since its author meant it for the agents above it.
        if field not in ("sitemap", "content-signal"):
            takes_agents = False
    yield agents, values


def _merge(into: defaultdict[str, list[str]], values: dict[str, list[str]]) -> None:
    for field, more in values.items():
        into[field] += more
