"""The named values of a row that `values`, `subgroup` or `factors` stands for."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.events.mapping import FieldSource, Layout
from monitor.events.validation.columns import Coded, Column
from monitor.events.validation.rows import Rows


class Entries(NamedTuple):
    row: NDArray[np.int64]
    names: Coded
    values: Column
    source: FieldSource | None = None  # if all come from one

    def name(self, item: int) -> str:
        return self.names.texts[self.names.codes[item]].as_py()


def entries(rows: Rows, layout: Layout, key: str) -> Iterator[Entries]:
    """Those of each listed field, and then those of the key's object or patterns."""
    group = layout.groups.get(key)
    for name, source in group.named.items() if group else ():
        if (column := rows.get(source)) is not None:
            yield Entries(np.arange(rows.size), Coded.same(name, rows.size), column, source)
    if key in layout.sources or (group and group.patterns):
        yield from itertools.starmap(Entries, rows.table.pairs(key))
