"""How well `export --text` finds a page's content, and whether code keeps its lines.

    python -m benchmarks.main_content [FOLDER...]
    python -m benchmarks.main_content --wcxb FOLDER

The first form takes manuals. Each <pre> of the untouched page is a block. It is kept if the output
has all of its lines, in order and each on a line of its own. Blank lines and indentation are not
compared.

The second takes a copy of github.com/Murrough-Foley/web-content-extraction-benchmark, and reads
only its `dev` split. The score is the set's own: the mean of each page's F1 over its words. If
trafilatura is installed, it is measured too, page by page in turn.
"""

import argparse
import gzip
import importlib
import importlib.util
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

from parsel import Selector

from benchmarks.harness.console import show, table
from benchmarks.near_duplicates import MANUALS
from crawlerproj.page.main_content import MainContent

Extractor = Callable[[str, str], str]


def lines(text: str) -> str:
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


def count_code_blocks(folder: Path) -> list[str]:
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


def word_f1(text: str, reference: str) -> float:
    found, wanted = (Counter(re.findall(r"\w+", each.lower())) for each in (text, reference))
    if not wanted:
        return float(not found)
    return 2 * (found & wanted).total() / (found.total() + wanted.total())


def dev_pages(folder: Path) -> Iterator[tuple[str, str, str, str]]:
    """Yield each page's type, URL, HTML and reference text."""
    for path in sorted((folder / "dev" / "ground-truth").glob("*.json")):
        page = json.loads(path.read_text())
        html = gzip.decompress((folder / "dev" / "html" / f"{path.stem}.html.gz").read_bytes())
        kind = (page.get("_internal") or {}).get("page_type", {}).get("primary", "article")
        reference = page["ground_truth"].get("main_content") or ""
        kind = "collection" if kind == "category" else kind
        yield kind, page.get("url") or "", html.decode(errors="replace"), reference


def extractors() -> dict[str, Extractor]:
    found: dict[str, Extractor] = {"crawlerproj": lambda html, url: MainContent(html, url).text()}
    if importlib.util.find_spec("trafilatura"):
        peer = importlib.import_module("trafilatura")
        found[f"trafilatura {peer.__version__}"] = lambda html, url: peer.extract(html, url) or ""
    return found


def score(folder: Path, tools: dict[str, Extractor]) -> Iterator[list[str]]:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    seconds, empty = dict.fromkeys(tools, 0.0), dict.fromkeys(tools, 0)
    for kind, url, html, reference in dev_pages(folder):
        for name, extract in tools.items():
            started = time.process_time()
            text = extract(html, url)
            seconds[name] += time.process_time() - started
            empty[name] += not text.strip()
            f1 = word_f1(text, reference)
            scores["all"][name].append(f1)
            scores[kind][name].append(f1)
    for kind, by_tool in sorted(scores.items()):
        pages = len(by_tool["crawlerproj"])
        yield [f"F1, {kind} ({pages:,})", *(f"{mean(each):.3f}" for each in by_tool.values())]
    yield ["Empty results", *map(str, empty.values())]
    yield ["CPU s", *(f"{each:.1f}" for each in seconds.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure Markdown and text extraction.")
    parser.add_argument("folders", nargs="*", type=Path, default=MANUALS)
    parser.add_argument("--wcxb", type=Path, metavar="FOLDER", help="score on this copy of WCXB")
    arguments = parser.parse_args()
    if arguments.wcxb:
        if not (arguments.wcxb / "dev" / "ground-truth").is_dir():
            parser.error(f"{arguments.wcxb} has no dev/ground-truth")
        tools = extractors()
        show(table(["", *tools], score(arguments.wcxb, tools)))
    else:
        headings = ["Site", "Pages", "Blocks", "Kept in Markdown", "Kept in text", "Markdown CPU s"]
        show(table(headings, map(count_code_blocks, arguments.folders)))


if __name__ == "__main__":
    main()
