"""`scrapy crawl site`: every URL that can be reached on one hostname."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from scrapy.crawler import Crawler
from scrapy.http import Response

from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import redact, repair
from crawlerproj.engine.meta import LINK
from crawlerproj.engine.parts import access_of, committer_of, options_of
from crawlerproj.frontier.model import Link, Purpose
from crawlerproj.items import Links
from crawlerproj.options import Options, parse_switch
from crawlerproj.scope.filters import UrlFilter
from crawlerproj.scope.site import SiteScope
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.spiders.base import BaseSpider
from crawlerproj.spiders.discovery import Discovery
from crawlerproj.spiders.domain_hosts import TOO_MANY_HOSTS, DomainHosts
from crawlerproj.spiders.hints import Hints
from crawlerproj.spiders.pages import PageReading
from crawlerproj.spiders.plans import SitePlan, WebPlan
from crawlerproj.spiders.traps import TrapWatch, trap_remarks

_Plan = TypeVar("_Plan", bound=WebPlan)


class SiteSpider(BaseSpider):
    name = "site"
    _arguments: ClassVar[tuple[str, ...]] = (
        *("start_url", "sitemap", "allow", "deny"),
        *("assets", "outside", "subdomains", "within", "render", "tdmrep"),
    )
    _defaults: ClassVar[dict[str, object]] = {"DOWNLOAD_TIMEOUT": 30, "HOST_PAGE_LIMIT": 1_000_000}
    job_plan: WebPlan

    start_url: str | None = None
    sitemap: str | bool = False
    allow: str | Sequence[str] | None = None
    deny: str | Sequence[str] | None = None
    assets: str | bool = False
    outside: str | bool = False
    subdomains: str | bool = False
    within: str | None = None

    def parse(self, response: Response, **kwargs: Any) -> Any:
        page = self.read(response)
        yield page.row
        yield self._discovery.links_of(page)

    def parse_redirect(self, response: Response, link: Link, target: str) -> Iterable[Any]:
        yield self._rows.of_status(response, target)
        yield Links((), redirect=self._discovery.redirect(link, target))

    def _parse_other(self, response: Response) -> Iterable[Any]:
        return SiteSpider.parse(self, response)  # type: ignore[no-any-return]

    @cached_property
    def _discovery(self) -> Discovery:
        return Discovery(self.job_plan, self._traps, options_of(self.crawler).limits.depth)

    @cached_property
    def _traps(self) -> TrapWatch | None:
        if not options_of(self.crawler).detects_traps:
            return None
        return TrapWatch(committer_of(self.crawler))

    @cached_property
    def _domain_hosts(self) -> DomainHosts | None:
        plan = self.job_plan
        if not plan.domain_host_limit:
            return None
        return DomainHosts(committer_of(self.crawler), plan.domain_host_limit, plan.seeds.hosts)

    def _prepare(self, crawler: Crawler) -> None:
        super()._prepare(crawler)
        self._hints = Hints(self.job_plan)
        self.job_plan.remarkers += [trap_remarks, self._hints.remarks]
        self.job_plan.last_check = self._last_check

    async def _last_check(self, link: Link, is_revisit: bool) -> str | None:
        if link.purpose is not Purpose.PAGE:
            return None
        hosts = None if is_revisit or not link.depth else self._domain_hosts
        if hosts and await hosts.refused_among([link.host]):
            return TOO_MANY_HOSTS
        return await self._traps.refusal(link, is_revisit=is_revisit) if self._traps else None

    async def _read_page(self, response: Response) -> PageReading:
        traps, link = self._traps, response.meta[LINK]
        is_checked = traps is not None and traps.wants_phrases(link)
        page = await self._rows.read_on_any_core(response, with_phrases=is_checked)
        if traps and is_checked:
            page.is_stale = traps.is_stale(page, response)
        if self._domain_hosts and (hosts := self._discovery.other_hosts(page)):
            # Before they are queued, or each would be asked for its robots.txt.
            page.surplus_hosts = await self._domain_hosts.refused_among(hosts)
        if not link.depth:
            self._hints.note_start(page, response)
        return page

    def _plan(self) -> WebPlan:
        seeds = self._start_url_as_seed() if self.start_url else self._no_seeds("-a start_url=URL")
        plan = self._crawl_plan(SitePlan, "site", seeds)
        plan.outside = parse_switch("outside", self.outside)
        subdomains = parse_switch("subdomains", self.subdomains)
        if start := repair(self.start_url or ""):
            plan.scope = SiteScope.parse(start, subdomains=subdomains, within=self.within)
        return plan

    def _crawl_plan(self, kind: type[_Plan], name: str, seeds: SeedList) -> _Plan:
        options, sitemap = Options.read(self.settings), parse_switch("sitemap", self.sitemap)
        plan = kind(name, seeds, access_of(self.crawler), options, sitemap=sitemap)
        plan.url_filter = UrlFilter.parse(self.allow, self.deny)
        plan.assets = parse_switch("assets", self.assets)
        return plan

    def _start_url_as_seed(self) -> SeedList:
        url = self.start_url or ""
        if repair(url) is None:
            raise UsageError(f"start_url={redact(url)} is no http or https URL")
        return SeedList([url])
