"""Fixtures for real Kafka and real workers. Whatever they start, they kill."""

import shutil
from contextlib import ExitStack

import pytest

from tests.support.kafka import Cluster, fresh
from tests.support.secured import SecuredCluster
from tests.support.worker import Worker


def running(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kafka")
    with make(folder) as cluster:
        yield cluster
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """One broker for the whole run. Never stop it: see `private_broker`."""
    yield from running(Cluster, tmp_path_factory)


@pytest.fixture(scope="session")
def secured_broker(tmp_path_factory):
    yield from running(SecuredCluster, tmp_path_factory)


@pytest.fixture
def private_broker(tmp_path):
    """Call it, with `nodes` and server `settings` if need be, for a running cluster of the test's own."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Cluster(tmp_path / fresh("kafka"), **options))


@pytest.fixture
def start_worker():
    """Call it with a configuration's path, for a `Worker`."""
    with ExitStack() as stack:
        yield lambda config, **options: stack.enter_context(Worker(config, **options))
