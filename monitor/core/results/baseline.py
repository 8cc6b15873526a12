"""What a track has learnt to be normal."""

import msgspec

from monitor.core.profiles import Shape


class Baseline(msgspec.Struct, frozen=True, kw_only=True):
    """Levels are in the unit of the readings, or are rates."""

    level: float  # the usual mean or rate
    measured: float  # that of the data. `level` differs where this is too near a limit, or a tool wears
    sigma: float | None = None  # of single readings, in the short term
    good: tuple[float, float]  # a level in this range is healthy
    limits: tuple[float | None, float | None]  # a level past these is bad; None for a side that is not watched
    learnt_from: float  # readings, parts or units
    provisional: bool
    dispersion: float  # so many readings or parts are weighed as one independent one
    scatter: float = 0.0  # of the true rate from one count to the next, as a share of the rate
    shape: Shape | None = None  # None for normal readings
    false_alarm_every: float
    lsl: float | None = None  # the specification, but for a lower limit of 0 that is only a boundary
    usl: float | None = None
    changeovers: int = 0  # how often the events' limits have shown another product, which was not named
    left_out: int = 0  # readings that were not learnt, as set-up parts or gross errors
