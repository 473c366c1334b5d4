"""The outputs that a user names: their formats, the options that each takes, and their faults."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from crawlerproj.core.errors import CrawlerError, UsageError
from crawlerproj.core.output import FORMATS
from crawlerproj.export.selection import Selection, spelled

FOLDER = "folder"
_PAGE_FILTERS = {"pages", "unique", "respect_opt_outs"}
_MARKDOWN_OPTIONS = _PAGE_FILTERS | {"markdown", "meta", "field"}
_OPTIONS_TAKEN: dict[str, set[str]] = {
    FOLDER: _MARKDOWN_OPTIONS,
    "md": _MARKDOWN_OPTIONS,
    "sitemap": _PAGE_FILTERS,
    "wacz": set(),
    "cdxj": set(),
}
"""By the formats that hold no rows."""
NAMED_FORMATS = {*FORMATS, "parquet", *_OPTIONS_TAKEN} - {FOLDER}


@dataclass(frozen=True)
class Target:
    name: str
    """A path, or "-" for standard output."""
    format: str
    selection: Selection

    @property
    def needs_archive(self) -> bool:
        return self.format in _OPTIONS_TAKEN or self.selection.needs_archive


def _name_and_format(output: str) -> tuple[str, str]:
    """Split FILE, FILE:FORMAT, FOLDER/ or "-". The format is empty if it is none of export's."""
    name, _, format = output.rpartition(":")
    if name and format in NAMED_FORMATS:
        return name, format
    if output.endswith("/"):
        return output, FOLDER
    format = "jsonl" if output == "-" else Path(output).suffix.removeprefix(".").lower()
    return output, format if format in NAMED_FORMATS else ""


def plan_targets(outputs: Iterable[str], selection: Selection) -> list[Target]:
    """Give each output the options that it takes. Raises for any fault that needs no job to see."""
    _check_field_names(selection)
    targets = [_target(output, selection) for output in dict.fromkeys(outputs)]
    if unused := selection.given.difference(*(each.selection.given for each in targets)):
        raise UsageError(f"only an output of rows takes it: drop {spelled(unused)}")
    if selection.follow and len(targets) > 1:
        raise UsageError("--follow writes one output")
    for target in targets:
        _check_extras(target)
        _check_writable(target)
    return targets


def check_distinct(outputs: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse an output that would replace another, or an input."""
    places = {Path(name).resolve(): "" for name in inputs}
    for output in outputs:
        name, _ = _name_and_format(output)
        if places.setdefault(Path(name).resolve(), output) != output:
            raise UsageError(f"{name} is in use: each output needs a file of its own")


def _target(output: str, selection: Selection) -> Target:
    name, format = _name_and_format(output)
    if "://" in name or "%(" in name:
        raise UsageError("export writes to a local file, not to a URL or a name with %(...)s")
    if not format:
        raise UsageError(
            f"cannot tell the format of {name}: use .json, .jsonl, .csv, .xml, .parquet, .md, "
            ".wacz or .cdxj, or end a folder's name with /"
        )
    if format == "parquet" and selection.follow:
        raise UsageError("a Parquet file cannot be read until it is whole: drop --follow")
    return Target(name, format, selection.only(_OPTIONS_TAKEN.get(format, selection.given)))


def _check_field_names(selection: Selection) -> None:
    taken = {
        "url",
        "fetched_at",
        "markdown",
        "opt_outs",
        *replace(selection, field=()).added_fields,
    }
    for name, *_ in selection.selectors:
        if name in taken:
            raise UsageError(f"there is a field {name} already: give --field another name")
        taken.add(name)


def _check_extras(target: Target) -> None:
    if target.format == "parquet" and not find_spec("pyarrow"):
        raise UsageError("Parquet needs the `parquet` extra: crawlerproj[parquet]")
    modules = ["html_to_markdown"] if target.selection.markdown else []
    if target.format in ("md", FOLDER):
        modules = ["html_to_markdown", "yaml"]
    if not all(map(find_spec, modules)):
        raise UsageError("Markdown needs the `text` extra: crawlerproj[text]")


def _check_writable(target: Target) -> None:
    """Try the nearest folder that exists, and leave nothing behind."""
    path = Path(target.name).resolve()
    if target.format != FOLDER:
        if path.is_dir():
            raise CrawlerError(f"cannot write {target.name}: Is a directory")
        if target.name == "-" or (Path(target.name).exists() and not path.is_file()):
            return  # A pipe or a device.
        path = path.parent
    try:
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise CrawlerError(f"cannot write {target.name}: {error.strerror}") from error
    if target.format == FOLDER:
        from crawlerproj.export.folder import check_index  # It needs the extra.

        check_index(path)
