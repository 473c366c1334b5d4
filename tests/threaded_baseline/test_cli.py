import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import hang, page, wait_until
from threaded_baseline import cli

PACKAGE = Path(cli.__file__).parent
SCRIPTS = ["scraper_threads.py", "scraper_async.py"]


def start(script, *arguments, cwd):
    command = [sys.executable, PACKAGE / script, "--domain-delay=0", *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, cwd=cwd, text=True, **pipes)


@pytest.mark.parametrize("script", SCRIPTS)
def test_files_arguments_and_standard_input_together(script, serve, tmp_path):
    site = serve(page())
    (tmp_path / "list").write_text(site.url("/file"))
    arguments = ["list", "--output-json", "-", site.url("/argument"), "-"]
    process = start(script, *arguments, cwd=tmp_path)
    stdout, stderr = process.communicate(site.url("/piped"), timeout=60)
    urls = sorted(row["url"] for row in json.loads(stdout))
    assert urls == [site.url(path) for path in ("/argument", "/file", "/piped")]
    assert stderr.startswith("Scrape complete in ")
    assert (process.returncode, list(tmp_path.iterdir())) == (0, [tmp_path / "list"])


def test_without_an_output_each_row_is_a_harmless_line(serve, tmp_path):
    site = serve(page(title="A\x1b[31mB"))
    stdout, _ = start(SCRIPTS[0], cwd=tmp_path).communicate(site.url(), timeout=60)
    assert stdout.startswith(f"200 {site.url()}  A\ufffd[31mB\nScrape complete in ")


def test_a_title_that_standard_output_cannot_encode(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    site = serve(page(title="caf&eacute;"))
    stdout, _ = start(SCRIPTS[0], cwd=tmp_path).communicate(site.url(), timeout=60)
    assert stdout.startswith(f"200 {site.url()}  caf?\nScrape complete in ")


def test_closed_standard_streams(serve, tmp_path):
    command = [sys.executable, PACKAGE / SCRIPTS[0], "--ignore-robots", serve(page()).url()]
    closing = ["sh", "-c", '"$@" >&- 2>&-', "sh"]
    assert subprocess.run([*closing, *command], cwd=tmp_path, timeout=60).returncode == 0


def test_an_unwritable_output_does_not_empty_the_other(serve, tmp_path):
    earlier = tmp_path / "rows.json"
    earlier.write_text("[1]")
    process = start(SCRIPTS[0], "--output-json=rows.json", "--output-csv=.", cwd=tmp_path)
    process.communicate(serve(page()).url(), timeout=60)
    assert (process.returncode, earlier.read_text()) == (1, "[1]")


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_signal_does_not_wait_for_a_hanging_server(script, serve, tmp_path):
    site, output = serve({"/": page(), "/hangs": hang()}), tmp_path / "rows.csv"
    arguments = [site.url(), site.url("/hangs"), "--timeout=600", f"--output-csv={output}"]
    process = start(script, *arguments, cwd=tmp_path)
    try:
        wait_until(lambda: site.log.to("/hangs") and site.url() in output.read_text())
        process.terminate()
        _, stderr = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, stderr) == (128 + signal.SIGTERM, "")
    assert [row["url"] for row in csv.DictReader(output.read_text().splitlines())] == [site.url()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.txt"], "missing.txt"),
        (["missing"], "missing"),
        (["me:s3cret@a.test/"], "me:***@a.test/"),
        (["empty.txt"], "no URLs"),
        (["empty.txt", "--output-csv", "./empty.txt"], "it is also a list"),
        (["a.test", "--output-csv=-", "--output-json=-"], "the other output"),
        (["a.test", "--workers=0"], "connections must be at least 1, not 0"),
        (["a.test", "--timeout=nan"], "timeout must be over 0"),
        (["a.test", "--domain-delay=-1"], "domain delay must be from 0"),
        (["a.test", "--auth=s3cret"], "must have the form USER:PASSWORD"),
        (["a.test", "--header=X: s3cret\n1"], "one line"),
        (["a.test", "--colour"], "unrecognized arguments: --colour"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["scraper", *arguments])
    Path("empty.txt").touch()
    assert cli.main("scraper", "", "--workers", engine=None) == 2
    [line] = capfd.readouterr().err.splitlines()
    assert cause in line
    assert "s3cret" not in line


def test_the_baselines_never_load_scrapy():
    script = (
        "import sys, threaded_baseline.benchmark, threaded_baseline.links;"
        "sys.exit('scrapy' in sys.modules or 'twisted' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=PACKAGE.parent).returncode == 0
