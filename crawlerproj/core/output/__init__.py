"""Rows as JSON, JSON Lines, CSV and XML, in which page text stays text."""

from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike

from crawlerproj.core.output.file import FORMATS, Output, check_writable, open_output
from crawlerproj.core.output.text import printable, to_json
from crawlerproj.core.result import ScrapeResult

__all__ = [
    "FORMATS",
    "Output",
    "check_writable",
    "open_output",
    "printable",
    "to_json",
    "write_csv",
    "write_json",
]


def write_json(results: Iterable[ScrapeResult], path: str | PathLike[str]) -> None:
    """Write results as one JSON array."""
    _write(results, path, "json")


def write_csv(results: Iterable[ScrapeResult], path: str | PathLike[str]) -> None:
    """Write results as CSV, with `links_found` as a count."""
    _write(results, path, "csv")


def _write(results: Iterable[ScrapeResult], path: str | PathLike[str], format: str) -> None:
    with open_output(path, format=format) as output:
        for result in results:
            output.write(asdict(result))
