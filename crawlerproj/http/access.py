"""How a crawl presents itself, and what each host may be given or be."""

import logging
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import TYPE_CHECKING

from crawlerproj import __version__
from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import hostname, origin
from crawlerproj.http.content_coding import ACCEPT_ENCODING
from crawlerproj.http.proxies import Proxies

if TYPE_CHECKING:
    import ssl

logger = logging.getLogger(__name__)

DEFAULT_USER_AGENT = f"crawlerproj/{__version__}"

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


class Access:
    """Shared by all the requests of a run. A bad argument or proxy variable is a `UsageError`."""

    def __init__(
        self,
        user_agent: str = DEFAULT_USER_AGENT,
        *,
        verify: bool = True,
        ca_file: str | None = None,
        allow_private: bool = False,
        named_hosts: set[str] | None = None,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """`named_hosts` may grow later. The `environment` names the proxies."""
        self.user_agent = user_agent
        self.guessed_origins: set[str] = set()
        """The http origins that the user gave only without a scheme. They get no credentials."""
        self._has_warned = False
        self.common_headers = _checked(
            {"User-Agent": user_agent, "Accept": _ACCEPT, "Accept-Encoding": ACCEPT_ENCODING}
        )
        self._verify = verify
        self._ca_file = ca_file
        self._context: ssl.SSLContext | None = None
        self._allow_private = allow_private
        self._named_hosts = set() if named_hosts is None else named_hosts
        self._granted: dict[str, dict[str, str]] = {}
        self._granted_on_upgrade: dict[str, dict[str, str]] = {}
        self._proxies = Proxies(environment)
        if ca_file:
            from crawlerproj.http.trust import check_ca_file

            check_ca_file(ca_file)

    def name_host(self, host: str) -> None:
        """Note a host that the user named. It may have a private address."""
        self._named_hosts.add(host)

    def may_be_private(self, host: str) -> bool:
        return self._allow_private or host in self._named_hosts

    def grant(
        self,
        url: str,
        *,
        auth: tuple[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Send Basic auth and extra headers to this URL's scheme, host and port alone.

        What an http URL is granted also goes to https on the same host, as sites redirect there.
        """
        extra = _checked(headers or {})
        if auth:
            extra["Authorization"] = basic_auth(*auth)
        if not extra:
            return
        self._granted.setdefault(origin(url), {}).update(extra)
        if url.startswith("http:"):
            self._granted_on_upgrade.setdefault(hostname(url), {}).update(extra)

    @property
    def has_grants(self) -> bool:
        return bool(self._granted or self.guessed_origins)

    def headers_for(self, url: str) -> dict[str, str]:
        """A new dict, which the caller may add to. Names are in Title-Case."""
        return {**self.common_headers, **self.granted_to(url)}

    def granted_to(self, url: str) -> dict[str, str]:
        if not self._granted:
            return {}
        if origin(url) in self.guessed_origins:
            if origin(url) in self._granted:
                self.warn_of_withholding(url)
            return {}
        upgraded = self._granted_on_upgrade.get(hostname(url)) if url.startswith("https:") else None
        return {**(upgraded or {}), **self._granted.get(origin(url), {})}

    def warn_of_withholding(self, url: str) -> None:
        """Say, once in a run, that a guessed origin does not get the credentials."""
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "Credentials are not sent over plain http to a URL that was given without a "
                "scheme, as %s was. Write https:// before it, or http:// to send them anyway.",
                origin(url).removeprefix("http://"),
            )

    def ssl_context(self) -> "ssl.SSLContext":
        """Built on first use, since loading the authorities is slow."""
        if self._context is None:
            from crawlerproj.http.trust import client_context

            self._context = client_context(verify=self._verify, ca_file=self._ca_file)
        return self._context

    def proxy_for(self, url: str) -> str | None:
        """The proxy's URL. It may hold a password, so it must not be shown."""
        return self._proxies.for_url(url)


def basic_auth(user: str, password: str) -> str:
    pair = f"{user}:{password}".encode(errors="surrogateescape")
    return f"Basic {b64encode(pair).decode()}"


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    """The messages show no value, and no bad name either: it may be a whole "Name: secret"."""
    checked = {}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise UsageError("A header name may hold only letters, digits and marks such as - or _")
        if not _HEADER_VALUE.fullmatch(str(value)):
            raise UsageError(f"The {name} header must be one line of printable ASCII")
        checked[name.title()] = str(value).strip()
    return checked
