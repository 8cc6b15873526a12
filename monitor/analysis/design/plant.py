"""The false alarms a week that each profile's budget allows, and their sum for the plant."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from glob import has_magic
from itertools import product
from typing import NamedTuple

from monitor.analysis.design.preview import HOURS_A_WEEK, Preview, false_alarm_bound
from monitor.analysis.words import KINDS
from monitor.core.models import model_of
from monitor.core.profiles import Profile, listed
from monitor.core.results import TrackStatus


class Share(NamedTuple):
    """One profile's part of the plant's false alarms."""

    profile: str
    tracks: int
    a_week: float | None  # at most; None where it cannot be told
    note: str = ""


def of_profiles(previews: Sequence[tuple[Profile, Preview]]) -> list[Share]:
    """From a configuration alone: each profile has the tracks that it names, running at its `parts_per_hour`.

    Products take turns on a machine, so of the profiles for one track's products only the laxest counts.
    """
    laxest: dict[tuple[str, ...], tuple[float, str]] = {}
    notes: dict[str, str] = {}
    unknown: dict[str, Share] = {}
    for profile, preview in previews:
        if not preview.machine or not preview.machine.false_alarm_bound:
            continue
        if not profile.parts_per_hour:
            unknown[profile.name] = Share(profile.name, 0, None, "it has no `parts_per_hour`")
            continue
        patterns = [listed(profile.machines), listed(profile.characteristics), listed(profile.streams)]
        is_open = any(has_magic(re.sub(r"\[.\]", "", name)) for name in patterns[0] + patterns[1])  # [*] is a star
        notes[profile.name] = "a pattern is counted as one track" if is_open else ""
        a_week = HOURS_A_WEEK * profile.parts_per_hour / preview.machine.false_alarm_bound
        for track in product([preview.kind], *patterns):
            if a_week > laxest.get(track, (0.0, ""))[0]:
                laxest[track] = a_week, profile.name
    rates = defaultdict(list)
    for a_week, name in laxest.values():
        rates[name].append(a_week)
    return [Share(name, len(own), sum(own), notes[name]) for name, own in rates.items()] + list(unknown.values())


def of_tracks(tracks: Iterable[TrackStatus], profiles: Sequence[Profile], hours: float) -> list[Share]:
    """From the tracks of a history that lasted so long: each goes on making what it made, under its own budget."""
    by_name = {profile.name: profile for profile in profiles}
    bounds: dict[tuple[str, str], float | None] = {}
    alarms: dict[str, float] = defaultdict(float)
    counts, young = Counter[str](), Counter[str]()
    for track in tracks:
        profile, key = by_name[track.profile], (track.profile, track.kind)
        if not profile.learns and profile.judges and key not in bounds:
            bounds[key] = false_alarm_bound(profile, model_of(profile, KINDS[track.kind]))
        bound = track.baseline.false_alarm_every if track.baseline else bounds.get(key)
        counts[profile.name] += 1
        alarms[profile.name] += track.parts / bound if bound else 0.0
        young[profile.name] += profile.learns and not track.baseline
    notes = {name: f"without {count:,} that have no baseline yet" for name, count in young.items() if count}
    return [Share(name, n, alarms[name] * HOURS_A_WEEK / hours, notes.get(name, "")) for name, n in counts.items()]
