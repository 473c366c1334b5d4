"""How many of a site's code blocks keep their lines in `export --markdown` and `--text`.

    python -m benchmarks.main_content [FOLDER...]

Each <pre> of the untouched page is a block. It is kept if the output has all of its lines, in
order and each on a line of its own. Blank lines and indentation are not compared.
"""

import argparse
import time
from pathlib import Path

from parsel import Selector

from benchmarks.harness.console import show, table
from benchmarks.near_duplicates import MANUALS
from crawlerproj.page.main_content import MainContent


def lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def measure(folder: Path) -> list[str]:
    pages = blocks = in_markdown = in_text = 0
    seconds = 0.0
    for path in sorted(folder.rglob("*.html")):
        html = path.read_text(errors="replace")
        started = time.process_time()
        content = MainContent(html, "https://example.org/")
        markdown = content.markdown()
        seconds += time.process_time() - started
        markdown, text = lines(markdown), lines(content.text())
        pages += 1
        for block in Selector(html, type="html").css("pre").xpath("string()").getall():
            code = lines(block)
            blocks += 1
            in_markdown += code in markdown
            in_text += code in text
    counts = [f"{count:,}" for count in (pages, blocks, in_markdown, in_text)]
    return [str(folder), *counts, f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure Markdown and text extraction.")
    parser.add_argument("folders", nargs="*", type=Path, default=MANUALS)
    headings = ["Site", "Pages", "Blocks", "Kept in Markdown", "Kept in text", "Markdown CPU s"]
    show(table(headings, map(measure, parser.parse_args().folders)))


if __name__ == "__main__":
    main()
