"""Plant faults in two manuals and two builds, run each link checker on them, and print tables."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from benchmarks.audit.checkers import CHECKERS, GENERATORS, NGINX_DIRECTIVES, install
from benchmarks.audit.generators import BASE, build_with_hugo, build_with_mkdocs
from benchmarks.audit.planted_site import PlantedSite
from benchmarks.harness.console import machine, progress, show, table, verdict
from benchmarks.harness.isolation import isolate
from benchmarks.harness.processes import environment
from benchmarks.near_duplicates import MANUALS
from crawlerproj.core.errors import CrawlerError
from threaded_baseline.cli import exit_code
from threaded_baseline.flags import Parser

_MANUALS = dict(zip(("postgresql", "python"), MANUALS, strict=True))
_BUILDS = {"mkdocs": build_with_mkdocs, "hugo": build_with_hugo}
_LEAST_SPEEDUP = 5
_EXAMPLES = 10


class Result(NamedTuple):
    seconds: float
    cpu_seconds: float
    faults: set[str]
    false_alarms: set[str]


def _arguments() -> argparse.Namespace:
    parser = Parser(
        prog="python -m benchmarks.audit",
        description=__doc__,
        epilog="example: %(prog)s --only python --checkers ours lychee",
    )
    for flag, names in (("--only", [*_MANUALS, *_BUILDS]), ("--checkers", [*CHECKERS])):
        parser.add_argument(flag, nargs="+", choices=names, default=names)
    return parser.parse_args()


def _check(name: str, site: PlantedSite) -> Result:
    checker = CHECKERS[name]
    progress(checker.title)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "findings")
        command, start = checker.command(site, output), time.monotonic()
        cpu_before = _cpu_of_children()
        # Each exits with an error, since it finds faults.
        done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True)
        seconds = time.monotonic() - start
        output.write_bytes(done.stdout)
        if not done.stdout:
            raise CrawlerError(f"{checker.title} failed: {done.stderr.decode()[-500:]}")
        reported = set(map(unquote, checker.broken_urls(site, output)))
    judged = {url: site.fault_in(url) for url in reported}
    false_alarms = {url for url, fault in judged.items() if fault is None}
    return Result(
        seconds, _cpu_of_children() - cpu_before, set(filter(None, judged.values())), false_alarms
    )


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _show(manual: str, site: PlantedSite, results: dict[str, Result]) -> None:
    headings = (f"Planted, of {len(site.planted)}", "The manual's own", "False alarms")
    rows, remarks = [], []
    for name, (seconds, cpu_seconds, faults, false_alarms) in results.items():
        counts = (faults & site.planted, faults - site.planted, false_alarms)
        rows.append(
            [
                CHECKERS[name].title,
                *(str(len(each)) for each in counts),
                f"{seconds:.1f}",
                f"{cpu_seconds:.1f}",
            ]
        )
        remarks += [f"- False alarm of {name}: {url}" for url in sorted(false_alarms)[:_EXAMPLES]]
    for ours in filter(None, map(results.get, ("ours", "folder"))):
        missed = site.planted.union(*(result.faults for result in results.values())) - ours.faults
        remarks += [f"- We missed {url}" for url in sorted(missed)[:_EXAMPLES]]
        remarks.append(verdict(f"{len(missed)} faults missed", "0", not missed))
        remarks.append(
            verdict(f"{len(ours.false_alarms)} false alarms", "0", not ours.false_alarms)
        )
        if peer := results.get("linkchecker"):
            ratio = peer.seconds / ours.seconds
            figure = f"{ratio:.1f} times as fast as LinkChecker"
            remarks.append(verdict(figure, str(_LEAST_SPEEDUP), ratio >= _LEAST_SPEEDUP))
    title = f"## {manual}, {len(site.pages):,} pages"
    show(title, table(("Checker", *headings, "Seconds", "CPU s"), rows), "\n".join(remarks))


def main() -> int:
    # The tests' servers bring in pytest, which only the dev extra has.
    from tests.support.nginx import serve_folder

    arguments = _arguments()
    install([*arguments.checkers, *arguments.only])
    isolate()
    show(machine(), "A fault is a distinct URL. The files decide which reports are true.")
    for manual in arguments.only:
        with (
            tempfile.TemporaryDirectory() as folder,
            tempfile.TemporaryDirectory() as project,
            serve_folder(Path(folder), NGINX_DIRECTIVES) as nginx,
        ):
            source = _MANUALS.get(manual) or _BUILDS[manual](GENERATORS / "bin", Path(project))
            base = BASE if manual in _BUILDS else None
            site = PlantedSite(source, Path(folder).resolve(), nginx.url, base)
            _show(manual, site, {name: _check(name, site) for name in arguments.checkers})
    return 0


if __name__ == "__main__":
    sys.exit(exit_code(main))
