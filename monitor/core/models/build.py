"""From a profile to the model by which it judges one kind of event."""

from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.models import measurements, rates, spelled_out
from monitor.core.models.model import Model
from monitor.core.profiles import Profile


def model_of(profile: Profile, kind: Kind) -> Model:
    if not profile.judges:
        return spelled_out.build_for_lots(profile)
    if profile.hypotheses:
        return spelled_out.build(profile, kind)
    return measurements.build(profile) if kind == Kind.VALUE else rates.build(profile, kind)


def models_of(profile: Profile) -> list[Model]:
    """One for each kind of event that the profile fits. Raises ValueError if its numbers allow none."""
    return [model_of(profile, kind) for kind in KIND_NAMES if profile.fits(kind)]
