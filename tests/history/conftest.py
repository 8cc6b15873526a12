import pytest

from tests.history.site import Site


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path / "history [1]*")  # nothing may take the path for a pattern
    yield made
    made.store.close()
