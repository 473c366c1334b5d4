"""Noticing that a crawl which began logged in no longer is."""

import logging
import re
from collections.abc import Sequence

from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.scope.actions import is_login, is_logout
from crawlerproj.scope.scopes import Scope

logger = logging.getLogger(__name__)

LOGIN_EXPIRED = "the login has expired"
TO_THE_LOGIN = "to the login page"
"""In the error of a page that worked, and now redirects there."""
_SIGNS_NEEDED = 3
_MAY_BE_EITHER = re.compile(r"log|sign|abmelden|connexion|sesi|session", re.IGNORECASE)


class SessionWatch:
    """One page may be closed to this account, so it takes a few signs, or one on a start URL."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._signs = 0
        self._was_offered_logout = False
        self._warned = False

    def note_response(self, link: Link, status: int, target: str | None) -> None:
        if not self._watches(link):
            return
        if status == 401:
            self._note_sign(link, "answers 401")
        elif target and is_login(target) and not is_login(link.url):
            self._note_sign(link, "redirects to a login page")

    def note_links(self, link: Link, urls: Sequence[str]) -> None:
        if not self._watches(link):
            return
        urls = list(filter(_MAY_BE_EITHER.search, urls))
        if any(map(is_logout, urls)):
            self._signs, self._was_offered_logout = 0, True
        elif self._was_offered_logout and any(map(is_login, urls)):
            self._note_sign(link, "offers a login, where earlier pages offered a logout")

    def _watches(self, link: Link) -> bool:
        return self._scope.is_logged_in and link.purpose is Purpose.PAGE

    def _note_sign(self, link: Link, sign: str) -> None:
        self._signs += 1
        if not self._warned and (self._signs >= _SIGNS_NEEDED or not link.depth):
            self._warned = True
            logger.warning(
                "The session seems lost: %s %s. Renew the cookies or credentials, and run again "
                "with --again.",
                *(link.url, sign),
            )
