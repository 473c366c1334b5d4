"""What a spider may tell the add-on about its job, beyond its requests."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from crawlerproj.frontier.keys import page_key
from crawlerproj.frontier.model import Link
from crawlerproj.frontier.protocol import JobReader


class JobPlan:
    """The defaults suit any spider. One that needs more puts a subclass in its `job_plan`."""

    reads_robots = False
    """Whether robots.txt is wanted even where it is not obeyed."""
    starts_early = True
    """Whether the crawl may begin before all its start links are queued."""
    heeds_changefreq = True
    """Whether a recrawl spares the pages that a sitemap says never change."""
    columns: Sequence[str] | None = None
    """If items are rows that start with these fields, feeds use the writers of `core.output`."""
    last_check: Callable[[Link, bool], Awaitable[str | None]] | None = None
    """Why a link whose turn has come is not fetched after all, given whether it is a revisit."""

    def __init__(self, spider_name: str) -> None:
        self.name = spider_name
        self.notes: dict[str, str] = {}
        """The job's notes as the run found them."""

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """Entered before the job is opened, and left when the run has ended."""
        yield

    @property
    def identity(self) -> dict[str, str]:
        """A job refuses a run whose identity differs from its first."""
        return {"spider": self.name}

    @property
    def start_url(self) -> str | None:
        """The one URL without which the crawl cannot do its job, if there is such."""
        return None

    @property
    def input_files(self) -> Sequence[str]:
        return ()

    @property
    def secret_headers(self) -> Collection[str]:
        """Lower-case names of the request headers that are never archived."""
        return ("authorization", "proxy-authorization", "cookie")

    @property
    def rules(self) -> list[object]:
        """All that decides `refusal`, as JSON. When it changes, skips are looked at again."""
        return []

    def refusal(self, link: Link) -> str | None:
        """Why a stored link is not to be fetched under this run's rules."""
        return link.refusal

    @property
    def extras(self) -> Collection[str]:
        """What pages are searched for, besides links. When one is added, they are fetched again."""
        return ()

    def added_link(self, entry: str) -> Link | None:
        """The link for a URL that `steer` adds. With None, it becomes a request for `parse`."""
        return None

    def trust_added(self, entries: Iterable[str]) -> None:
        """Each run is told of all the URLs that `steer` has added."""

    def waits_for(self, link: Link) -> bool:
        """Whether the link stays queued while its host is down, rather than failing."""
        return True

    def needs_host(self, host: str) -> bool:
        """Whether the run has failed if this host had to be set aside."""
        return False

    def remarks(self, reader: JobReader) -> Iterable[tuple[str, str]]:
        """Further lines for the summary, each with its label."""
        return ()

    def key(self, url: str) -> bytes:
        """The key under which a plain link to this URL is stored."""
        return page_key(url)

    def is_side_file(self, link: Link) -> bool:
        """Whether it is fetched only to serve the crawl, and so counts as no result."""
        return link.is_sitemap

    def is_hop(self, link: Link) -> bool:
        """Whether only the redirect before it leads to this link. See `hops`."""
        return False
