import pytest

from tests.codecs.registry import Registry


@pytest.fixture
def registry():
    with Registry() as server:
        yield server
