"""What a spider tells the add-on about its job."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from crawlerproj.scope.scopes import ListScope, Scope


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    """The defaults suit any spider. The built-in ones put their own in `job_spec`."""

    identity: Mapping[str, str]
    """The spider's name, and its start. A job refuses a run whose identity differs from its own."""
    scope: Scope = field(default_factory=Scope)
    is_built_in: bool = False
    """Whether the spider yields rows and batches of links, and uses our HTTP client."""
    start_url: str | None = None
    """The one URL without which the crawl cannot do its job, if there is such."""
    required_hosts: Container[str] | None = None
    """The run has failed if one of these had to be set aside. None stands for all."""
    input_file: str | None = None
    first_url: str | None = None
    """The first URL that the user gave. The credentials in the settings are for its origin."""
    logins: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The user and password that the given URLs hold, by origin."""
    guessed_origins: frozenset[str] = frozenset()
    """In a crawl with credentials, the http origins that were given only without a scheme."""
    extras: frozenset[str] = frozenset()
    """What pages are searched for, besides links. When one is added, they are fetched again."""
    wait_for: str | None = None
    """A CSS selector without which a rendered page is not finished."""
    reads_sitemaps: bool = False
    """Then robots.txt is read even where it is not obeyed."""
    is_audit: bool = False
    """Then no page is spared because a sitemap says that it never changes, and other sites' hosts
    get less time to answer."""

    @property
    def is_list(self) -> bool:
        return isinstance(self.scope, ListScope)

    def requires(self, host: str) -> bool:
        return self.required_hosts is None or host in self.required_hosts
