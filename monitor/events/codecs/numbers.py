"""Binary floating-point numbers as JSON must carry them."""

import math

import numpy as np


def double(number: float) -> float | str:
    """NaN and infinity become text, which is refused by name. As JSON's null they would pass for no reading at all."""
    return number if math.isfinite(number) else str(number)


def single(number: float) -> float | str:
    """The decimal that the sender meant. Widened as it is, 74.05 would be 74.05000305, and past a limit of 74.05."""
    return double(float(str(np.float32(number))))
