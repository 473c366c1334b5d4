"""A redis:// or rediss:// URL, taken apart."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from crawlerproj.core.errors import UsageError

_FORM = "redis[s]://[[user]:password@]host[:port][/database][?crawl=NAME]"
_CRAWL_NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TLS_CHOICES: dict[str, dict[str, object]] = {
    "ssl_cert_reqs": {"required": "required", "none": "none"},
    "ssl_check_hostname": {"true": True, "false": False},
}
_SOCKET_TIMEOUT = 10


@dataclass(frozen=True, slots=True)
class Address:
    crawl: str
    label: str
    """The job's name in messages. It has no credentials."""
    database: int
    options: dict[str, Any] = field(repr=False)
    """Arguments that suit each of redis-py's clients."""

    def cluster_options(self) -> dict[str, Any]:
        """Return the options for a cluster client. It cannot select a database, even on Valkey."""
        if self.database:
            raise UsageError(f"{self.label} is on a cluster, where a job must be in database 0")
        return self.options


def parse_address(url: str) -> Address:
    """No message quotes the URL: in a malformed one, any part may be the password."""
    try:
        parts = urlsplit(url)
        port = parts.port or 6379
        database = int(parts.path.strip("/") or 0)
    except ValueError:
        parts = urlsplit("")
    stray_credentials = "@" in parts.query or "@" in parts.fragment
    if parts.scheme not in ("redis", "rediss") or not parts.hostname or stray_credentials:
        raise UsageError(f"a Redis URL has the form {_FORM}, with the password percent-encoded")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    crawl = query.pop("crawl", "default")
    if not _CRAWL_NAME.fullmatch(crawl):
        raise UsageError("a crawl's name on Redis is 1 to 64 letters, digits, '_', '.' or '-'")
    tls = _tls_options(query)
    if tls and parts.scheme != "rediss":
        raise UsageError("TLS options need a rediss:// URL")
    options = {
        "host": parts.hostname,
        "port": port,
        "username": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
        "ssl": parts.scheme == "rediss",
        "protocol": 2,
        "socket_timeout": _SOCKET_TIMEOUT,
        "socket_connect_timeout": _SOCKET_TIMEOUT,
        **tls,
    }
    label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/{database}?crawl={crawl}"
    return Address(crawl, label, database, options)


def _tls_options(query: dict[str, str]) -> dict[str, object]:
    options: dict[str, object] = {}
    for name, value in query.items():
        if name in _TLS_FILES:
            if not Path(value).is_file():
                raise UsageError(f"the Redis URL's {name} names no file: {value}")
            options[name] = value
        elif name in _TLS_CHOICES:
            choices = _TLS_CHOICES[name]
            if value.lower() not in choices:
                raise UsageError(f"the Redis URL's {name} is {' or '.join(choices)}")
            options[name] = choices[value.lower()]
        else:
            known = ", ".join(["crawl", *_TLS_FILES, *_TLS_CHOICES])
            raise UsageError(f"a Redis URL takes only these options: {known}")
    return options


def with_crawl(url: str, crawl: str) -> str:
    """The URL of another job on the same server."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query, keep_blank_values=True)) | {"crawl": crawl}
    return parts._replace(query=urlencode(query)).geturl()
