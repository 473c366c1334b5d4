"""Runs any of the three engines by its real command line, with one set of option names."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

NAMES = ("scrapy", "threads", "aiohttp")
ROOT = Path(__file__).parents[2]

_QUICK = {"concurrency": 10, "delay": 0, "base_delay": 0.01, "timeout": 20}
_SETTING_AND_FLAG = {
    "delay": ("DOWNLOAD_DELAY", "--domain-delay"),
    "timeout": ("DOWNLOAD_TIMEOUT", "--timeout"),
    "retries": ("RETRY_TIMES", "--max-retries"),
    "base_delay": ("RETRY_BASE_DELAY", "--base-delay"),
    "max_size": ("DOWNLOAD_MAXSIZE", "--max-size"),
    "user_agent": ("USER_AGENT", "--user-agent"),
    "ca_file": ("CA_FILE", "--ca-file"),
    "json": ("RESULTS_JSON", "--output-json"),
    "csv": ("RESULTS_CSV", "--output-csv"),
}
_SWITCHES = {
    "ignore_robots": ("-sROBOTSTXT_OBEY=0", "--ignore-robots"),
    "insecure": ("-sDOWNLOAD_VERIFY_CERTIFICATES=0", "--insecure"),
    "allow_private": ("-sALLOW_PRIVATE_HOSTS=1", "--allow-private"),
    "sitemap": ("-asitemap=1", "--sitemap"),
}


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def rows(self) -> list[dict]:
        return json.loads((self.folder / "rows.json").read_bytes())

    @property
    def csv_rows(self) -> list[dict]:
        with (self.folder / "rows.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def row(self, url: str) -> dict:
        [row] = (row for row in self.rows if row["url"] == url)
        return row

    def errors(self) -> dict[str, str | None]:
        return {row["url"]: row["error"] for row in self.rows}


@dataclass
class Engine:
    name: str
    home: Path

    def run(self, entries: list[str] | bytes | None, *, code: int = 0, **options) -> Outcome:
        """`entries` are the list's lines or its bytes; None leaves the file out."""
        return self.finish(self.start(entries, **options), code=code)

    def start(self, entries, *, env=None, prefix=(), **options) -> subprocess.Popen:
        self.folder = Path(tempfile.mkdtemp(dir=self.home))
        if entries is not None:
            content = entries if isinstance(entries, bytes) else "\n".join(entries).encode()
            (self.folder / "urls.txt").write_bytes(content)
        options = _QUICK | {"json": "rows.json", "csv": "rows.csv"} | options
        arguments = _scrapy(options) if self.name == "scrapy" else _baseline(self.name, options)
        paths = os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT)])
        return subprocess.Popen(
            [*prefix, sys.executable, "-m", *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": paths} | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process: subprocess.Popen, *, code: int = 0) -> Outcome:
        try:
            stdout, stderr = process.communicate(timeout=90)
        finally:
            process.kill()
        assert process.returncode == code and "Traceback" not in stderr, stderr
        return Outcome(code, stdout, stderr, self.folder)


def _scrapy(options: dict) -> list[str]:
    arguments = ["crawlerproj", "crawl", "urls", "-afile=urls.txt", "-sADAPTIVE_THROTTLE=0"]
    for name, value in options.items():
        if name == "concurrency":
            arguments += [f"-sCONCURRENT_REQUESTS{end}={value}" for end in ("", "_PER_DOMAIN")]
        elif name == "auth":
            arguments += [f"-sHTTPAUTH_USER={value[0]}", f"-sHTTPAUTH_PASS={value[1]}"]
        elif name == "headers":
            arguments.append(f"-sSTART_HOST_HEADERS={json.dumps(value)}")
        elif name in _SWITCHES:
            arguments.append(_SWITCHES[name][0])
        else:
            arguments.append(f"-s{_SETTING_AND_FLAG[name][0]}={value}")
    return [*arguments, "-sWARC_ENABLED=0"]


def _baseline(engine: str, options: dict) -> list[str]:
    threads = engine == "threads"
    arguments = [f"threaded_baseline.scraper_{'threads' if threads else 'async'}", "urls.txt"]
    for name, value in options.items():
        if name == "concurrency":
            arguments.append(f"{'--max-workers' if threads else '--concurrency'}={value}")
        elif name == "auth":
            arguments.append(f"--auth={':'.join(value)}")
        elif name == "headers":
            arguments += [f"--header={header}: {text}" for header, text in value.items()]
        elif name in _SWITCHES:
            arguments.append(_SWITCHES[name][1])
        else:
            arguments.append(f"{_SETTING_AND_FLAG[name][1]}={value}")
    return arguments
