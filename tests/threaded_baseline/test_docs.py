import re
from pathlib import Path

from tests.support import page
from threaded_baseline.flags import scraper_parser

PAGE = (Path(__file__).parents[2] / "docs" / "engines.md").read_text(encoding="utf-8")


def test_the_examples_run(serve, capsys):
    site = serve({"/": page(title="Home")})
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example.replace("http://127.0.0.1:8000/", site.url()).replace("=0.5", "=0"), {})
    assert capsys.readouterr().out == f"200 Home None\n['{site.url()}']\n"


def test_every_flag_is_listed():
    usage = scraper_parser("scraper", "", "--max-workers").format_help()
    flags = set(re.findall(r"^  (--[\w-]+)", usage, re.MULTILINE))
    assert flags == set(re.findall(r"^\| `(--[\w-]+)", PAGE, re.MULTILINE)) | {"--output-csv"}
