"""A track's measurements as a histogram, and as capability indices."""

import msgspec
import numpy as np
import polars as pl

from monitor.analysis import capability
from monitor.analysis.capability import Capability, Specification
from monitor.history.series import IS_READING


class Histogram(msgspec.Struct, frozen=True):
    edges: list[float]  # one more than `counts`
    counts: list[int]


def select(events: pl.LazyFrame) -> pl.LazyFrame:
    return events.filter(IS_READING).select("amount", "outcome", "sample_sd", "below", "lsl", "usl")


def capability_of(readings: pl.DataFrame, subgroup: int | None) -> Capability | None:
    """Against the newest specification, from the readings that were made under it."""
    if readings.is_empty():
        return None
    limits = Specification(readings["lsl"][-1], readings["usl"][-1])
    alike = readings.filter(pl.col("lsl").eq_missing(limits.lsl), pl.col("usl").eq_missing(limits.usl))
    notes = []
    if left_out := len(readings) - len(alike):
        notes.append(f"{left_out:,} readings under other specification limits are left out.")
    if below := alike["below"].sum():
        notes.append(f"{below:,} readings below a detection limit count as that limit.")
    sizes, means = alike["amount"].to_numpy(), alike["outcome"].to_numpy()
    if (sizes > 1).any():
        found = capability.of_subgroups(sizes, means, alike["sample_sd"].to_numpy(), limits)
    else:
        found = capability.of_readings(means, limits, subgroup)
    return msgspec.structs.replace(found, notes=[*found.notes, *notes])


def histogram_of(readings: pl.DataFrame, bins: int) -> Histogram | None:
    """Of the readings, or of the subgroups' means. Each bin holds equally many of the gauge's steps."""
    if readings.is_empty():
        return None
    values = readings["outcome"].to_numpy()
    distinct = np.unique(values)
    span = distinct[-1] - distinct[0]
    step = max(np.diff(distinct).min(), span * 1e-9) if span else max(abs(distinct[0]), 1.0) / 1000
    width = step * max(1, np.ceil((span + step) / bins / step - 1e-6))
    start = distinct[0] - step / 2
    counts = np.bincount(((values - start) // width).astype(np.intp))
    return Histogram((start + width * np.arange(len(counts) + 1)).tolist(), counts.tolist())
