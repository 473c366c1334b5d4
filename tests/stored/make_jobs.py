"""Store jobs as a release makes them: `python -m tests.stored.make_jobs PYTHON FILE.tar.xz`.

PYTHON is the interpreter of that release. For each recipe, back end and ending, the file gets the
job, what the release's own commands said of it, and the requests that its last run had answered.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

from tests.stored.old_sites import SITE
from tests.stored.recipes import FOLDER, INPUT_FILES, RECIPES, on_job, sites
from tests.stored.redis_dump import dump
from tests.support import Site, wait_until
from tests.support.redis import RedisServer

_EXPORTS = {
    "rows": [],
    "full": ["--full", "--text"],
    "skipped": ["--skipped"],
    "changed": ["--changed"],
}


def run(command, folder, *, revised, killed):
    """Return the URLs that were answered."""
    with closing(Site(sites(revised=revised, stalls=killed))) as proxy:
        environment = {**os.environ, "http_proxy": proxy.url("")}
        with subprocess.Popen(command, cwd=folder, env=environment) as crawl:
            if killed:
                wait_until(lambda: f"{SITE}/slow" in proxy.log.targets())
                time.sleep(2)  # For the results so far to be committed.
                crawl.kill()
        return [url for url in proxy.log.targets() if not (killed and url == f"{SITE}/slow")]


def make(python, folder, recipe, redis, killed):
    job, program = redis.url("stored") if redis else "job", [python, "-m", "crawlerproj"]
    for name, text in INPUT_FILES.items():
        (folder / name).write_text(text)
    for number, command in enumerate(recipe, 1):
        is_killed = killed and number == len(recipe)
        words = [*program, *on_job(command, job)]
        answered = run(words, folder, revised=number > 1, killed=is_killed)
    (folder / "answered.json").write_text(json.dumps(answered))
    for name, options in _EXPORTS.items():
        export = ["export", job, "-O", f"{name}.jsonl", *options]
        subprocess.run([*program, *export], cwd=folder, check=True)
    status = json.loads(subprocess.check_output([*program, "status", job, "--json"], cwd=folder))
    lasting = {name: status[name] for name in ("spider", "counts", "errors", "skips", "steering")}
    (folder / "status.json").write_text(json.dumps(lasting))
    if redis:
        with redis.client() as client:
            (folder / "redis.json").write_text(dump(client).replace(str(folder), FOLDER))
            client.flushall()


def main(python, target):
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(target, "x:xz") as archive:
        redis = RedisServer(Path(scratch, "redis"))
        try:
            for words in product(RECIPES, ("folder", "redis"), ("finished", "killed")):
                folder, recipe = Path(scratch, "-".join(words)), RECIPES[words[0]]
                folder.mkdir()
                make(python, folder, recipe, "redis" in words and redis, "killed" in words)
                archive.add(folder, folder.name)
        finally:
            redis.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
