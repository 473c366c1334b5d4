import pytest

from tests.support.redis import redis_server  # noqa: F401


@pytest.fixture(params=["sqlite", "redis"])
def new_job(request, tmp_path):
    """The name of a job that does not exist yet, on each back end."""
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url()
    return str(tmp_path / "job")
