import pytest

from tests.engines.engine import NAMES, Engine


@pytest.fixture(scope="module", params=NAMES)
def engine(request, tmp_path_factory) -> Engine:
    return Engine(request.param, tmp_path_factory.mktemp(request.param))
