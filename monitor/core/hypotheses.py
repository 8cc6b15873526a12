"""From a profile to the model by which it judges one kind of event."""

from monitor.core import rates, readings, spelled
from monitor.core.batch import Kind
from monitor.core.model import Model
from monitor.core.profile import KIND_NAMES, Profile


def model_of(profile: Profile, kind: Kind) -> Model:
    if not profile.judges:
        return spelled.build_for_lots(profile)
    if profile.hypotheses:
        return spelled.build(profile, kind)
    return readings.build(profile) if kind == Kind.VALUE else rates.build(profile, kind)


def models_of(profile: Profile) -> list[Model]:
    """One for each kind of event that the profile fits. Raises ValueError if its numbers allow none."""
    return [model_of(profile, kind) for kind in KIND_NAMES if profile.fits(kind)]
