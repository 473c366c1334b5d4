"""Counts and URLs as people read them."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from crawlerproj.core.secrecy import HIDDEN, is_secret_name

PUNYCODE_LABEL = re.compile(r"(?<=[/.])xn--[a-z0-9-]{1,59}")
_ESCAPED_NON_ASCII = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)
_HOST = re.compile(r"https?://[^/?#]*")
_PARAMETER = re.compile(r"""([?&;#][\w%\[\].-]{1,80}+)=[^\s&;#,)"'”\\<>]++""")
_is_secret_name = lru_cache(maxsize=1024)(is_secret_name)


def without_secrets(text: str) -> str:
    """Hide the values of parameters such as `?token=`, in plain text or in any report's format."""
    return _PARAMETER.sub(
        lambda found: f"{found[1]}={HIDDEN}" if _is_secret_name(found[1]) else found[0], text
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable(url: str) -> str:
    """With its non-Latin letters as letters. What would be invisible or unclear stays escaped."""
    if "xn--" in url:
        url = _HOST.sub(
            lambda host: PUNYCODE_LABEL.sub(lambda m: unicode_label(m[0]), host[0]), url
        )
    return _ESCAPED_NON_ASCII.sub(_letters, url) if "%" in url else url


def unicode_label(label: str) -> str:
    with suppress(UnicodeError):
        if (text := label.removeprefix("xn--").encode().decode("punycode")).isprintable():
            return text
    return label


def _letters(escaped: re.Match[str]) -> str:
    text = unquote(escaped[0])
    return text if text.isprintable() and "\ufffd" not in text else escaped[0]
