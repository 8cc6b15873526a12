"""From a profile to hypotheses and their cells. Plain Python, run once for each profile."""

from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.models import measurements, rates, spelled_out
from monitor.core.models.measurements import SHIFT_ALLOWANCE
from monitor.core.models.model import Hypothesis, Model
from monitor.core.models.rates import RATE_ALLOWANCE, good_band, neutral
from monitor.core.profiles import Profile

__all__ = ["RATE_ALLOWANCE", "SHIFT_ALLOWANCE", "Hypothesis", "Model", "good_band", "model_of", "models_of", "neutral"]


def model_of(profile: Profile, kind: Kind) -> Model:
    if not profile.judges:
        return spelled_out.build_for_lots(profile)
    if profile.hypotheses:
        return spelled_out.build(profile, kind)
    return measurements.build(profile) if kind == Kind.VALUE else rates.build(profile, kind)


def models_of(profile: Profile) -> list[Model]:
    """One for each kind of event that the profile fits. Raises ValueError if its numbers allow none."""
    return [model_of(profile, kind) for kind in KIND_NAMES if profile.fits(kind)]
