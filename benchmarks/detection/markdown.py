"""Tables as Markdown, and the mean that their ratios use."""

import math
from collections.abc import Iterable


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def table(rows: list[list[str]]) -> str:
    """The first row is the header."""
    head, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])
