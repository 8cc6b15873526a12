"""A configuration for a whole history: a profile for each machine and characteristic, and for products that differ."""

from collections import Counter
from collections.abc import Sequence

from monitor.analysis.fit.configuration import Configuration, check_size, scope_of
from monitor.analysis.fit.groups import Group, Keys, groups
from monitor.analysis.fit.history import FitError, History, Stream
from monitor.analysis.fit.proposal import CHANGES_OVER, propose
from monitor.analysis.words import track_name
from monitor.core.events import Subject
from monitor.core.kinds import Kind
from monitor.core.profiles import AUTO, Profile, rate, rounded, seconds
from monitor.core.rules import Rules

UNSEEN = "\0"  # a name that no event can have, so that only a pattern matches it


def fit(
    history: History, given: str, profiles: Sequence[Profile], options: Keys, plant_budget: str | None = None
) -> Configuration:
    """`given` is the text of a configuration with these `profiles`. The `options` are keys for every fitted profile.

    `plant_budget` is the time between false alarms of all tracks together, and each track gets an equal share.
    Raises FitError if the history cannot be fitted, and ValueError if an option does not suit it.
    """
    sources = history.sources
    if not sources:
        raise FitError("there is no result, count or reading to fit")
    check_size(len(sources))
    if plant_budget:
        options = options | {"false_alarm_every": _times(plant_budget, sum(map(len, sources.values())))}
    by_kind = _options_by_kind(options, {kind for _, _, kind in sources})
    measured = Counter(machine for machine, _, kind in sources if kind == Kind.VALUE)
    configuration, rules = Configuration(given), Rules(profiles)
    for (machine, characteristic, kind), streams in sources.items():
        source = _Source(configuration, rules, Subject(machine, characteristic), kind, by_kind[kind])
        source.fit(streams, measured[machine] or 1)
    return configuration


class _Source:
    """One machine, characteristic and kind of event."""

    def __init__(self, configuration: Configuration, rules: Rules, subject: Subject, kind: Kind, options: Keys) -> None:
        self._configuration, self._rules, self._options = configuration, rules, options
        self._subject, self._kind = subject, kind
        self._names = {"machines": subject.machine, "characteristics": subject.characteristic}

    def fit(self, streams: dict[str, Stream], characteristics: int) -> None:
        def settled(stream: str, product: str) -> Keys | None:
            """Limits in the events come before a profile's, as they do in the monitor."""
            given, own = self._given(stream, product), streams[stream]
            if _is_final(given):
                return None
            return self._configuration.settled(given) | own.specifications.get(own.products[product], {})

        found = [group for group in groups(streams, settled) if group.keys is not None]
        if found and any(stream.changes_over for stream in streams.values()):
            self._configuration.add_unfitted(track_name(*self._subject[:2]), CHANGES_OVER)
            self._add_learner(found[0], next(iter(streams)))
            return
        for group in found:
            self._add(group, characteristics)
        if narrow := [group for group in found if group.stream is not None or group.products is not None]:
            self._add_learner(narrow[0], next(iter(streams)))

    def _given(self, stream: str, product: str) -> Profile | None:
        return self._rules.select(self._subject._replace(stream=stream, product=product), self._kind)

    def _add(self, group: Group, characteristics: int) -> None:
        label = track_name(*self._subject[:2], group.stream or "", group.product or "")
        try:
            proposal = propose(group, (group.keys or {}) | self._options, characteristics)
        except ValueError as error:
            self._configuration.add_unfitted(label, str(error))
        else:
            scope = scope_of(self._kind, **self._names, streams=group.stream, products=group.products)
            self._configuration.add(label, scope, proposal)

    def _add_learner(self, like: Group, stream: str) -> None:
        """New products and streams learn their own baselines, unless a given profile already sees to that."""
        given = self._given(stream if like.stream is None else UNSEEN, "" if like.products is None else UNSEEN)
        if given and (_is_final(given) or (given.learns and given != AUTO)):
            return
        keys = self._configuration.settled(given) | self._options
        if like.per_hour:
            keys.setdefault("parts_per_hour", rounded(like.per_hour))
        if "parts_per_hour" in keys or not isinstance(keys.get("false_alarm_every"), str):
            label = track_name(*self._subject[:2], "new")
            self._configuration.add_learner(label, scope_of(self._kind, **self._names), keys, before=given)


def _is_final(profile: Profile | None) -> bool:
    """A profile that tests lots or spells out its hypotheses is never displaced."""
    return bool(profile and (profile.lots or profile.hypotheses))


def _times(duration: str, factor: int) -> str:
    """So many times as long, in days."""
    return f"{seconds('the budget', duration) * factor / 86_400:.6f}".rstrip("0").rstrip(".") + "d"


def _options_by_kind(options: Keys, kinds: set[Kind]) -> dict[Kind, Keys]:
    owners = {"bad": Kind.COUNT if Kind.COUNT in kinds else Kind.DEFECTS, "bad_shift": Kind.VALUE}
    if any(owners[key] not in kinds for key in options.keys() & owners.keys()):
        raise ValueError("--bad is for defect rates and --bad-shift for readings: the history has no use for yours")
    if Kind.COUNT in kinds and rate("bad", options.get("bad", 0)) >= 1:
        raise ValueError(f"--bad is {options['bad']}: give a fraction of parts, such as 0.03 or 3%")
    return {kind: {key: value for key, value in options.items() if owners.get(key, kind) == kind} for kind in kinds}
