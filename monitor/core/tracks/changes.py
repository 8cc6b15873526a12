"""Changes of configuration. A change by itself decides nothing, so one that is undone leaves everything as it was.

A track whose new profile has the same statistics moves to it at once. Any other keeps its old profile until its next
event. Its evidence restarts then, but an open incident stays open, and open lots keep the plan that they began with.
"""

from collections.abc import Sequence

from monitor.core.baselines import start
from monitor.core.filter import kernel
from monitor.core.profiles import Profile
from monitor.core.results import Change, Decision
from monitor.core.rules import Rule, Rules
from monitor.core.tracks import announce, baselines
from monitor.core.tracks.announce import Moment
from monitor.core.tracks.table import Tracks
from monitor.core.tracks.track import Key, Track


def configure(tracks: Tracks, profiles: Sequence[Profile]) -> None:
    rules = Rules(profiles)
    moving = _moving_now(tracks, _targets(tracks, rules))
    kept = {row: moving.get(row) or rules.of(tracks.rule(row).profile, t.kind) for row, t in tracks.by_row.items()}
    tracks.use(rules)
    for row, rule in kept.items():
        tracks.assign(row, rule)
    tracks.rename(moving)


def preview(tracks: Tracks, profiles: Sequence[Profile]) -> list[Change]:
    """What `configure` and the next events would do to each track that is affected."""
    targets = _targets(tracks, Rules(profiles))
    moving, changes = _moving_now(tracks, targets), []
    for row, target in targets.items():
        track = tracks.by_row[row]
        if target is None:
            effect = "no_profile"
        elif row in moving:
            effect = "renamed" if target.profile.name != track.profile else ""
        else:
            other = tracks.by_key.get(track.key_under(target), row)
            effect = "restarts" if other == row or _leaves(tracks, other, targets[other]) else "replaced"
        if effect:
            incident, open_lots = (
                track.incident.id if track.incident else None,
                len(track.lots.open) if track.lots else 0,
            )
            changes.append(
                Change(
                    *track.source, track.profile, target.profile.name if target else None, effect, incident, open_lots
                )
            )
    return changes


def waiting(tracks: Tracks) -> dict[Key, list[Track]]:
    """The tracks that will take a profile of another name at their next event, by the key that they will then have."""
    found: dict[Key, list[Track]] = {}
    for row, target in _targets(tracks, tracks.rules).items():
        if target and _leaves(tracks, row, target):
            found.setdefault(tracks.by_row[row].key_under(target), []).append(tracks.by_row[row])
    return found


def adopt(tracks: Tracks, row: int, rule: Rule, moment: Moment) -> list[Decision]:
    """An event has come for a track that still has an earlier profile: move it to this one."""
    track, old = tracks.by_row[row], tracks.rule(row)
    if rule.profile.learns and not old.profile.learns:
        tracks.start_baseline(row, rule)
        if track.verdict:
            baselines.borrow(tracks, row, old)
    elif rule.profile.learns and old.fingerprint != rule.fingerprint:  # what it has learnt stays
        start.restate(tracks.store.baselines[row], rule.profile, track.kind)
    tracks.assign(row, rule)
    tracks.rename({row: rule})
    if old.fingerprint == rule.fingerprint:
        return []
    record = tracks.store.tracks[row]
    if track.lots and track.lots.open:
        track.lots.keep_plan(old.plan)
        record["has_old_lots"] = True
    if track.verdict is None:
        decision = announce.reset(tracks, row, moment, reason="the profile's statistics changed")
        return [decision] if decision.events else []
    kernel.restart(tracks.store, row)
    verdict = _nearest_verdict(old, track.verdict, rule)
    tracks.set_verdict(row, verdict)
    record["verdict"], record["carried_over"] = rule.names.index(verdict), True
    return []


def _nearest_verdict(old: Rule, verdict: str, new: Rule) -> str:
    """The new profile's fault of that name, or else the one of the nearest severity."""
    return min(new.names[1:], key=lambda name: (name != verdict, abs(new.severity(name) - old.severity(verdict))))


def _targets(tracks: Tracks, rules: Rules) -> dict[int, Rule | None]:
    """By row, in the order of keys: the rule that the track's events would get."""
    return {
        row: tracks.find_rule(rules, tracks.by_row[row].subject, tracks.by_row[row].kind)
        for row in tracks.in_order(tracks.by_row)
    }


def _leaves(tracks: Tracks, row: int, target: Rule | None) -> bool:
    return target is not None and tracks.by_row[row].key_under(target) != tracks.by_row[row].key


def _moving_now(tracks: Tracks, targets: dict[int, Rule | None]) -> dict[int, Rule]:
    """The tracks whose target has their statistics, but for those that would then share a key with another track."""
    moving = {row: rule for row, rule in targets.items() if rule and rule.fingerprint == tracks.rule(row).fingerprint}
    while True:
        renamed = [row for row, rule in moving.items() if _leaves(tracks, row, rule)]
        owners = {tracks.by_row[row].key: row for row in targets.keys() - renamed}
        blocked = [row for row in renamed if owners.setdefault(tracks.by_row[row].key_under(moving[row]), row) != row]
        if not blocked:
            return moving
        for row in blocked:
            del moving[row]
