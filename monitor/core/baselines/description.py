"""A learnt baseline in the user's units, and as the keys of a stated profile."""

import math
from typing import Any

import msgspec

from monitor.core.baselines.reading_fit import WIDEST_BAND, lower_spec
from monitor.core.baselines.record import AMOUNT, OUTCOME, SETTLED, SUM, Record
from monitor.core.kinds import Kind
from monitor.core.models import RATE_ALLOWANCE, SHIFT_ALLOWANCE, model_of
from monitor.core.models.learnt import Rung, correlation_for, within_bounds
from monitor.core.models.scale import Scale, mean_of_score
from monitor.core.profiles import Profile, Shape, rounded
from monitor.core.results import Baseline

LONG_BUDGET = 20  # times the data


def describe(baseline: Record, kind: Kind) -> Baseline | None:
    """None until there is something to tell."""
    if not (baseline["width"] if kind == Kind.VALUE else baseline["total"][AMOUNT]):
        return None
    rung = within_bounds(Rung(*baseline["rung"].tolist()), kind)
    common: dict[str, Any] = {"provisional": bool(baseline["stage"] != SETTLED), "dispersion": rung.dispersion}
    if kind == Kind.VALUE:
        return _of_readings(baseline, rung, common)
    return Baseline(
        level=float(baseline["rate"]),
        measured=float(baseline["total"][OUTCOME] / baseline["total"][AMOUNT]),
        good=(rung.low, rung.high),
        limits=(None, rung.upper_limit),
        learnt_from=float(baseline["total"][AMOUNT]),
        scatter=rung.scatter,
        false_alarm_every=rung.budget,
        **common,
    )


def measured_mean(baseline: Record) -> float:
    return float(baseline["origin"] + baseline["unit"] * baseline["bins"][:, SUM].sum() / baseline["learnt"])


def _of_readings(baseline: Record, rung: Rung, common: dict[str, Any]) -> Baseline:
    # The rung's own also holds the doubt about a young baseline, which is no property of the process.
    common["dispersion"] = float(baseline["dispersion"] * baseline["caution"])
    scale, size = Scale.of(baseline), float(baseline["event_size"])
    lower, upper = (
        mean_of_score(scale, end) if math.isfinite(end) else None for end in (-rung.lower_limit, rung.upper_limit)
    )
    specs = lower_spec(float(baseline["lsl"]), scale.target, float(baseline["usl"])), float(baseline["usl"])
    lsl, usl = (end if math.isfinite(end) else None for end in specs)
    # The shape of subgroups' means says nothing about that of their readings.
    has_shape = size == 1 and (scale.lower_tail or scale.upper_tail or scale.habit or scale.dropouts)
    tails = scale.lower_tail, scale.upper_tail
    return Baseline(
        level=scale.target,
        measured=measured_mean(baseline),
        sigma=float(baseline["sigma"]) * math.sqrt(size),
        good=(mean_of_score(scale, rung.low), mean_of_score(scale, rung.high)),
        limits=(lower, upper),
        learnt_from=float(baseline["learnt"]) * size,
        shape=Shape(scale.centre, scale.width, tails, scale.habit, scale.dropouts) if has_shape else None,
        false_alarm_every=rung.budget,
        lsl=lsl,
        usl=usl,
        changeovers=int(baseline["changeovers"]),
        left_out=int(baseline["wild"] + baseline["set_up"]),
        **common,
    )


def stated_keys(baseline: Baseline) -> dict[str, Any]:
    """The keys of a `[[profile]]` that pins this baseline, as plain TOML values.

    A pinned baseline can no longer learn slow wander that its data were too short to show. So the longer the budget
    is beside those data, the more its good band is widened, up to what a stated profile allows by default.
    """
    keys = _rate_keys(baseline) if baseline.sigma is None else _reading_keys(baseline, baseline.sigma)
    keys["false_alarm_every"] = rounded(baseline.false_alarm_every, 6)
    return {key: value for key, value in keys.items() if value is not None}


def _unseen(baseline: Baseline) -> float:
    """From 0, for a budget no longer than the data, to 1."""
    return min(max(math.log(baseline.false_alarm_every / baseline.learnt_from, LONG_BUDGET), 0.0), 1.0)


def _rate_keys(baseline: Baseline) -> dict[str, Any]:
    low, high, bad = *baseline.good, baseline.limits[1] or 0.0
    high = max(high, min(baseline.level * RATE_ALLOWANCE ** _unseen(baseline), (baseline.level + bad) / 2))
    return {
        "good": [rounded(low), rounded(high)],
        "bad": rounded(bad, 4),
        "scatter": rounded(baseline.scatter, 2) or None,
        "dispersion": rounded(baseline.dispersion) if baseline.dispersion > 1 else None,
    }


def _reading_keys(baseline: Baseline, sigma: float) -> dict[str, Any]:
    decimals, level, shape = 2 - math.floor(math.log10(sigma)), baseline.level, baseline.shape
    has_specs = baseline.lsl is not None or baseline.usl is not None
    bad_shift = max(abs(limit - level) for limit in baseline.limits if limit is not None)
    keys = {
        "target": round(level, decimals),
        "sigma": rounded(sigma),
        "good_shift": None,
        "bad_shift": None if has_specs else rounded(bad_shift),
        "lsl": baseline.lsl,
        "usl": baseline.usl,
        "correlation": round(correlation_for(baseline.dispersion), 2) or None,
        "shape": shape and _shape_table(shape, decimals),
    }
    learnt = min(abs(end - level) for end in baseline.good)
    least = SHIFT_ALLOWANCE * _unseen(baseline) * (shape.width if shape else sigma)
    return keys | {"good_shift": rounded(min(max(learnt, least), WIDEST_BAND * _nearest_bad_shift(keys)))}


def _shape_table(shape: Shape, decimals: int) -> dict[str, Any]:
    tails, shares = (rounded(shape.tails[0]), rounded(shape.tails[1])), map(rounded, (shape.repeats, shape.dropouts))
    table = msgspec.to_builtins(Shape(round(shape.centre, decimals), rounded(shape.width), tails, *shares))
    return {key: list(value) if key == "tails" else value for key, value in table.items()}


def _nearest_bad_shift(keys: dict[str, Any]) -> float:
    """As a stated profile has it, which may be nearer than a young baseline dares to put it."""
    model = model_of(msgspec.convert({"name": "pinned", **keys}, Profile), Kind.VALUE)
    nearest = min(abs(limit) for limit in model.limits if limit is not None)
    return min(abs(mean_of_score(model.scale, side * nearest) - model.target) for side in (-1, 1))
