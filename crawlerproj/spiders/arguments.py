"""From each built-in spider's arguments to its scope and the facts about its job."""

from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from crawlerproj.core.errors import UsageError
from crawlerproj.core.secrecy import is_secret_name
from crawlerproj.core.urls import hostname, redact, repair
from crawlerproj.job.spec import JobSpec
from crawlerproj.options import Options, parse_switch
from crawlerproj.scope.build import NO_BASE, Build, folder_url, read_base
from crawlerproj.scope.filters import UrlFilter
from crawlerproj.scope.scopes import ListScope, Scope, SiteScope, WebScope, folder_of
from crawlerproj.seeds.seed_list import SeedList

if TYPE_CHECKING:
    from crawlerproj.spiders.base import BaseSpider
    from crawlerproj.spiders.site import SiteSpider


def seed_of(start_url: str) -> SeedList:
    if repair(start_url) is None:
        raise UsageError(f"start_url={redact(start_url)} is no http or https URL")
    return SeedList([start_url])


def build_of(spider: "SiteSpider") -> Build | None:
    """Return the folder or the preview server that answers in the place of the site."""
    if spider.base is None and spider._folder is None:
        return None
    if parse_switch("subdomains", spider.subdomains):
        raise UsageError("a folder or a preview server has no subdomains: leave that option out")
    base = NO_BASE if spider.base is None else read_base(spider.base)
    if spider._folder is not None:
        return Build(base, folder=spider._folder)
    return Build(base, preview=folder_url(seed_of(spider.start_url or "").first_url or ""))


def seed_of_folder(build: Build) -> SeedList:
    first = build.base if build.file_of(build.base) else next(build.pages(), None)
    if first is None:
        raise UsageError(f"the folder {build.folder} has no HTML file: build the site first")
    return SeedList([first])


def site_spec(spider: "SiteSpider", seeds: SeedList, build: Build | None) -> JobSpec:
    start, limits = seeds.first_url, Options.read(spider.settings).limits
    start = build.published(start) if start and build else start
    has_subdomains = parse_switch("subdomains", spider.subdomains)
    scope = SiteScope(
        named_hosts=seeds.hosts | {hostname(build.base)} if build else seeds.hosts,
        limits=replace(limits, detects_traps=False) if build and build.folder else limits,
        url_filter=UrlFilter.parse(spider.allow, spider.deny),
        build=build,
        checks_outside=parse_switch("outside", spider.outside),
        domain=hostname(start).removeprefix("www.") if start and has_subdomains else None,
        folder=folder_of(spider.within, start) if start and spider.within else None,
    )
    spec = _spec(spider, "site", seeds, scope, start, "assets", "outside")
    return replace(spec, identity={**spec.identity, "start": build.base}) if build else spec


def web_spec(spider: "SiteSpider", seeds: SeedList) -> JobSpec:
    scope = WebScope(
        named_hosts=seeds.hosts,
        limits=Options.read(spider.settings).limits,
        url_filter=UrlFilter.parse(spider.allow, spider.deny),
    )
    return _spec(
        spider, "web", seeds, scope, seeds.first_url if seeds.count == 1 else None, "assets"
    )


def list_spec(spider: "BaseSpider", seeds: SeedList) -> JobSpec:
    scope = ListScope(named_hosts=seeds.hosts, limits=Options.read(spider.settings).limits)
    return _spec(spider, "urls", seeds, scope, None)


def _spec(
    spider: "BaseSpider", kind: str, seeds: SeedList, scope: Scope, start: str | None, *extras: str
) -> JobSpec:
    """`extras` are the switches that the spider has besides `render` and `tdmrep`."""
    scope.is_logged_in = bool(seeds.logins) or _has_credentials(spider)
    headers = spider.settings.getdict("DEFAULT_REQUEST_HEADERS")
    may_send_secrets = scope.is_logged_in or any(map(is_secret_name, headers))
    switches = ("render", "tdmrep", *extras)
    if not parse_switch("render", spider.render):
        if spider.wait_for is not None:
            raise UsageError("--wait-for needs --render")
    elif not (find_spec("playwright") and find_spec("psutil")):
        raise UsageError("render=1 needs the `render` extra: crawlerproj[render]")
    return JobSpec(
        identity={
            "spider": kind,
            "start": start or f"a list of {seeds.count} URLs ({seeds.digest})",
        },
        scope=scope,
        is_built_in=True,
        start_url=start,
        required_hosts=scope.named_hosts if isinstance(scope, SiteScope) else (),
        input_file=seeds.source,
        first_url=seeds.first_url,
        logins=seeds.logins,
        guessed_origins=seeds.guessed_origins() if may_send_secrets else frozenset(),
        extras=frozenset(name for name in switches if parse_switch(name, getattr(spider, name))),
        wait_for=spider.wait_for,
        reads_sitemaps=parse_switch("sitemap", spider.sitemap),
        is_audit=spider._audits,
    )


def _has_credentials(spider: "BaseSpider") -> bool:
    options = Options.read(spider.settings)
    headers = {name.lower() for name in spider.settings.getdict("DEFAULT_REQUEST_HEADERS")}
    given = options.cookies_file or options.login or options.start_host_headers
    return bool(given or headers & {"cookie", "authorization"})
