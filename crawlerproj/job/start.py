"""Whether a crawl got past its start URL."""

from crawlerproj.core.errors import CrawlerError
from crawlerproj.core.failures import FailureKind, kind_of
from crawlerproj.core.urls import hostname
from crawlerproj.frontier.jobs import redirect_targets
from crawlerproj.frontier.model import Record, State
from crawlerproj.frontier.protocol import JobReader
from crawlerproj.job.spec import JobSpec


def failed_start(reader: JobReader, spec: JobSpec) -> list[Record]:
    """Return the start URL's record and those of its redirects, if they lead to a dead end."""
    url = spec.start_url
    start = reader.record(hostname(url), spec.scope.key(url)) if url else None
    if start is None:
        return []
    chain = [start, *redirect_targets(reader, start.visit)]
    end = chain[-1]
    error = end.attempt.error if end.attempt else None
    # A page that came is a start, even if a subclass could not read its fields.
    if end.state is State.WAITING or (
        end.attempt and (not error or kind_of(error) is FailureKind.PARSE)
    ):
        return []
    return chain


def start_error(records: list[Record]) -> CrawlerError:
    url, end = records[0].link.url, records[-1]
    if end.state is State.REFUSED:
        return CrawlerError(f"{url} redirects to another host: use start_url={end.link.url}")
    cause = end.attempt.error if end.attempt else end.skip_reason
    return CrawlerError(f"cannot crawl {url}: {cause}")
