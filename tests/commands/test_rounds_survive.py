"""A site changes, fails and recovers over several rounds, and its crawls are killed."""

import os
import random
import subprocess
import time
from contextlib import closing

import pytest

from crawlerproj.export.job import Selection, export
from crawlerproj.frontier.jobs import read_job
from crawlerproj.frontier.rounds import RoundState, round_of
from tests.support import page, redirect, wait_until
from tests.support.cli import read_jsonl, scrapy, settings, start_scrapy

ROUNDS, PAGES = 4, 24
FAILURES = [500, 403, redirect("/login")]
BAD_DAYS = [*FAILURES, page(title="Back soon")]


class ChangingSite:
    def __init__(self, chance):
        self.chance = chance
        self.editions = {f"/{n}": 0 for n in range(PAGES)}
        """None for a page that has been removed."""
        self.failing = {}
        self.bad_day = None
        self.last_good = {}

    def answer(self, request):
        if self.bad_day or request.path in self.failing:
            return self.bad_day or self.failing[request.path]
        if request.path == "/":
            return page(*self.editions, title=f"{len(self.editions)} stories")
        title = self.title(request.path)
        return title and f'<title>{title}</title><input type="hidden" value="{time.time()}">'

    def title(self, path):
        edition = self.editions[path]
        return None if edition is None else f"Story {path[1:]}, edition {edition}"

    def change(self, edition):
        known = list(self.editions)
        for path in self.chance.sample(known, 8):
            self.editions[path] = self.chance.choice([edition, edition, None])
        self.editions[f"/{len(known)}"] = edition
        live = [path for path in known if self.last_good[path]]
        self.failing = {path: self.chance.choice(FAILURES) for path in self.chance.sample(live, 4)}

    def good_versions(self):
        self.last_good |= {p: self.title(p) for p in self.editions if p not in self.failing}
        live = {path: title for path, title in self.last_good.items() if title}
        return {"/": f"{len(self.editions)} stories"} | live


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILL_SEEDS", "1"))))
def test_each_round_leaves_the_good_versions_and_true_changes(seed, new_job, serve, tmp_path):
    chance = random.Random(f"{seed} {'://' in new_job}")
    model = ChangingSite(chance)
    site = serve({"/robots.txt": "", "*": model.answer})
    quick = {"DOWNLOAD_DELAY": 0.01, "RETRY_TIMES": 0, "FRONTIER_LEASE": 1}
    command = ["crawl", site.url(), "--job", new_job, "--again"]
    command += settings(CONTENT_STORE=tmp_path / "warc", **quick)

    def exported(**selection):
        export(new_job, str(tmp_path / "out.jsonl"), Selection(**selection))
        rows = read_jsonl(tmp_path / "out.jsonl")
        return {row["url"].removeprefix(site.url("")): row for row in rows}

    def titles():
        return {path: row["title"] for path, row in exported().items() if row["status"] == 200}

    def run_until_killed():
        enough = len(site.log) + chance.randint(2, PAGES - 6)
        with start_scrapy(*command, cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
            wait_until(lambda: len(site.log) >= enough or run.poll() is not None, 90)
            run.kill()
        with closing(read_job(new_job)) as reader:
            wait_until(lambda: not reader.workers())
            assert round_of(reader).state is not RoundState.COMPLETE

    index = {}
    for number in range(ROUNDS):
        if number:
            model.change(number)
        run_until_killed()
        if number == 1 + seed % (ROUNDS - 1):
            before, model.bad_day = titles(), chance.choice(BAD_DAYS)
            assert scrapy(*command, cwd=tmp_path).returncode == 1
            assert titles() == before
            model.bad_day = None
        done = scrapy(*command, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        for path, row in exported(changed=True).items():
            assert index.get(path) != row["title"] or row["change"] == "gone", "no change"
            index[path] = row["title"]
        live = {path: title for path, title in index.items() if title}
        assert titles() == live == model.good_versions()
