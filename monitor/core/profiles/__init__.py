"""A `[[profile]]` table, its checks, and rates and durations as people write them."""

from monitor.core.profiles.profile import (
    AUTO,
    LARGEST_RATE,
    SMALLEST_RATE,
    Costs,
    Hypothesis,
    Profile,
    Shape,
    Table,
    listed,
    select,
)
from monitor.core.profiles.quantities import (
    DECIBELS,
    number,
    percent_or_ppm,
    rate,
    rates,
    require,
    rounded,
    seconds,
    within,
)

__all__ = [
    "AUTO",
    "DECIBELS",
    "LARGEST_RATE",
    "SMALLEST_RATE",
    "Costs",
    "Hypothesis",
    "Profile",
    "Shape",
    "Table",
    "listed",
    "number",
    "percent_or_ppm",
    "rate",
    "rates",
    "require",
    "rounded",
    "seconds",
    "select",
    "within",
]
