"""`scrapy crawl web`: the site spider on any host, from one seed or many."""

from typing import ClassVar

from crawlerproj.core.errors import UsageError
from crawlerproj.job.spec import JobSpec
from crawlerproj.seeds.seed_list import SeedList
from crawlerproj.seeds.url_list import read_url_list
from crawlerproj.spiders.arguments import seed_of, web_spec
from crawlerproj.spiders.site import SiteSpider

_NEEDS = "either -a file=FILE or -a start_url=URL"


class WebSpider(SiteSpider):
    name = "web"

    file: str | None = None

    _arguments = ("file", "start_url", "sitemap", "allow", "deny", "assets", "tdmrep")
    _defaults: ClassVar[dict[str, object]] = {
        "CONCURRENT_REQUESTS": 256,
        "DOWNLOAD_TIMEOUT": 30,
        "HOST_PAGE_LIMIT": 100_000,
    }

    def _read_seeds(self) -> SeedList:
        if self.file and self.start_url:
            raise UsageError(f"{self.name} needs {_NEEDS}")
        if self.file:
            return SeedList(read_url_list(self.file), self.file)
        return seed_of(self.start_url) if self.start_url else self._no_seeds(_NEEDS)

    def _describe_job(self, seeds: SeedList) -> JobSpec:
        return web_spec(self, seeds)
