"""How well near-duplicates are found on real pages, and how often distinct pages are merged.

    python -m benchmarks.near_duplicates [FOLDER...]

Every HTML file of a folder counts as a distinct page, so any merge among them counts as wrong. Each
page gets one more line and is indexed; then a copy, with that line changed, is looked up.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path

from crawlerproj.core.parser import read_outline
from crawlerproj.page.fingerprint import fingerprint
from crawlerproj.page.near_duplicates import NearDuplicateIndex

MANUALS = [Path("/usr/share/doc/postgresql-doc-15/html"), Path("/usr/share/doc/python3.11/html")]
EDITS = {
    "date line": (
        "Last updated on Tuesday, March 4, 2025 at 09:15:02.",
        "Last updated on Saturday, October 17, 2026 at 23:40:51.",
    ),
    "date in no known form": ("Generated at 1741079702.", "Generated at 1792280451."),
    "six other words": ("Try our new winter boots today", "Subscribe now for half price coffee"),
}


def look_up(index: NearDuplicateIndex, path: Path, line: str) -> str | None:
    html = path.read_text(errors="replace")
    body, end, rest = html.partition("</body>")
    page = fingerprint(read_outline(f"{body}<p>{line}</p>{end}{rest}", "https://example.org/"))
    return index.match_or_add(str(path), page) if page else None


def measure(paths: list[Path], before: str, after: str) -> str:
    with closing(NearDuplicateIndex()) as index:
        started = time.process_time()
        merged = sum(look_up(index, path, before) is not None for path in paths)
        seconds, comparisons = time.process_time() - started, index.comparisons
        found = sum(look_up(index, path, after) == str(path) for path in paths)
    return (
        f"{found / len(paths):.1%} of copies found, {merged} pages wrongly merged, "
        f"{comparisons} pairs compared, {1000 * seconds / len(paths):.1f} ms of CPU a page"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure near-duplicate detection.")
    parser.add_argument("folders", nargs="*", type=Path, default=MANUALS)
    for folder in parser.parse_args().folders:
        paths = sorted(folder.rglob("*.html"))
        if not paths:
            parser.error(f"no HTML files in {folder}")
        print(f"{folder}: {len(paths):,} pages, {len(paths) * (len(paths) - 1) // 2:,} pairs")
        for name, (before, after) in EDITS.items():
            print(f"  {name}: {measure(paths, before, after)}", flush=True)


if __name__ == "__main__":
    main()
