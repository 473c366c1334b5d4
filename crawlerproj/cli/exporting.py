"""The options of an export, and running one, for `export` and for a crawl alike."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from crawlerproj.cli.base import processes_of
from crawlerproj.core.output import printable
from crawlerproj.export.selection import Selection, spelled
from crawlerproj.export.targets import Target

OUTPUT_HELP = (
    "rows as .json, .jsonl, .csv, .xml or .parquet; Markdown as FOLDER/ or .md; the archive as "
    ".wacz, or its index as .cdxj; FILE:sitemap; FILE:FORMAT for another suffix; - for standard "
    "output; may be repeated"
)
_SWITCHES = {
    "--full": "add final_url, depth, referrer, content_type, content_hash, duplicate_of, "
    "near_duplicate_of and last_error",
    "--skipped": "list the URLs that were skipped, with reasons, instead of the results",
    "--links": "list every link and embedded file, with its text, instead of the results",
    "--text": "add each page's main text, without menus",
    "--markdown": "add each page's main content as Markdown (needs the `text` extra)",
    "--meta": "add description, canonical, language, first_heading, author, published, modified, "
    "structured_data, robots and opt_outs",
    "--respect-opt-outs": "leave out the pages that have any opt_outs",
    "--pages": "leave out errors, redirects and assets",
    "--unique": "leave out duplicates and near-duplicates",
    "--changed": "give only what the latest round found new, changed or gone, and add change",
}


def add_export_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Export Options").add_argument
    for switch, help in _SWITCHES.items():
        add(switch, action="store_true", help=help)
    add(
        "--field",
        metavar="NAME=SELECTOR",
        action="append",
        help="add the first match of CSS or XPath, or with NAME[] all; may be repeated",
    )
    add(
        "--since",
        metavar="TIME",
        help="give only rows fetched after TIME: 2026-03-04, or 2026-03-04T09:15:00Z",
    )


def chosen_selection(opts: argparse.Namespace) -> Selection:
    given = {each.name: getattr(opts, each.name, None) for each in fields(Selection)}
    return Selection(**{name: value for name, value in given.items() if value is not None})


def run_exports(job: str, targets: Iterable[Target], asked: Selection, settings: Any) -> None:
    """Write each target, and say what it got."""
    # Scrapy imports every command on every start, so a plain crawl must not pay for these.
    from crawlerproj.archive.s3 import S3Options
    from crawlerproj.export.job import write_target

    s3, processes = S3Options.from_settings(settings.get), processes_of(settings)
    for target in targets:
        exported = write_target(job, target, s3, settings.get("USER_AGENT") or "", processes)
        lines = [f"Wrote {_counted(exported.written, exported.unit)} to {target.name}"]
        if unused := asked.given - target.selection.given:
            lines[0] += f", without {spelled(unused)}"
        if target.selection.respect_opt_outs:
            lines.append(f"Left out {_counted(exported.opted_out, 'page')} with opt-outs")
        lines += [f"--field {name} matched on no page" for name in exported.unmatched]
        print(*map(printable, lines), sep="\n", file=sys.stderr)


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
