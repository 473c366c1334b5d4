"""The key by which replay tools look a URL up in an index."""

import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

_WWW = re.compile(r"^www\d*\.")
_SESSION_ID = re.compile(r"(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}(?:&|$)")
_UNESCAPED = "!\"$&'()*+,/:;<=>?@[\\]^`{|}"


def surt(url: str) -> str:
    """`https://www.Example.org/A/?b=1&a=2` gives `org,example)/a?a=2&b=1`, as in pywb."""
    parts = urlsplit(url)
    labels = _WWW.sub("", (parts.hostname or "").strip(".")).split(".")
    port = f":{parts.port}" if parts.port else ""
    path = "/".join(segment for segment in _plain(parts.path).split("/") if segment)
    arguments = _SESSION_ID.sub("", _plain(parts.query)).split("&")
    query = "&".join(sorted(arguments, key=lambda argument: argument.split("=", 1)))
    return f"{','.join(reversed(labels))}{port})/{path}{'?' if query else ''}{query}"


def _plain(text: str) -> str:
    """In lower case, and escaped just once, only where it must be."""
    raw = text.encode()
    while raw != (unescaped := unquote_to_bytes(raw)):
        raw = unescaped
    return quote(raw, safe=_UNESCAPED).lower()
