import asyncio
import time

import pytest
import requests

from crawlerproj.core.failures import connection_error, http_error, timeout_error
from crawlerproj.core.reading import error_row, invalid_url
from tests.support import run_async
from threaded_baseline.retry import with_retry, with_retry_async


def response(status):
    made = requests.Response()
    made.status_code = status
    return made


@pytest.fixture(params=["threads", "asyncio"])
def retrying(request, monkeypatch):
    """Gives what came out for a series of outcomes, and the waits in between."""

    def run(*outcomes):
        remaining, waits = iter(outcomes), []

        def call():
            if isinstance(outcome := next(remaining), Exception):
                raise outcome
            return outcome

        async def call_async():
            return call()

        async def sleep_async(seconds):
            waits.append(seconds)

        with monkeypatch.context() as patch:
            try:
                if request.param == "threads":
                    patch.setattr(time, "sleep", waits.append)
                    return with_retry(call), waits
                patch.setattr(asyncio, "sleep", sleep_async)
                return run_async(with_retry_async(call_async)), waits
            except Exception as error:
                return error, waits

    return run


@pytest.mark.parametrize(
    "transient",
    [
        ConnectionResetError(),
        requests.Timeout(),
        requests.HTTPError(response=response(502)),
        response(500),
        http_error(503),
        error_row("u", timeout_error(1)),
        error_row("u", http_error(500)),
    ],
)
def test_three_retries_with_doubling_waits(retrying, transient):
    assert retrying(transient, "good")[0] == "good"
    outcome, waits = retrying(*[transient] * 5)
    assert outcome is transient
    assert [0.5 <= wait / 2**n <= 1.5 for n, wait in enumerate(waits)] == [True] * 3


@pytest.mark.parametrize(
    "final",
    [
        None,
        response(404),
        requests.HTTPError(response=response(404)),
        connection_error("bad certificate", retryable=False),
        error_row("u", http_error(404)),
        error_row("u", invalid_url()),
    ],
)
def test_what_cannot_mend_is_tried_once(retrying, final):
    assert retrying(final, "never reached") == (final, [])
