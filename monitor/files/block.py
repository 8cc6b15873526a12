"""Some rows of a file that has columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.events import Refusal
from monitor.events.mapping import FieldSource
from monitor.events.validation.columns import Coded, Column, Mask, text
from monitor.files.header import Header


@dataclass
class Block:
    header: Header
    origin: NDArray[np.int64]  # each row's line
    cells: dict[int, Column]  # by column
    refused: list[Refusal] = field(default_factory=list)  # lines that are no rows
    has_header = True

    def __add__(self, other: "Block") -> "Block":
        cells = {at: pa.concat_arrays([column, other.cells[at]]) for at, column in self.cells.items()}
        return Block(self.header, np.concatenate([self.origin, other.origin]), cells, self.refused + other.refused)

    def column(self, leaf: FieldSource) -> Column | None:
        found = self.header.found.get(leaf.field or "")
        return self.cells[found[0]] if found else None

    def pairs(self, key: str) -> Iterator[tuple[NDArray[np.int64], Coded, Column]]:
        members, size = self.header.members.get(key, {}), len(self.origin)
        values = [self.cells[at] for at in members.values()]
        if len({column.type for column in values}) > 1:
            values = list(map(text, values))
        if values:
            row, which = np.divmod(np.arange(size * len(values)), len(values))  # row by row, as in a message
            yield (
                row,
                Coded(which.astype(np.int32), pa.array(members)),
                pa.concat_arrays(values).take(which * size + row),
            )

    def row(self, row: int, columns: Iterable[int]) -> list[str]:
        """Its cells that are not empty."""
        return list(filter(None, (self.cells[at][row].as_py() for at in columns)))

    def drop(self, which: Mask) -> None:
        if which.any():
            self.origin = self.origin[~which]
            self.cells = {at: column.filter(~which) for at, column in self.cells.items()}
