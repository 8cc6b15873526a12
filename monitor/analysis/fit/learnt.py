"""What tracks have learnt, as a configuration that states it."""

from collections.abc import Iterable, Sequence

from monitor.analysis.fit.configuration import Configuration, scope_of
from monitor.analysis.fit.proposal import CHANGES_OVER, pin
from monitor.analysis.words import KINDS, counted, track_name
from monitor.core.kinds import UNITS
from monitor.core.profiles import AUTO, Profile
from monitor.core.results import TrackStatus


def pinned(tracks: Iterable[TrackStatus], given: str, profiles: Sequence[Profile]) -> Configuration:
    """A profile for each track that learns. `given` is the text of a configuration with these `profiles`."""
    by_name = {profile.name: profile for profile in profiles}
    configuration = Configuration(given)
    for track in sorted(tracks, key=lambda track: (*_names(track), track.kind)):
        if track.baseline and track.baseline.changeovers:
            configuration.add_unfitted(track_name(*_names(track)), CHANGES_OVER)
        elif track.baseline:
            _add(configuration, track, by_name.get(track.profile))
        elif track.learning:
            configuration.add_unfitted(track_name(*_names(track)), "it has no baseline yet, and goes on learning")
    if not configuration.has_own_profiles:  # a file with any profile has no `auto` unless it says so
        configuration.add_learner(AUTO.name, {}, {}, before=None)
    return configuration


def _names(track: TrackStatus) -> tuple[str, str, str, str]:
    return track.machine, track.characteristic, track.stream, track.product


def _add(configuration: Configuration, track: TrackStatus, profile: Profile | None) -> None:
    assert track.baseline
    kind, label = KINDS[track.kind], track_name(*_names(track))
    try:
        proposal = pin(track.baseline, kind, configuration.settled(profile))
    except ValueError as error:
        configuration.add_unfitted(label, str(error))
        return
    proposal.facts.insert(0, f"Learnt from {counted(round(track.baseline.learnt_from), UNITS[kind])}.")
    if track.baseline.provisional:
        proposal.warnings.append("its baseline is still provisional, and a pinned one learns no more")
    if track.incident:
        proposal.warnings.append(f"it is {track.verdict} now")
    names = zip(("machines", "characteristics", "streams", "products"), _names(track), strict=True)
    configuration.add(label, scope_of(kind, **dict(names)), proposal)
