"""The key under which two spellings of one URL count as the same page.

The key is never requested. Merging two pages loses one, while missing a merge costs one fetch, so
only what cannot choose a page is dropped: `ref`, `source`, `sid` and their like stay.
"""

import re
import string

from crawlerproj.core.urls import (
    PLAIN_ORIGIN,
    PLAIN_PATH,
    origin,
    resolve,
    route_of,
    without_fragment,
)

_ALREADY_CANONICAL = re.compile(rf"{PLAIN_ORIGIN}/{PLAIN_PATH}", re.ASCII)

_TRACKING = (
    r"utm_(?!zone|east|north|[enxy]\b)\w+"  # UTM is also a map grid.
    r"|[gd]clid|gclsrc|[gw]braid|gad_source|srsltid|_ga|_gl|fbclid|igshid|msclkid|twclid"
    r"|ttclid|yclid|li_fat_id|mc_[ce]id|_hsenc|_hsmi|__hs(?:tc|sc|fp)|mkt_tok"
)
_SESSION = r"jsessionid|phpsessid|aspsessionid[a-z]*"
_COLDFUSION = re.compile(r"cf(id|token)(?:=[^;]*)?", re.IGNORECASE)
"""Together they are a session, whatever their values."""
# These names also number the sessions of a conference or a parliament. So the value must look
# random, and be neither a UUID nor a 24-digit database id.
_OPAQUE_SESSION = r"(?:session_?id|sessid)=(?=\d*[a-z])(?=[a-z]*\d)[a-z\d]{26,}"
# These name a session more often, so any long value that is no number will do.
_SHOP_SESSION = r"(?:oscsid|zenid)=(?=\d*[a-z])[a-z\d]{22,}"
NOISE = re.compile(
    rf"(?:{_TRACKING}|{_SESSION})(?:=[^;]*)?|{_OPAQUE_SESSION}|{_SHOP_SESSION}", re.IGNORECASE
)
_FORMER_NOISE = re.compile(r"(?i)(?<=[?&])(?:cfid|cftoken|oscsid|zenid)(?:=[^;&]*)?(?![^&])")
# Java's ";jsessionid=..." after a segment, and ASP.NET's "/(S(...))" before the path.
_SESSION_IN_PATH = re.compile(r"(?i:;jsessionid=[^/;]*)|^(?:/\(S\([a-z0-5]{24}\)\))+(?=/)")

_ESCAPE = re.compile("%[0-9a-fA-F]{2}")
_STRAY_PERCENT = re.compile("%(?![0-9a-fA-F]{2})")
_UNRESERVED = {f"%{ord(char):02X}": char for char in string.ascii_letters + string.digits + "-._~"}


def canonical(url: str) -> str:
    """The key of an absolute URL. A text that is no http(s) URL is its own key."""
    return url if _ALREADY_CANONICAL.fullmatch(url) else _rewrite(url)


def canonical_view(url: str) -> str:
    """The same with its hash route, which a browser shows as a page of its own."""
    return canonical(url) + route_of(url)


def former_canonical(url: str) -> str | None:
    """Return the URL's key in job formats 1 and 2, if that was another."""
    if "?" not in url or not _FORMER_NOISE.search(url):
        return None
    former = canonical(_FORMER_NOISE.sub("", key := canonical(url)))
    return former if former != key else None


def _rewrite(url: str) -> str:
    parsed = resolve(url, "about:blank")
    if parsed is None:
        return url
    root = origin(parsed)
    path, _, query = without_fragment(parsed)[len(root) :].partition("?")
    path, sessions = _SESSION_IN_PATH.subn("", _normalize_escapes(path))
    parameters = [_normalize_escapes(parameter) for parameter in query.split("&") if parameter]
    if len({found[1].lower() for found in map(_COLDFUSION.fullmatch, parameters) if found}) == 2:
        parameters = [each for each in parameters if not _COLDFUSION.fullmatch(each)]
    # By name alone: the order of one name's values can matter.
    kept = sorted(
        (parameter for parameter in parameters if not NOISE.fullmatch(parameter)),
        key=lambda parameter: parameter.partition("=")[0],
    )
    key = f"{root}{path}?{'&'.join(kept)}" if kept else root + path
    # Taking a session id out of the path can uncover a ".." segment.
    return _rewrite(key) if sessions else key


def _normalize_escapes(text: str) -> str:
    """Spell "%7e" as "~" and "%2f" as "%2F", which RFC 3986 (6.2.2) holds to be equal."""
    if "%" not in text or _STRAY_PERCENT.search(text):
        return text
    return _ESCAPE.sub(lambda found: _UNRESERVED.get(escape := found[0].upper(), escape), text)
