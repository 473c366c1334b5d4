"""A cookies.txt file, as curl, wget and browser extensions write it."""

import io
import logging
import os
import re
import time
from pathlib import Path

from crawlerproj.core.errors import UsageError
from crawlerproj.core.text_file import UnreadableFileError, read_lines
from crawlerproj.core.urls import hostname, repair

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 16 * 1024 * 1024

_HTTP_ONLY = "#HttpOnly_"
# Tabs part the fields, but copying a file through a terminal or an editor turns them into spaces.
_COOKIE = re.compile(
    r"(?P<domain>[^\s/@;]++)\s++(?P<subdomains>TRUE|FALSE)\s++(?P<path>/[^;\x00-\x1f\x7f]{0,1024}?|)\s?"
    r"(?<=\s)(?P<secure>TRUE|FALSE)(?:\s++(?P<expires>-?[0-9]++(?:\.[0-9]++)?))?"
    r"\s+?(?P<name>(?<=[0-9]\t)[^;=\x00-\x1f\x7f]*+(?=\t)|[^;=\x00-\x20\x7f]++)"
    r"\s*+(?P<value>[^;\x00-\x1f\x7f]*+)",
    re.IGNORECASE,
)


def read_cookies_file(path: str | os.PathLike[str]) -> list[tuple[str, str]]:
    """Each live cookie as a URL and the Set-Cookie line by which that URL would have set it.

    Raises UsageError, whose text never holds a part of the file: cookies are passwords.
    """
    cookies, expired = [], 0
    for number, line in enumerate(_lines_of(path), 1):
        flag = "; HttpOnly" if line.strip().startswith(_HTTP_ONLY) else ""
        line = line.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        fields = _COOKIE.fullmatch(line)
        url = fields and _site_url(fields["domain"])
        if not fields or not url:
            raise _refusal(
                path,
                f"line {number} is not domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name "
                "and value; export the cookies in the Netscape cookies.txt format",
            )
        expires = float(fields["expires"] or 0)  # 0 is a cookie that lasts for the session.
        if 0 < expires <= time.time():
            expired += 1
        else:
            cookies.append((url, _set_cookie_line(fields, hostname(url), expires) + flag))
    if not cookies:
        raise _refusal(path, "all its cookies have expired" if expired else "it holds no cookie")
    if expired:
        logger.warning("Expired cookies in %s, which are not sent: %d", path, expired)
    return cookies


def _lines_of(path: str | os.PathLike[str]) -> list[str]:
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableFileError(f"it is over {MAX_FILE_BYTES >> 20} MiB")
        return list(read_lines(io.BytesIO(data)))
    except (OSError, UnreadableFileError) as error:
        raise _refusal(path, getattr(error, "strerror", None) or str(error)) from None


def _refusal(path: str | os.PathLike[str], reason: str) -> UsageError:
    return UsageError(f"Cannot read the cookies file {path}: {reason}")


def _site_url(domain: str) -> str | None:
    is_ipv6 = domain.count(":") > 1 and not domain.startswith("[")
    return repair(f"https://[{domain}]/" if is_ipv6 else f"https://{domain.removeprefix('.')}/")


def _set_cookie_line(fields: re.Match[str], host: str, expires: float) -> str:
    pair = f"{fields['name']}={fields['value']}".removeprefix("=")  # A cookie may have no name.
    parts = [pair, f"Path={fields['path'].strip() or '/'}"]
    if fields["subdomains"].upper() == "TRUE" or fields["domain"].startswith("."):
        parts.append(f"Domain={host}")
    if fields["secure"].upper() == "TRUE":
        parts.append("Secure")
    if expires > 0:
        parts.append(f"Max-Age={expires - time.time():.0f}")
    # A header's text holds one character for each byte.
    return "; ".join(parts).encode(errors="replace").decode("latin-1")
