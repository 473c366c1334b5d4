"""The files that a report is written to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from crawlerproj.audit.formats import as_csv, as_json, as_junit
from crawlerproj.audit.page import as_html
from crawlerproj.audit.survey import Survey
from crawlerproj.audit.wording import without_secrets
from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.export.file import replacing

_FORMATS: dict[str, Callable[[Survey], Iterable[str]]] = {
    "html": as_html,
    "htm": as_html,
    "json": as_json,
    "csv": as_csv,
    "xml": as_junit,
}


class ReportFile(NamedTuple):
    name: str
    """A path, or "-" for standard output."""
    format: str


def report_files(targets: Sequence[str]) -> list[ReportFile]:
    """Each target is FILE, FILE:FORMAT or "-"."""
    files = list(dict.fromkeys(map(_parse, targets)))
    if len({file.name for file in files}) < len(files):
        raise UsageError("two formats cannot go to one file")
    return files


@contextmanager
def opened(files: Sequence[ReportFile]) -> Iterator[Callable[[Survey], None]]:
    """Open the files before the long work. They replace earlier ones only if all goes well."""
    with ExitStack() as stack:
        streams = [stack.enter_context(replacing(file.name)).stream for file in files]

        def write(survey: Survey) -> None:
            for file, stream in zip(files, streams, strict=True):
                try:
                    pieces = _FORMATS[file.format](survey)
                    stream.writelines(without_secrets(text).encode() for text in pieces)
                    stream.flush()
                except BrokenPipeError:
                    raise
                except OSError as error:
                    raise CrawlerError(f"cannot write {file.name}: {error.strerror}") from error

        yield write


def _parse(target: str) -> ReportFile:
    name, _, format = target.rpartition(":")
    if not name or format not in _FORMATS:
        name = target
        format = "html" if name == "-" else Path(name).suffix.removeprefix(".").lower()
    if "://" in name:
        raise UsageError("a report is written to a local file, not to a URL")
    if format not in _FORMATS:
        raise UsageError(f"cannot tell the format of {name}: use .html, .json, .csv or .xml")
    return ReportFile(name, format)
