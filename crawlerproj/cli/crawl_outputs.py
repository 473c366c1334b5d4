"""Which of a crawl's outputs are feeds, written as rows come, and which are exported at its end."""

import argparse
from pathlib import Path

from scrapy.settings import BaseSettings

from crawlerproj.core.errors import UsageError
from crawlerproj.export.selection import Selection, spelled
from crawlerproj.export.targets import NAMED_FORMATS, Target, check_distinct, plan_targets


def take_exports(
    opts: argparse.Namespace, selection: Selection, settings: BaseSettings
) -> list[Target]:
    """Take out of `opts` the outputs that only an export can write, and check them."""
    exporters = settings.getwithbase("FEED_EXPORTERS")

    def is_feed(output: str) -> bool:
        named = output.rpartition(":")[2]
        format = named if named in (*exporters, *NAMED_FORMATS) else Path(output).suffix[1:]
        return bool(exporters.get(format)) and not output.endswith("/")

    if opts.output and selection.given:
        raise UsageError(f"-o appends rows as they come: use -O with {spelled(selection.given)}")
    if appended := next((each for each in opts.output or () if not is_feed(each)), None):
        raise UsageError(f"-o cannot append to {appended}: use -O, or a format such as .jsonl")
    outputs = ["-:jsonl" if each == "-" else each for each in opts.overwrite_output or ()]
    if selection.given and not outputs:
        raise UsageError(f"give an output for {spelled(selection.given)}: -O FILE")
    exports = [each for each in outputs if selection.given or not is_feed(each)]
    opts.overwrite_output = [each for each in outputs if each not in exports]
    if exports:
        inputs = [value for value in opts.spargs if value.startswith("file=") and value != "file=-"]
        check_distinct([*outputs, *(opts.output or ())], [each[len("file=") :] for each in inputs])
    return plan_targets(exports, selection)


def require_archive(targets: list[Target], settings: BaseSettings) -> None:
    is_on = settings.get("WARC_ENABLED", bool(settings["CONTENT_STORE"]))
    for target in targets:
        if target.needs_archive and str(is_on).lower() in ("0", "false"):
            raise UsageError(f"{target.name} is made from the archive: give -s WARC_ENABLED=1")
