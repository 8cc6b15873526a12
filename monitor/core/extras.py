"""The fields that only some events have, such as ids and limits. Each is an Arrow column, null where it is absent."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.core.arrays import Floats

Extras: TypeAlias = dict[str, pa.Array]
Mask: TypeAlias = NDArray[np.bool_]


def where(there: Mask, values: NDArray) -> pa.Array:
    """A column of these values, with null where `there` is false."""
    return pa.array(values, mask=~there)


def flag(there: Mask) -> pa.Array | None:
    """A column that is true or null. None if it is true nowhere."""
    return where(there, there) if there.any() else None


def present(column: pa.Array) -> Mask:
    return column.is_valid().to_numpy(zero_copy_only=False)


def as_numbers(column: pa.Array) -> Floats:
    """With NaN for null, and 1 for true."""
    return column.cast(pa.float64()).to_numpy(zero_copy_only=False)


def taken(extras: Extras, which: NDArray | slice) -> Extras:
    """The rows at some indices, in a slice, or under a mask."""
    if isinstance(which, slice) or not extras:
        return {name: column[which] for name, column in extras.items()}
    indices = pa.array(np.flatnonzero(which) if which.dtype == np.bool_ else which)
    return {name: column.take(indices) for name, column in extras.items()}


def joined(parts: Sequence[Extras], sizes: Sequence[int]) -> Extras:
    """One part after another. A column that only some parts have is null in the others."""
    if len(parts) == 1 or not any(parts):
        return parts[0]
    tables = [pa.table(part or {"": pa.nulls(size)}) for part, size in zip(parts, sizes, strict=True)]
    table = pa.concat_tables(tables, promote_options="permissive")
    return {name: table[name].combine_chunks() for name in sorted(table.column_names) if name}
