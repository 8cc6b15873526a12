import pytest

from tests.worker.site import Site


@pytest.fixture
def site(broker, tmp_path, start_worker):
    return Site(broker, tmp_path, start_worker)
