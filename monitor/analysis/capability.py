"""Whether a process fits inside its specification: Cp, Cpk, Pp and Ppk, with confidence intervals."""

import math
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import chdtri, ndtr, ndtri

from monitor.analysis import skewed, spread
from monitor.analysis.spread import Spread
from monitor.core.arrays import Floats
from monitor.core.profiles import number

FEWEST = 10  # readings for an index
TAILS = (0.025, 0.975)
FEWEST_LEVELS = 5  # a gauge that shows fewer distinct values is too coarse to show the shape or the spread
GROSS = (
    10  # a reading this many times the range of the middle 98 % away from the median is no measurement of the process
)


def incapable(mean: float, sigma: float, lsl: float | None, usl: float | None) -> str | None:
    """What follows if Cpk is under 1, that is if a limit lies within three sigmas of the mean."""
    rooms = [side * (limit - mean) / sigma for side, limit in ((-1, lsl), (1, usl)) if limit is not None]
    if min(rooms, default=math.inf) >= 3 - 1e-9:
        return None
    outside = number(100 * sum(float(ndtr(-room)) for room in rooms), 2)
    cpk = math.floor(100 * min(rooms) / 3) / 100
    return f"Cpk is {cpk:.2f}, so about {outside} % of readings will be out of specification even when it is healthy"


class Specification(NamedTuple):
    lsl: float | None
    usl: float | None


class Index(msgspec.Struct, frozen=True):
    """An estimate with its 95 % confidence interval."""

    value: float
    low: float
    high: float


class Capability(msgspec.Struct, frozen=True, kw_only=True):
    """Cp and Cpk rest on the short-term spread, Pp and Ppk on the whole. Cp and Pp need both limits."""

    readings: int
    mean: float
    sigma_within: float | None = None
    sigma_overall: float | None = None
    lsl: float | None
    usl: float | None
    out_of_spec: int | None = None  # unknown for subgroups that come as a mean
    method: Literal["normal", "percentile"] = "normal"
    cp: Index | None = None
    cpk: Index | None = None
    pp: Index | None = None
    ppk: Index | None = None
    notes: list[str] = []


def of_readings(values: Floats, limits: Specification, subgroup: int | None = None) -> Capability:
    """From single readings in the order made. With `subgroup`, so many in a row were taken together."""
    low, high = -math.inf if limits.lsl is None else limits.lsl, math.inf if limits.usl is None else limits.usl
    outside = int(np.count_nonzero((values < low) | (values > high)))
    found = Capability(readings=len(values), mean=float(values.mean()), out_of_spec=outside, **limits._asdict())
    if len(values) < max(FEWEST, 2 * (subgroup or 0)):
        return replace(found, notes=["There are too few readings for an index."])
    values, notes = _without_gross_errors(values)
    found = replace(found, mean=float(values.mean()), notes=notes)
    if 1 < len(levels := np.unique(values)) < FEWEST_LEVELS:
        return _coarse(found, spread.overall(values), float(np.diff(levels).min()))
    normal = _normal(found, spread.within(values, subgroup), spread.overall(values))
    # What has one limit, such as runout or flatness, usually has a long tail towards it.
    towards = (limits.usl is not None) - (limits.lsl is not None)
    if not (normal.ppk and skewed.is_skewed(values, towards)):
        return normal
    # Sigma says little of skewed readings. Their normal scores show whether the process moved.
    scores = skewed.normal_scores(values)
    notes = [*notes, *_remarks(limits, spread.within(scores, subgroup), spread.overall(scores))]
    return _percentile(replace(normal, notes=notes), skewed.natural_limits(values, subgroup))


def _without_gross_errors(values: Floats) -> tuple[Floats, list[str]]:
    """Leave out what can only be a slip, such as a shifted decimal point, and say so. It still counts as outside."""
    width = np.quantile(values, 0.99, method="lower") - np.quantile(values, 0.01, method="higher")
    gross = np.abs(values - np.median(values)) > GROSS * width
    if not (width and gross.any()):
        return values, []
    return values[~gross], [
        f"The indices leave out {gross.sum():,} far beyond all other readings, such as {values[gross][0]:.15g}."
    ]


def _coarse(found: Capability, overall: Spread, step: float) -> Capability:
    """Each reading is taken to lie anywhere within its step, which errs towards a low index."""
    widened = overall._replace(value=math.sqrt(overall.value**2 + step**2 / 12))
    note = f"The gauge's step of {step:.3g} is too coarse to show the spread, so the indices are cautious."
    return _normal(replace(found, notes=[*found.notes, note]), widened, widened)


def of_subgroups(sizes: Floats, means: Floats, sds: Floats, limits: Specification) -> Capability:
    """From subgroups that come as size, mean and standard deviation (NaN if unknown). They must be taken as normal."""
    count, mean = int(sizes.sum()), float(np.average(means, weights=sizes))
    found = Capability(readings=count, mean=mean, **limits._asdict())
    known = np.isfinite(sds) & (sizes > 1)
    if count < FEWEST or not known.any():
        return replace(found, notes=["An index needs more readings, and the `sample_sd` of each subgroup."])
    variance = np.average(sds[known] ** 2, weights=sizes[known] - 1)
    squares = variance * (sizes - 1).sum() + (sizes * (means - mean) ** 2).sum()
    within = Spread(math.sqrt(variance), float((sizes[known] - 1).sum()))
    return _normal(found, within, Spread(math.sqrt(squares / (count - 1)), count - 1))


def normal_indices(
    mean: float, readings: int, sigma: Spread, limits: Specification
) -> tuple[Index | None, Index | None]:
    """Cp with its chi-square interval, and Cpk with that of Bissell (1990, Applied Statistics 39, 331)."""
    rooms = [side * (limit - mean) for side, limit in zip((-1, 1), limits, strict=True) if limit is not None]
    if not rooms or not sigma.value:
        return None, None
    nearest = min(rooms) / (3 * sigma.value)
    margin = float(ndtri(TAILS[1])) * math.sqrt(1 / (9 * readings) + nearest**2 / (2 * sigma.freedom))
    centred = sum(rooms) / (6 * sigma.value)
    high, low = (centred * np.sqrt(chdtri(sigma.freedom, TAILS) / sigma.freedom)).tolist()
    return Index(centred, low, high) if len(rooms) == 2 else None, Index(nearest, nearest - margin, nearest + margin)


def _normal(found: Capability, within: Spread, overall: Spread) -> Capability:
    limits = Specification(found.lsl, found.usl)
    cp, cpk = normal_indices(found.mean, found.readings, within, limits)
    pp, ppk = normal_indices(found.mean, found.readings, overall, limits)
    sigmas = {"sigma_within": within.value, "sigma_overall": overall.value}
    notes = [*found.notes, *_remarks(limits, within, overall)]
    return replace(found, **sigmas, cp=cp, cpk=cpk, pp=pp, ppk=ppk, notes=notes)


def _remarks(limits: Specification, within: Spread, overall: Spread) -> list[str]:
    notes = []
    if limits == (None, None):
        notes.append("There is no specification: give `lsl`, `usl` or both, in a [[profile]] or as columns.")
    if not within.value:
        notes.append("The readings do not vary in the short term, so the gauge is too coarse to show their spread.")
    elif overall.value > within.value * max(1.1, 1 + 3 / math.sqrt(2 * within.freedom)):
        notes.append("The process moved in this period: Ppk tells what was made, and the intervals are too narrow.")
    return notes


def _percentile(found: Capability, natural: skewed.NaturalLimits) -> Capability:
    """ISO 22514-2's method: the median stands for the mean, and two percentiles for three sigmas on either side."""
    limits = Specification(found.lsl, found.usl)
    cp, cpk = _percentile_indices(natural.within, limits) if found.cpk else (None, None)
    pp, ppk = _percentile_indices(natural.overall, limits)
    note = "The readings are skewed, so the indices rest on percentiles and not on sigma."
    return replace(found, method="percentile", cp=cp, cpk=cpk, pp=pp, ppk=ppk, notes=[note, *found.notes])


def _percentile_indices(draws: Floats, limits: Specification) -> tuple[Index | None, Index | None]:
    low, median, high = draws.T
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = [
            (limit - median) / (end - median)
            for limit, end in zip(limits, (low, high), strict=True)
            if limit is not None
        ]
        centred = None if limits.lsl is None or limits.usl is None else _index((limits.usl - limits.lsl) / (high - low))
    return centred, _index(np.min(sides, axis=0))


def _index(draws: Floats) -> Index | None:
    """The first is the estimate, and the others show how far it could be off."""
    value = float(draws[0])
    if not math.isfinite(value):
        return None
    low, high = np.quantile(draws[np.isfinite(draws)], TAILS).tolist()
    return Index(value, min(low, value), max(high, value))
