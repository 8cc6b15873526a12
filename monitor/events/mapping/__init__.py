"""The `[input]` table: where each part of an event is found."""

from monitor.events.mapping.table import FileOptions, Mapping

__all__ = ["FileOptions", "Mapping"]
