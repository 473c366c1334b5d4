"""Time and memory of reading a page, with each value of HTML_PARSER.

    python -m benchmarks.markup                 ordinary and awkward markup at 1 and 10 MB
    python -m benchmarks.markup FOLDER...       the mean over each folder's HTML files

Each figure comes from a fresh process. Times are CPU time.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

from crawlerproj.core.failures import FetchError
from crawlerproj.core.parser import read_document

BACKENDS = ("auto", "html.parser")
SITE = "http://example.test/"
WORDS = "some plain words to count " * 20
# Each is repeated up to the size, with a rising number for {}.
SHAPES = {
    "prose, a link every 600 bytes": f'<p>{WORDS}<em>{WORDS[:40]}</em><a href="/{{}}">x</a></p>\n',
    "only links": '<li><a href="/folder/page-{}.html">a link</a></li>\n',
    "nested elements": "<div>x",
    "unclosed formatting": "<b id={}><p>x",
    "nested svg": "<svg>",
    "one endless tag": "<a ",
    "one endless comment": "<!--",
    "bare angle brackets": "a < b ",
    "character references": "&lt;&#65; ",
}


def read_shape(unit: str, size: int, backend: str) -> str:
    page = bytearray()
    numbers = count()
    while len(page) < size:
        page += unit.format(next(numbers)).encode()
    html = page.decode()
    read_document("", SITE, backend=backend)
    memory, start = _peak_megabytes(), time.process_time()
    try:
        read_document(html, SITE, backend=backend)
    except FetchError as error:
        return error.text
    return f"{(time.process_time() - start) * 1000:.0f} ms, {_peak_megabytes() - memory:.0f} MB"


def read_folder(folder: Path, backend: str) -> str:
    pages = {
        SITE + path.relative_to(folder).as_posix(): path.read_text("utf-8", "replace")
        for path in sorted(folder.rglob("*.html"))
    }
    read_document("", SITE, backend=backend)
    start = time.process_time()
    for url, html in pages.items():
        read_document(html, url, backend=backend)
    seconds = time.process_time() - start
    megabytes = sum(map(len, pages.values())) / 1e6
    return f"{seconds / len(pages) * 1000:.2f} ms a page, {megabytes / seconds:.0f} MB/s"


def _peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    folders = parser.parse_args().folders
    for folder in folders:
        if not any(folder.rglob("*.html")):
            parser.error(f"no HTML files in {folder}")

    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        if folders:
            _print_row("Pages", *BACKENDS)
            for folder in folders:
                cells = [pool.submit(read_folder, folder, name).result() for name in BACKENDS]
                _print_row(str(folder), *cells)
            return
        runs = [(name, megabytes) for name in BACKENDS for megabytes in (1, 10)]
        _print_row("Markup", *(f"{name}, {megabytes} MB" for name, megabytes in runs))
        for shape, unit in SHAPES.items():
            jobs = [pool.submit(read_shape, unit, size * 10**6, name) for name, size in runs]
            _print_row(shape, *(job.result() for job in jobs))


if __name__ == "__main__":
    main()
