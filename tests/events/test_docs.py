"""The manual's examples work as they are written."""

import re
from pathlib import Path

import pytest

from monitor import config
from monitor.events.mapping import FileOptions, Mapping
from tests.events.parsing import events_of

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_example_events_are_valid():
    [lines] = examples("events.md", "json")
    assert len(events_of(lines.encode().splitlines())) == 10


@pytest.mark.parametrize("example", examples("input.md", "toml"), ids=len)
def test_the_example_mappings_load(example):
    assert config.loads(example).input != Mapping()


def test_every_key_is_in_the_manual():
    text = "".join((DOCS / page).read_text() for page in ("events.md", "input.md", "files.md"))
    keys = {*Mapping.__struct_fields__, *FileOptions.__struct_fields__} - {"file", "schema_registry"}
    assert [key for key in keys if not re.search(rf"`{key}[` ]", text)] == []
