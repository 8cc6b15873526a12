"""From a profile to hypotheses and their cells. Plain Python, run once for each profile."""

from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.models import learnt, measurements, rates, spelled_out
from monitor.core.models.measurements import SHIFT_ALLOWANCE
from monitor.core.models.model import Hypothesis, Model
from monitor.core.models.rates import RATE_ALLOWANCE, good_band, neutral
from monitor.core.models.scale import mean_of_score
from monitor.core.profiles import Profile

__all__ = [
    "RATE_ALLOWANCE",
    "SHIFT_ALLOWANCE",
    "Hypothesis",
    "Model",
    "good_band",
    "mean_of_score",
    "model_of",
    "models_of",
    "neutral",
]


def model_of(profile: Profile, kind: Kind, rung: learnt.Rung | None = None) -> Model:
    """Under a profile that learns, the model depends on the track's `rung`; without one it is only a stand-in."""
    if profile.learns:
        return learnt.build(profile, kind, rung or learnt.FIRST_RUNGS[kind])
    if not profile.judges:
        return spelled_out.build_for_lots(profile)
    if profile.hypotheses:
        return spelled_out.build(profile, kind)
    return measurements.build(profile) if kind == Kind.VALUE else rates.build(profile, kind)


def models_of(profile: Profile) -> list[Model]:
    """One for each kind of event that the profile fits. Raises ValueError if its numbers allow none."""
    return [model_of(profile, kind) for kind in KIND_NAMES if profile.fits(kind)]
