"""Finding a job's sitemaps, and turning each one into links."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

from crawlerproj.core.failures import GONE_STATUSES, FetchError, parse_errors, timeout_error
from crawlerproj.core.reply import Reply
from crawlerproj.core.urls import hostname, origin, request_target
from crawlerproj.frontier.jobs import final_record, find
from crawlerproj.frontier.keys import sitemap_key
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.http.content_coding import decode_body
from crawlerproj.items import Links
from crawlerproj.job.spec import JobSpec
from crawlerproj.scope.filters import OFFSITE, www_twin
from crawlerproj.seeds.sitemap import (
    MAX_SITEMAP_BYTES,
    Sitemap,
    looks_like_sitemap,
    parse_sitemap,
    sitemap_places,
)

logger = logging.getLogger(__name__)

_MAX_NESTING = 5
_MISSES_NAMED = 5
_NOT_IN_SCOPE = "nothing in scope"
_NESTED = f"sitemap nested over {_MAX_NESTING} deep"


class Sitemaps:
    def __init__(
        self, spec: JobSpec, named_by_robots: Callable[[str], list[str]], timeout: float
    ) -> None:
        self._spec = spec
        self._scope = spec.scope
        self._named_by_robots = named_by_robots
        self._timeout = timeout
        self._mapped_origins: set[str] = set()
        self._misses: dict[str, str] = {}
        """The first few sitemaps that were of no use, each with the reason."""
        self._gave_pages = False
        self._found_any = False

    def among(self, seeds: Iterable[Link]) -> Iterator[Link]:
        """Yield the start links, and /sitemap.xml after the first of each origin."""
        origins = set()
        for link in seeds:
            yield link
            if link.host and (where := origin(link.url)) not in origins:
                origins.add(where)
                yield from self.guesses([f"{where}/sitemap.xml"])

    def may_be_one(self, link: Link) -> bool:
        """Say whether a page that the user named is read as a sitemap, if it looks like one."""
        if not self._spec.reads_sitemaps or link.depth or link.purpose is not Purpose.PAGE:
            return False
        return bool(self._spec.start_url) or "sitemap" in link.url.lower()

    def of_origin(self, source: Link) -> Links:
        """When an origin in scope first answers, give /sitemap.xml and those of its robots.txt."""
        where = origin(source.url)
        if where in self._mapped_origins or not self._scope.covers_host(source.host, source.host):
            return Links(())
        self._mapped_origins.add(where)
        robots_txt = Link(b"", f"{where}/robots.txt", source.host)
        named = self._sitemaps(robots_txt, self._named_by_robots(source.url))
        start = self._spec.start_url
        in_folder = sitemap_places(where + request_target(start))[2:] if start else []
        guessed = self.guesses(url for url in in_folder if url != start)
        return Links([*self.guesses([f"{where}/sitemap.xml"]), *named, *guessed])

    def guesses(self, urls: Iterable[str]) -> list[Link]:
        """Return the links for sitemaps that need not exist. A build's lie under its base."""
        build = self._scope.build
        return [
            Link(sitemap_key(url), url, hostname(url), purpose=Purpose.SITEMAP)
            for url in urls
            if not build or build.path_of(url)
        ]

    async def read(self, link: Link, reply: Reply) -> Links:
        """Return the links of a sitemap. Raises `FetchError`."""
        if reply.truncated == "time":
            raise timeout_error(self._timeout)
        with parse_errors():
            body = decode_body(reply, MAX_SITEMAP_BYTES)
        sitemap = await asyncio.to_thread(parse_sitemap, body, link.url)
        if sitemap.pages or sitemap.sitemaps or looks_like_sitemap(body):
            return self._links_of(link, sitemap)
        self.note_miss(link, "lists no URL")  # Many sites answer any path with a page.
        return self._next_guess(link)

    async def read_if_one(self, link: Link, reply: Reply) -> Links:
        """Do the same for a start page, whose row will tell of any fault."""
        with suppress(FetchError):
            with parse_errors():
                body = decode_body(reply, MAX_SITEMAP_BYTES)
            if looks_like_sitemap(body):
                return self._links_of(link, await asyncio.to_thread(parse_sitemap, body, link.url))
        return Links(())

    def _links_of(self, source: Link, sitemap: Sitemap) -> Links:
        if sitemap.cut:
            logger.warning(
                "%s is damaged, or over a sitemap's size limit: read in part", source.url
            )
        if not (sitemap.pages or sitemap.sitemaps):
            self.note_miss(source, "lists no URL")
            return Links(())
        self._found_any = True
        home = self._home(source)
        if self._spec.start_url and not self._scope.covers_host(www_twin(home), home):
            # Many sitemaps spell the site's name the other way, and leave the rest to a redirect.
            sitemap.rename_host(www_twin(home), home)
        listed = [page.url for page in sitemap.pages]
        self._scope.vouch_for(listed)
        others = sitemap.translations if "assets" in self._spec.extras else []
        translations = [self._translation(source, url, home) for url in others]
        return Links(
            chain(self._entries(source, sitemap, home), translations),
            listed=listed + others,
            never_changing=[page.url for page in sitemap.pages if page.never_changes],
        )

    def failed(self, link: Link, error: FetchError) -> Links:
        if link.referrer or error.status not in GONE_STATUSES:
            logger.warning("cannot read the sitemap %s: %s", link.url, error.text)
        self.note_miss(link, error.text)
        return self._next_guess(link)

    def note_miss(self, link: Link, why: str) -> None:
        if len(self._misses) < _MISSES_NAMED:
            self._misses[link.url] = why

    def remarks(self) -> Iterator[tuple[str, str]]:
        """Name this run's misses. A guess that missed is no news once another has hit."""
        for url, why in self._misses.items():
            if not self._gave_pages or why.startswith(_NOT_IN_SCOPE):
                yield "Sitemap" if self._found_any else "No sitemap", f"{url} ({why})"

    def _next_guess(self, missed: Link) -> Links:
        first, second, *_ = sitemap_places(asked := (*missed.chain, missed.url)[0])
        return Links(self.guesses([second]) if asked == first else [])

    def redirect(self, source: Link, target: str) -> Links:
        link = self._sitemap(source, target, source.depth, anywhere=True)
        link.chain = (*source.chain, source.url)
        return Links((), redirect=link)

    def _entries(self, source: Link, sitemap: Sitemap, home: str) -> Iterator[Link]:
        scope, taken, refusal = self._scope, 0, None
        is_elsewhere = not scope.covers_host(source.host, source.host)
        for url in (page.url for page in sitemap.pages):
            host = hostname(url)
            is_trusted = is_elsewhere or host == home
            refusal = scope.link_refusal(url, host, 1, host if is_trusted else source.host)
            taken += refusal is None
            yield Link(scope.key(url), url, host, 1, source.url, refusal=refusal)
        if taken:
            self._gave_pages = True
        elif sitemap.pages:
            self.note_miss(source, f"{_NOT_IN_SCOPE}: {sitemap.pages[-1].url}, for one, {refusal}")
        yield from self._sitemaps(source, sitemap.sitemaps)

    def _translation(self, source: Link, url: str, home: str) -> Link:
        link = Link(self._scope.key(url), url, hostname(url), 1, source.url)
        self._scope.judge(link, home)
        return link

    def _home(self, sitemap: Link) -> str:
        """Return the host on which the site lives: where the start URL's redirects end."""
        reader, url = self._scope.reader, self._spec.start_url
        if reader and url and (start := find(reader, url)) and start.visit:
            return final_record(reader, start).link.host
        # The start page is still on its way.
        return (
            hostname(sitemap.referrer) if sitemap.referrer and not sitemap.chain else sitemap.host
        )

    def _sitemaps(self, source: Link, urls: Iterable[str]) -> list[Link]:
        depth = source.depth + 1 if source.is_sitemap else 0
        return [self._sitemap(source, url, depth, anywhere=not depth) for url in urls]

    def _sitemap(self, source: Link, url: str, depth: int, *, anywhere: bool) -> Link:
        """A site may keep its sitemaps on another host, by its robots.txt or by a redirect."""
        link = Link(
            sitemap_key(url), url, hostname(url), depth, source.url, purpose=Purpose.SITEMAP
        )
        if not (
            anywhere or link.host == source.host or self._scope.covers_host(link.host, link.host)
        ):
            link.refusal = OFFSITE
            self.note_miss(link, OFFSITE)
        elif depth > _MAX_NESTING:
            link.refusal = _NESTED
        else:
            link.refusal = self._scope.action_refusal(url)
        return link
