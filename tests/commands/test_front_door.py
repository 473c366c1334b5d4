"""`crawlerproj URL`, its options, and what a mistake gets."""

import argparse
import json
import os
import shlex
import signal
import termios

import pytest

from crawlerproj import __version__
from crawlerproj.cli.crawl_options import add_crawl_options, chosen_arguments, chosen_settings
from crawlerproj.cli.dispatch import dispatch
from crawlerproj.cli.resuming import with_secrets
from crawlerproj.cli.start_url import start_url
from crawlerproj.core.errors import UsageError
from crawlerproj.core.secrecy import hide_in_command
from tests.support import page
from tests.support.cli import read_jsonl, start_scrapy


def chosen(text):
    parser = argparse.ArgumentParser()
    parser.add_argument("-s", dest="set", action="append", default=[])
    parser.add_argument("-a", dest="spargs", action="append", default=[])
    add_crawl_options(parser)
    opts = parser.parse_args(text.split())
    return chosen_settings(opts) | chosen_arguments(opts)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("--delay 0.5 --depth 2", {"DOWNLOAD_DELAY": "0.5", "DEPTH_LIMIT": "2"}),
        ("--max-pages 9 --cookies c", {"CLOSESPIDER_PAGECOUNT": "9", "COOKIES_FILE": "c"}),
        ("--job j", {"JOBDIR": "j", "FRONTIER_URL": ""}),
        ("--job redis://r", {"JOBDIR": "", "FRONTIER_URL": "redis://r"}),
        ("--depth 2 -s DEPTH_LIMIT=2", {"DEPTH_LIMIT": "2"}),
        ("--assets --within /a", {"assets": "1", "within": "/a"}),
        ("-a deny=a -a deny=b --deny c --allow d", {"deny": ["a", "b", "c"], "allow": "d"}),
    ],
)
def test_an_option_is_another_spelling(typed, meant):
    assert chosen(typed) == meant


@pytest.mark.parametrize(
    "typed",
    ["--depth 2 -s DEPTH_LIMIT=3", "--job j -s FRONTIER_URL=redis://r", "--sitemap -a sitemap=0"],
)
def test_two_spellings_must_agree(typed):
    with pytest.raises(UsageError, match=f"{typed.split()[0]} conflicts with"):
        chosen(typed)


@pytest.mark.parametrize(
    ("typed", "scheme"),
    [
        ("site.test", "https"),
        ("site.test:443/a", "https"),
        ("site.test/a:1", "https"),
        ("localhost", "http"),
        ("127.0.0.1/a", "http"),
    ],
)
def test_an_address_without_a_scheme(typed, scheme):
    assert start_url(typed) == f"{scheme}://{typed}"


def test_the_spider_is_told_that_http_is_a_guess_for_another_machine():
    assert start_url("site.test:8000/docs") == "site.test:8000/docs"
    assert start_url("desk:8000") == "desk:8000/"
    with pytest.raises(UsageError, match="write http:// or https:// before"):
        start_url("me:s3cret@site.test:8000")


def test_help_fits_a_screen_and_starts_with_examples(capsys):
    dispatch(["--help"])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 80
    assert [line.split()[0] for line in lines[:4]] == ["Examples:", *["crawlerproj"] * 3]
    assert any("--render  --wait-for CSS" in line for line in lines)
    dispatch(["--version"])
    assert capsys.readouterr().out == f"crawlerproj {__version__}\n"


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("stauts job", "did you mean status?"),
        ("adit https://site.test/", "did you mean audit?"),
        ("urls -a file=x", "did you mean crawl urls?"),
        ("--verison", "did you mean --version?"),
    ],
)
def test_a_mistyped_command_gets_the_likely_one(typed, hint):
    with pytest.raises(UsageError) as error:
        dispatch(typed.split())
    assert str(error.value).endswith(hint)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("crawl site --dpeth 2", "unknown option --dpeth: did you mean --depth?"),
        ("crawl urls --assets", "the spider urls does not take --assets"),
        ("status job --jsno", "unknown option --jsno: did you mean --json?"),
        ("resume job --delay soon", "argument --delay: give a number of seconds"),
    ],
)
def test_a_wrong_option_is_one_line(crawlerproj, typed, cause):
    done = crawlerproj(*typed.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr


def test_a_url_is_crawled_and_the_next_steps_work_without_scrapy(serve, crawlerproj, tmp_path):
    site = serve({"/": page("/a", "/b"), "*": page()})
    done = crawlerproj("--delay", "0", site.url(), "--deny", "/b")
    assert done.returncode == 0
    steps = [shlex.split(line)[1:] for line in done.stderr.partition("Next:\n")[2].splitlines()]
    assert [step[0] for step in steps] == ["export", "report", "status"]
    for step in (*steps, ["steer", steps[0][1], "--deny", "x"], ["jobs"]):
        done = crawlerproj(*step, python=["-X", "importtime"])
        assert done.returncode == 0
        assert "crawlerproj.cli.base" in done.stderr and " scrapy" not in done.stderr
    assert len((tmp_path / "pages.csv").read_text().splitlines()) == 3


def test_a_settings_module_of_ones_own_and_a_mistyped_setting(serve, crawlerproj, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "mine.py").write_text(
        "USER_AGENT = 'Mine'\nITEM_PIPELINES = {'mine.Late': 1}\n"
        "class Late:\n"
        "    def process_item(self, item):\n"
        "        return item\n"
        "    def much_later(self, settings):\n"
        "        return settings['RETRY_TIMES_2']\n"
    )
    env = {"SCRAPY_SETTINGS_MODULE": "mine"}
    names = ("-s", "RETRY_TIMES_2=1", "-s", "RETRY_TIEMS=1", "-s", "COLOUR=red")
    done = crawlerproj(site.url(), "--delay", "0", "-O", "rows.jsonl", *names, env=env)
    assert len(read_jsonl(tmp_path / "rows.jsonl")) == 1
    assert site.log.to("/")[0].headers["user-agent"] == "Mine"
    [warning] = [line for line in done.stderr.splitlines() if "nothing reads" in line]
    assert warning.endswith("RETRY_TIEMS: did you mean RETRY_TIMES?")


SPIDER = """
import scrapy
class Mine(scrapy.Spider):
    name = "mine"
    custom_settings = {"ADDONS": {"crawlerproj.Addon": 100}}
    async def start(self):
        yield scrapy.Request(self.url)
    def parse(self, response):
        yield {"url": response.url, "token": self.token}
        yield from response.follow_all(css="a")
"""


def test_resume_asks_for_secrets_from_any_directory(serve, crawlerproj, tmp_path):
    site = serve({"/": page("/a?x=1"), "*": page()})
    first, elsewhere = tmp_path / "first $(place)", tmp_path / "elsewhere"
    for folder in (first, elsewhere):
        folder.mkdir()
    (first / "mine.py").write_text(SPIDER)
    arguments = ("-a", f"url={site.url()}", "-a", "token=one", "-O", "rows.jsonl")
    options = ("--job", "job", "--delay", "0", "--max-pages", "1")
    assert crawlerproj("runspider", "mine.py", *arguments, *options, cwd=first).returncode == 0
    (first / "job").rename(elsewhere / "moved")

    done = crawlerproj("resume", "moved", cwd=elsewhere)
    assert done.returncode == 2 and "does not store token" in done.stderr

    keyboard, terminal = os.openpty()
    resume = ("resume", "moved", "--max-pages", "0")
    prompt = f"Resuming in {first}\nThe job does not store token. Type it: "
    for answer, exit_code in ((None, 128 + signal.SIGINT), (b"two\n", 0)):
        with start_scrapy(*resume, cwd=elsewhere, stdin=terminal, start_new_session=True) as run:
            assert run.stderr.read(len(prompt)) == prompt
            os.write(keyboard, answer) if answer else run.send_signal(signal.SIGINT)
            run.communicate(timeout=60)
        assert run.returncode == exit_code
        assert termios.tcgetattr(terminal)[3] & termios.ECHO
    os.close(keyboard), os.close(terminal)
    assert sorted(row["token"] for row in read_jsonl(first / "rows.jsonl")) == ["one", "two"]
    assert site.log.hits()["/"] == 1

    told = crawlerproj("status", "moved", "--json", "--url", site.url("/a?x=1"), cwd=elsewhere)
    assert json.loads(told.stdout)["state"] == "fetched"


def test_resume_asks_for_each_hidden_part_of_a_value(monkeypatch):
    monkeypatch.setattr("crawlerproj.cli.resuming._ask", lambda what: "new")
    words = ["-a", "u=http://me:old@a.test/?token=old&b=1", "-a", 'form={"pwd": "old"}']
    assert list(map(with_secrets, hide_in_command(words)))[1::2] == [
        "u=http://me:new@a.test/?token=new&b=1",
        "form=new",
    ]
