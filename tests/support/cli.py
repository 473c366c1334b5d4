"""Running the real command line, and reading what it wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCRAPY = [sys.executable, "-m", "scrapy"]
CRAWLERPROJ = [sys.executable, "-m", "crawlerproj"]


def _environment(extra):
    return {**os.environ, "SCRAPY_SETTINGS_MODULE": "crawlerproj.settings", **(extra or {})}


def scrapy(*args, cwd=None, env=None, timeout=120, program=SCRAPY, **options):
    """Run to the end. The result has `returncode`, `stdout` and `stderr`."""
    command = [*program, *map(str, args)]
    return subprocess.run(
        command,
        cwd=cwd,
        env=_environment(env),
        timeout=timeout,
        capture_output=True,
        text=True,
        **options,
    )


def job_command(*args, **options):
    """As `scrapy`, for `export` and its like, which start three times as fast without it."""
    return scrapy(*args, program=CRAWLERPROJ, **options)


def start_scrapy(*args, cwd=None, env=None, **options):
    """Start it, for a test that sends signals. The caller ends it."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [*SCRAPY, *map(str, args)]
    return subprocess.Popen(command, cwd=cwd, env=_environment(env), text=True, **streams)


def settings(**values):
    """`-s` arguments. Dictionaries become JSON."""
    texts = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in values.items()}
    return [word for name, text in texts.items() for word in ("-s", f"{name}={text}")]


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]
