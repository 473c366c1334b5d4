from contextlib import ExitStack, closing

import pytest

from tests.frontier.backends import RedisJob
from tests.support.redis import own_redis, redis_server  # noqa: F401


@pytest.fixture
def job_on():
    """`job_on(server, url=None)` makes a job whose workers are closed when the test ends."""
    with ExitStack() as jobs:
        yield lambda *arguments: jobs.enter_context(closing(RedisJob(*arguments)))


@pytest.fixture
def job(redis_server, job_on):  # noqa: F811
    return job_on(redis_server)
