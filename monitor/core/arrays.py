"""Small helpers for NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def grown(array: NDArray, rows: int) -> NDArray:
    """The array itself if it has that many rows, else a copy with spare rows, which cost nothing until used."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, len(array) * 4, 8), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
