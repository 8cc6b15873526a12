"""Imports point one way only, as the README lists the packages."""

import ast
from pathlib import Path

import pytest

LAYERS = [
    "core",
    "events",
    "broker",
    "config",
    "pipeline",
    "metrics",
    "files",
    "analysis",
    "api",
    "worker",
    "demo",
    "cli",
]
PACKAGE = Path(__file__).parents[1] / "monitor"


def imports(layer):
    paths = [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    found = list(imports(layer))
    assert {name[1] for name in found if name[0] == "monitor"} <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert bool({name[0] for name in found} & {"faust", "aiokafka"}) == (layer == "worker")


def test_the_core_has_no_clock_and_no_client():
    assert not {name[0] for name in imports("core")} & {"time", "os", "random", "confluent_kafka", "prometheus_client"}
