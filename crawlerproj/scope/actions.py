"""Guessing which links would change something for a user who is logged in."""

import re
from urllib.parse import parse_qsl, unquote

from crawlerproj.core.url_families import FORGERY_TOKEN_NAME
from crawlerproj.core.urls import request_target

ACTION = "looks like an action"

_LOGOUT = re.compile(
    r"(?:(?:do|user|account|wp|sso|saml|auth) )?"
    r"(?:(?:log|sign) ?(?:out|off)|abmelden|d[eé]connexion|cerrar sesi[oó]n|end ?session)"
    r"(?: (?:all|user|now|action|page|everywhere))?"
)
_LOGIN = re.compile(r"(?:(?:do|user|account|wp) )?(?:log|sign) ?(?:in|on)")
_VERBS = frozenset(
    """delete del remove destroy erase purge trash untrash drop clear empty reset revert rollback
    restore undo undelete cancel revoke disable enable activate deactivate suspend ban unban unblock
    unlock approve unapprove reject accept decline publish unpublish unarchive subscribe unsubscribe
    unfollow unwatch unlike unstar vote upvote downvote toggle mark markread dismiss impersonate
    restart reboot shutdown uninstall draftdel""".split()  # noqa: SIM905
)
_VERBS_OR_NOUNS = frozenset(
    """add admin save edit update set move rename copy send confirm close reopen archive block lock
    watch follow like star flag spam join leave install run start stop kill
    apply""".split()  # noqa: SIM905
)
"""These also name pages, so they count only as a command, or when they are done to a number."""
_THINGS = frozenset(
    """account all cache cart comment data everything file item message page password post profile
    read session setting user""".split()  # noqa: SIM905
)
_COMMANDS = frozenset(
    {"do", "action", "act", "a", "op", "cmd", "command", "task", "mode", "method"}
)
_MANUALS = frozenset(
    """doc docs documentation manual help guide guides reference tutorial tutorials faq kb commands
    tag tags""".split()  # noqa: SIM905
)
_TITLED = frozenset({"wiki", "blog", "articles", "news", "category", "topics"})
"""The segment after one of these is a title."""
_ANY_TOKEN = re.compile(r"(?:tok|token|key|hash|sig|auth|sid)=[^&]|[=/](?=[a-z]*+\d)[a-z\d]{16}")
_EXTENSION = re.compile(r"\.(?:php|aspx?|ashx|jsp|cgi|pl|do|action|cfm|html?)$")
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+")
_ID = re.compile(r"\d+|[\da-f-]{16,}")


def is_marked_action(url: str, mark: str) -> bool:
    """By the link's markup: see `Document.marked`."""
    return mark != "nofollow" or _ANY_TOKEN.search(request_target(url).lower()) is not None


def is_action(url: str) -> bool:
    """By the URL alone."""
    segments, parameters = _parts(url)
    return (
        is_logout(url)
        or any(_parameter_acts(name, value) for name, value in parameters)
        or any(_segment_acts(segments, at, bool(parameters)) for at in range(len(segments)))
    )


def is_logout(url: str) -> bool:
    return _names(_LOGOUT, url)


def is_login(url: str) -> bool:
    return _names(_LOGIN, url)


def _names(deed: re.Pattern[str], url: str) -> bool:
    segments, parameters = _parts(url)
    names = [each for at, each in enumerate(segments) if not _is_topic(segments, at)]
    for name, value in parameters:
        names += [name] if name.lower() in ("q", "s", "query", "search", "tag") else [name, value]
    names = [_EXTENSION.sub("", name).rpartition(":")[2].rpartition("/")[2] for name in names]
    return any(deed.fullmatch(" ".join(_words(name))) for name in names)


def _parameter_acts(name: str, value: str) -> bool:
    words = _words(name)
    if FORGERY_TOKEN_NAME.search(name.lower()):
        return bool(value)
    if words and (words[0] in _VERBS or words[:2] == ["add", "to"]):
        return True
    if _COMMANDS.isdisjoint(words[:1] + words[-1:]):
        return False
    command = _words(value) + words[1:]
    return not (_VERBS.isdisjoint(command) and _VERBS_OR_NOUNS.isdisjoint(command))


def _segment_acts(segments: list[str], at: int, has_query: bool) -> bool:
    segment = segments[at]
    words = _words(_EXTENSION.sub("", segment))
    if not words or (_is_topic(segments, at) and not has_query):
        return False
    is_last = at == len(segments) - 1
    before_id = has_query if is_last else bool(_ID.fullmatch(segments[at + 1]))
    after_id = is_last and at > 0 and bool(_ID.fullmatch(segments[at - 1]))
    if words[0] in _VERBS:
        is_static = segment.endswith((".html", ".htm"))
        is_bare = len(words) == 1 or (len(words) == 2 and words[1].removesuffix("s") in _THINGS)
        return len(words) <= 3 if before_id else is_bare and not is_static
    if words[0] in _VERBS_OR_NOUNS:
        in_cart = words[0] == "add" and not {"cart", "basket"}.isdisjoint(words + segments)
        return in_cart or (len(words) == 1 and after_id)
    return len(words) == 2 and words[1] in _VERBS and (before_id or after_id)


def _is_topic(segments: list[str], at: int) -> bool:
    """Whether the segment names what a page is about."""
    above = [each.lower() for each in segments[:at]]
    if segments[at].startswith("Special:") or any(map(_ID.fullmatch, above[-1:])):
        return False
    is_title = at == len(segments) - 1 and not segments[at].isdigit()
    return is_title and (not _MANUALS.isdisjoint(above) or not _TITLED.isdisjoint(above[-1:]))


def _parts(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    path, _, query = request_target(url).partition("?")
    segments = [unquote(each.partition(";")[0]) for each in path.split("/") if each]
    return segments, parse_qsl(query.replace(";", "&"), keep_blank_values=True)


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]
