import pytest

from tests.console.sites import PLANT, file_site, serving, shift
from tests.support.browser import errors, resize, start_browser


@pytest.fixture(scope="session")
def chromium():
    with start_browser() as started:
        yield started


@pytest.fixture
def browser(chromium):
    resize(chromium, 1280, 900)
    yield chromium
    chromium.get("about:blank")
    assert errors(chromium) == []


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A file of one shift: see `shift`."""
    with file_site(tmp_path_factory.mktemp("shift"), shift(), PLANT) as opened:
        yield opened


@pytest.fixture(scope="session")
def console(site):
    with serving(site) as client:
        yield client
