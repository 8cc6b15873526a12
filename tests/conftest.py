from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


SERVERS = {"broker", "secured_broker", "private_broker", "start_worker", "browser"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs a server is slow, unless it is one of the few that `make test` runs end to end."""
    for item in items:
        if SERVERS.intersection(item.fixturenames) and not item.get_closest_marker("smoke"):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
