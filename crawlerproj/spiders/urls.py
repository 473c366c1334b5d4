"""`scrapy crawl urls`: one row for each entry of a list."""

from collections.abc import Iterable
from typing import Any

from scrapy.http import Response

from crawlerproj.core.errors import UsageError
from crawlerproj.core.urls import hostname
from crawlerproj.frontier.keys import hop_key
from crawlerproj.frontier.model import Link
from crawlerproj.items import Links
from crawlerproj.job.spec import JobSpec
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.seeds.url_list import read_url_list
from crawlerproj.spiders.arguments import list_spec
from crawlerproj.spiders.base import BaseSpider

_NEEDS = 'either -a file=FILE or -a urls="URL URL"'


class UrlsSpider(BaseSpider):
    name = "urls"

    file: str | None = None
    urls: str | Iterable[str] = ""

    _arguments = ("file", "urls", "sitemap", "render", "wait_for", "tdmrep")

    def parse(self, response: Response, **kwargs: Any) -> Any:
        yield self.read(response).row

    def parse_redirect(self, response: Response, link: Link, target: str) -> Iterable[Any]:
        """Move the entries on with the redirect, so that they get the row of its last page."""
        key, chain = hop_key(link.key, target), (*link.chain, link.url)
        step = Link(key, target, hostname(target), link.depth, link.url, chain, link.entries)
        yield Links((), redirect=step)

    def _read_seeds(self) -> SeedList:
        if self.file and self.urls:
            raise UsageError(f"{self.name} needs {_NEEDS}")
        if self.file:
            return SeedList(read_url_list(self.file), self.file)
        if self.urls:
            return SeedList(self.urls.split() if isinstance(self.urls, str) else self.urls)
        return self._no_seeds(_NEEDS)

    def _describe_job(self, seeds: SeedList) -> JobSpec:
        return list_spec(self, seeds)
