"""Each checker's command, and the URLs that it calls broken."""

import csv
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from benchmarks.audit.planted_site import PlantedSite
from benchmarks.harness.console import progress
from benchmarks.harness.processes import ROOT
from benchmarks.harness.servers import program

_LYCHEE, _LINKCHECKER = ROOT / ".tools" / "lychee", ROOT / ".tools" / "linkchecker"
GENERATORS = ROOT / ".tools" / "generators"
_GENERATORS = ("hugo=0.162.1", "mkdocs-material=9.7.6")
_LYCHEE_VERSION, _LINKCHECKER_VERSION = "0.23.0", "10.6.0"
_ELSEWHERE = r"^https?://(?!127\.0\.0\.1|localhost|docs\.example\.test)"
"""The manuals' own outside links, which cannot be reached from the namespace."""
_LINKCHECKER_CONFIG = "[checking]\nmaxrequestspersecond=100000\n[AnchorCheck]\n"
NGINX_DIRECTIVES = "add_header LinkChecker unthrottled always;"
"""Without this header, LinkChecker keeps to ten requests a second."""


@dataclass(frozen=True)
class Checker:
    title: str
    command: Callable[[PlantedSite, Path], list[str]]
    """It prints its findings, which are kept at the path."""
    broken_urls: Callable[[PlantedSite, Path], Iterator[str]]


def install(names: list[str]) -> None:
    commands = []
    wanted = {_LYCHEE: [f"lychee={_LYCHEE_VERSION}"]} if "lychee" in names else {}
    wanted |= {GENERATORS: [*_GENERATORS]} if {"mkdocs", "hugo"} & {*names} else {}
    for place, packages in wanted.items():
        if not (place / "bin").exists():
            create = [program("micromamba", "micromamba"), "create", "-qy", "-p", str(place)]
            commands.append([*create, "-c", "conda-forge", *packages])
    if "linkchecker" in names and not (_LINKCHECKER / "bin" / "linkchecker").exists():
        commands.append([sys.executable, "-m", "venv", str(_LINKCHECKER)])
        pip = str(_LINKCHECKER / "bin" / "pip")
        commands.append([pip, "install", "-q", f"linkchecker=={_LINKCHECKER_VERSION}"])
    for command in commands:
        progress(" ".join(command))
        subprocess.run(command, check=True, stdout=sys.stderr)


def _served(site: PlantedSite, output: Path) -> list[str]:
    base = [f"--base={site.url}"] if site.url != site.served_at else []
    return _audit(site.served_at if base else f"{site.url}index.html", *base)


def _folder(site: PlantedSite, output: Path) -> list[str]:
    return _audit(str(site.folder), f"--base={site.url}")


def _audit(*words: str) -> list[str]:
    audit = [sys.executable, "-m", "crawlerproj", "audit", *words, "--delay=0"]
    return [*audit, f"--deny={_ELSEWHERE}", "-sALLOW_PRIVATE_HOSTS=1", "-O-:json"]


def _our_urls(site: PlantedSite, output: Path) -> Iterator[str]:
    findings = json.loads(output.read_text())["findings"]
    return (each["url"] for each in findings if each["severity"] == "error")


def _lychee(site: PlantedSite, output: Path) -> list[str]:
    """It follows no links, so it is given the files, style sheets included."""
    files = [f"{site.folder}/**/*.{suffix}" for suffix in ("html", "css")]
    return [
        *(str(_LYCHEE / "bin" / "lychee"), "--no-progress", "--include-fragments"),
        *(f"--root-dir={site.root}", r"--include=^(file:|http://(127\.0\.0\.1|localhost):)"),
        *([f"--remap={site.url} {site.folder.as_uri()}/"] if site.url != site.served_at else []),
        "--index-files=index.html",
        *("--exclude=.", "--format=json", *files),
    ]


def _lychees_urls(site: PlantedSite, output: Path) -> Iterator[str]:
    for errors in json.loads(output.read_text())["error_map"].values():
        for error in errors:
            yield error["url"].replace(f"{site.folder.as_uri()}/", site.url)


def _linkchecker(site: PlantedSite, output: Path) -> list[str]:
    config = output.with_name("linkcheckerrc")
    config.write_text(_LINKCHECKER_CONFIG)
    return [
        *(str(_LINKCHECKER / "bin" / "linkchecker"), f"--config={config}", "--no-status"),
        *("--check-extern", f"--ignore-url={_ELSEWHERE}", "--ignore-url=^(?!http)"),
        *("--output=csv/utf-8", site.served_at),
    ]


def _linkcheckers_urls(site: PlantedSite, output: Path) -> Iterator[str]:
    """To it, a missing anchor is a warning."""
    csv.field_size_limit(2**30)
    with output.open(newline="") as file:
        for row in csv.DictReader((line for line in file if line[0] != "#"), delimiter=";"):
            if row["valid"] == "False" or row["warningstring"].startswith("Anchor"):
                linked = urljoin(row["base"] or row["parentname"], row["urlname"])
                yield linked if urlsplit(linked).fragment else row["url"]


CHECKERS = {
    "ours": Checker("crawlerproj, served", _served, _our_urls),
    "folder": Checker("crawlerproj, folder", _folder, _our_urls),
    "lychee": Checker(f"lychee {_LYCHEE_VERSION}", _lychee, _lychees_urls),
    "linkchecker": Checker(f"LinkChecker {_LINKCHECKER_VERSION}", _linkchecker, _linkcheckers_urls),
}
