"""Small helpers for NumPy arrays."""

import math
import mmap

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]

LARGE = 1 << 16  # bytes


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """Like `np.zeros`, but only the pages that are written to take memory. NumPy would reuse or merge pages."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < LARGE:
        return np.zeros(shape, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


def grown(array: NDArray, rows: int) -> NDArray:
    """The array itself if it has that many rows, else a copy with spare rows, which cost nothing until used."""
    if rows <= len(array):
        return array
    larger = zeros((max(rows, len(array) * 4, 8), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def fill(target: NDArray, values: NDArray) -> None:
    """Copy into an array of `zeros`, without writing where both are 0."""
    np.copyto(target, values, where=values.view(np.int64) != 0)
