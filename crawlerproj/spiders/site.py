"""`scrapy crawl site`: every URL that can be reached on one hostname."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

from scrapy.http import Response

from crawlerproj.frontier.model import Link
from crawlerproj.items import Links
from crawlerproj.job.spec import JobSpec
from crawlerproj.scope.build import Build
from crawlerproj.scope.discovery import Discovery
from crawlerproj.scope.page import Page
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.spiders.arguments import build_of, seed_of, seed_of_folder, site_spec
from crawlerproj.spiders.base import BaseSpider


class SiteSpider(BaseSpider):
    name = "site"

    start_url: str | None = None
    allow: str | Sequence[str] | None = None
    deny: str | Sequence[str] | None = None
    assets: str | bool = False
    outside: str | bool = False
    subdomains: str | bool = False
    within: str | None = None
    base: str | None = None
    _folder: str | None = None

    _arguments: ClassVar[tuple[str, ...]] = (
        *("start_url", "sitemap", "allow", "deny", "base"),
        *("assets", "outside", "subdomains", "within", "render", "wait_for", "tdmrep"),
    )
    _defaults: ClassVar[dict[str, object]] = {"DOWNLOAD_TIMEOUT": 30, "HOST_PAGE_LIMIT": 1_000_000}

    def parse(self, response: Response, **kwargs: Any) -> Any:
        page = self.read(response)
        yield page.row
        yield Links(self._discovery.links_on(page))

    def parse_redirect(self, response: Response, link: Link, target: str) -> Iterable[Any]:
        yield self._rows.of_status(response, target)
        yield Links((), redirect=self._discovery.redirect(link, target))

    def _parse_other(self, response: Response) -> Any:
        """Follow what a style sheet or a script names, too."""
        return SiteSpider.parse(self, response)

    async def _read_ahead(self, response: Response, link: Link) -> Page:
        for_traps = self._discovery.checks_for_traps(link)
        page = await self._rows.read_ahead(response, with_phrases=for_traps)
        await self._discovery.examine(page, for_traps=for_traps)
        return page

    @cached_property
    def _discovery(self) -> Discovery:
        return Discovery(self.job_spec.scope, self.job_spec.start_url)

    @cached_property
    def _build(self) -> Build | None:
        return build_of(self)

    def _read_seeds(self) -> SeedList:
        if self._build and self._build.folder:
            return seed_of_folder(self._build)
        return seed_of(self.start_url) if self.start_url else self._no_seeds("-a start_url=URL")

    def _describe_job(self, seeds: SeedList) -> JobSpec:
        return site_spec(self, seeds, self._build)
