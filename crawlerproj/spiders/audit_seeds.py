"""What an audit fetches besides its start URL."""

import json
import re
from collections.abc import Iterator

from crawlerproj.core.urls import hostname, origin
from crawlerproj.frontier.model import Link
from crawlerproj.items import Links
from crawlerproj.job.spec import JobSpec
from crawlerproj.scope.build import BUILD_NOTE, Build
from crawlerproj.scope.scopes import SiteScope
from crawlerproj.spiders.probes import Probes
from crawlerproj.spiders.sitemaps import Sitemaps

_SITEMAP_FILE = re.compile(r"sitemap[^/]*\.xml$")


def audit_seeds(spec: JobSpec, probes: Probes, sitemaps: Sitemaps) -> Links:
    """Return every page of a folder. For a server, return a URL that cannot exist."""
    scope, start = spec.scope, spec.start_url
    assert start and isinstance(scope, SiteScope)
    build = scope.build
    notes = {BUILD_NOTE: json.dumps(build and [build.base, build.folder])}
    if build and build.folder:
        return Links(_links_of_folder(spec, build, sitemaps), notes=notes, in_parts=False)
    root = build.base if build else origin(start) + (scope.folder or "")
    return Links([probes.missing_page(root)], notes=notes)


def _links_of_folder(spec: JobSpec, build: Build, sitemaps: Sitemaps) -> Iterator[Link]:
    """Yield a link for each HTML file and sitemap, whether or not a page names it."""
    scope, host = spec.scope, hostname(build.base)
    for url in build.pages():
        yield Link(scope.key(url), url, host, 1, refusal=scope.link_refusal(url, host, 1, host))
    if spec.reads_sitemaps:
        files = (file for file in build.files() if _SITEMAP_FILE.search(file))
        yield from sitemaps.guesses(map(build.url_of, files))
