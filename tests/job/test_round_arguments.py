from dataclasses import make_dataclass
from datetime import date
from queue import Queue

import pytest

from crawlerproj.core.errors import UsageError
from crawlerproj.job.round_arguments import check_arguments

Login = make_dataclass("Login", ["user", "password"])


def notes_of(**arguments):
    return check_arguments(arguments, {}, 1, again=False).notes


@pytest.mark.parametrize(
    ("before", "now", "has_changed"),
    [
        (2, "2", False),
        ({"a": 1, "b": {8, 0}}, {"b": {0, 8}, "a": 1}, False),
        (Queue(), Queue(), False),
        (Login("al", "one"), Login("al", "two"), False),
        ("http://a.test/?token=one", "http://a.test/?token=two", False),
        ('{"q": 1, "pwd": "one"}', '{"q": 2, "pwd": "one"}', True),
        (Login("al", "one"), Login("bo", "one"), True),
        (date(2026, 1, 1), date(2026, 1, 2), True),
        ([1, 2], [2, 1], True),
    ],
)
def test_values_of_any_type_are_compared_without_their_secrets(before, now, has_changed):
    checked = check_arguments({"it": now}, notes_of(it=before), 2, again=True)
    assert checked.have_changed == has_changed


def test_a_worker_that_joins_a_run_cannot_begin_a_round():
    with pytest.raises(UsageError, match="other workers"):
        check_arguments({"city": "Rome"}, notes_of(city="Oslo"), 1, again=True)


def test_an_older_job_is_held_to_what_its_command_tells():
    given = {"city": "Rome", "passengers": "2", "within": "/a"}
    assert not check_arguments(given, {}, 2, again=False).have_changed
    command = "scrapy crawl trips -acity=Rome -a 'passengers=***' -a api_key=old --within /a"
    assert not check_arguments(given, {"command": command}, 2, again=False).have_changed
    with pytest.raises(UsageError, match=r"other arguments: city\."):
        check_arguments(given | {"city": "Oslo"}, {"command": command}, 2, again=False)
