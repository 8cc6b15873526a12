"""A cache from the keys of subjects to the rows of their tracks."""

from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MANY = 2000  # keys of one batch, from which a dict's scattered objects no longer fit the processor's cache


class KnownRows:
    def __init__(self) -> None:
        self._rows: dict[str, int] = {}
        self._columns: tuple[pa.Array, NDArray[np.int32]] | None = None  # the same, once needed; the rows end with -1

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, key: str, row: int) -> None:
        self._rows[key], self._columns = row, None

    def clear(self) -> None:
        self._rows, self._columns = {}, None

    def find(self, keys: list[str]) -> NDArray[np.int32]:
        """Each key's row, or -1. Arrow hashes all known keys at each call, so it pays only for a good part of them."""
        if len(keys) < max(MANY, len(self) // 5):
            return np.fromiter(map(self._rows.get, keys, repeat(-1)), np.int32, len(keys))
        if self._columns is None:
            self._columns = pa.array(list(self._rows), pa.string()), np.array([*self._rows.values(), -1], np.int32)
        known, rows = self._columns
        return rows[pc.index_in(pa.array(keys, pa.string()), known).fill_null(-1).to_numpy()]
