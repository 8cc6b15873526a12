"""The `[input]` table: where each part of an event is found."""

from monitor.events.mapping.groups import Group
from monitor.events.mapping.layout import Layout
from monitor.events.mapping.source import Condition, FieldSource, Result, Time, word, words
from monitor.events.mapping.table import FileOptions, Mapping

__all__ = ["Condition", "FieldSource", "FileOptions", "Group", "Layout", "Mapping", "Result", "Time", "word", "words"]
