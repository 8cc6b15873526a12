"""Imports point one way only, as docs/code.md lists the packages."""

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
    "history",
    "causes",
    "api",
    "worker",
    "maintenance",
    "console",
    "demo",
    "cli",
]
CORE = [
    "arrays",
    "kinds",
    "extras",
    "events",
    "profiles",
    "results",
    "models",
    "compiled",
    "baselines",
    "filter",
    "lots",
    "rules",
    "tracks",
    "plant",
    "stored",
]
PRIVATE = {"compiled", "filter", "tracks"}
EVENTS = ["limits", "fields", "codecs", "mapping", "decoding", "validation", "native", "messages"]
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


@pytest.mark.parametrize(("package", "parts"), [("core", CORE), ("events", EVENTS)])
def test_the_parts_of_a_package_are_layers_too(package, parts):
    assert {path.stem for path in (PACKAGE / package).glob("[a-z]*")} == set(parts)
    for place, part in enumerate(parts):
        used = {name[2] for name in imports(f"{package}/{part}") if name[:2] == ["monitor", package]}
        assert used <= set(parts[: place + 1]), part


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_other_layers_use_only_the_public_surface_of_the_core(layer):
    for name in (name for name in imports(layer) if name[:2] == ["monitor", "core"]):
        assert name[2] not in PRIVATE, name
        assert len(name) <= 3 or not (PACKAGE / "core" / name[2] / f"{name[3]}.py").exists(), name


def test_the_core_has_no_clock_and_no_client():
    assert not {name[0] for name in imports("core")} & {"time", "os", "random", "confluent_kafka", "prometheus_client"}
