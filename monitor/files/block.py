"""Some rows of a file that has columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import Refusal
from monitor.events.mapping import FieldSource
from monitor.events.validation import columns
from monitor.events.validation.columns import Column
from monitor.files.fields import Header


@dataclass
class Block:
    header: Header
    origin: NDArray[np.int64]  # each row's line
    cells: dict[int, Column]  # by column: those in use, and in a sheet or text the first
    refused: list[Refusal] = field(default_factory=list)  # lines that are no rows
    has_header = True

    @classmethod
    def of_rows(cls, header: Header, lines: Sequence[int], rows: Sequence[Sequence[str]]) -> Self:
        cells = {at: pa.array([row[at] for row in rows], pa.string()) for at in {0, *header.used}}
        return cls(header, np.array(lines, np.int64), cells)

    def column(self, leaf: FieldSource) -> Column | None:
        found = self.header.found.get(leaf.field or "")
        return self.cells[found[0]] if found else None

    def pairs(self, key: str) -> tuple[NDArray[np.int64], Column, Column] | None:
        if not (readings := self.header.members.get(key)):
            return None
        values = [self.cells[at] for at in readings.values()]
        if len({column.type for column in values}) > 1:
            values = list(map(columns.text, values))
        size = len(self.origin)
        # Row by row, as in a message.
        row, which = np.divmod(np.arange(size * len(readings)), len(readings))
        return row, pa.array(readings, pa.string()).take(which), pa.concat_arrays(values).take(which * size + row)

    def keep(self, which: columns.Mask) -> None:
        self.origin = self.origin[which]
        self.cells = {at: column.filter(which) for at, column in self.cells.items()}
