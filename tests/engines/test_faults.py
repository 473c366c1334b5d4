"""A mistake or a fault ends every engine with a line that names it, and the right exit code."""

import pytest

from tests.support import hang, need, page


def error_line(outcome) -> str:
    """Scrapy also says how to resume."""
    [line] = (line for line in outcome.stderr.splitlines() if " resume " not in line)
    return line


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        ({"json": "urls.txt/rows.json"}, 1, "cannot write urls.txt/rows.json"),
        ({"timeout": "soon"}, 2, "soon"),
        ({"ca_file": "missing.pem"}, 2, "missing.pem"),
    ],
)
def test_a_mistake_is_found_before_the_first_request(engine, serve, options, code, cause):
    site = serve(page())
    assert cause in error_line(engine.run([site.url()], code=code, **options))
    assert site.connections == 0


def test_a_missing_list(engine):
    assert "urls.txt" in error_line(engine.run(None, code=2))


def test_a_full_disk(engine, serve):
    site = serve(page())
    outcome = engine.run([site.url()], csv=need("/dev/full"), code=1)
    assert "No space left on device" in error_line(outcome)


def test_running_out_of_file_descriptors(engine, serve):
    site = serve(hang())
    limited = ["sh", "-c", 'ulimit -n 24 && exec "$@"', "sh"]
    urls = [site.url(f"/{n}") for n in range(100)]
    outcome = engine.run(urls, prefix=limited, concurrency=100, ignore_robots=True, code=1)
    assert "Too many open files" in error_line(outcome)
