"""Which profile judges an event, and the models built from the profiles in use."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from glob import has_magic
from itertools import product

from msgspec.structs import replace

from monitor.core.events import Subject, plain_name
from monitor.core.kinds import KIND_NAMES, Kind
from monitor.core.lots.plan import LotPlan
from monitor.core.models import Model, model_of
from monitor.core.models.learnt import Rung
from monitor.core.profiles import Profile, listed, seconds, select


@dataclass(frozen=True)
class Rule:
    """A profile made ready for one kind of event. A profile that learns has a rule for each rung in use."""

    index: int  # of its record in `Store.models`
    profile: Profile
    fingerprint: str
    model: Model
    names: tuple[str, ...]
    dead: tuple[str, ...]
    plan: LotPlan | None
    silent_after: float | None
    retire_after: float
    acknowledge_within: float | None

    def severity(self, verdict: str) -> int:
        return self.model.hypotheses[self.names.index(verdict)].severity


class Rules:
    """The configured profiles, and a rule for each profile and kind that some track has needed."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.profiles = tuple(profiles)
        self.built: list[Rule] = []
        self.has_earlier = False  # some track is still under a profile that is no longer configured
        self._configured = set(map(id, self.profiles))
        # By the profile's identity, since an earlier one may share its name.
        self._by_profile: dict[tuple[int, Kind, Rung | None], Rule] = {}
        self._renamed: dict[tuple[int, Kind], Profile] = {}  # see `second_kind`
        # A file may have a profile for each machine or product, and must not be searched from end to end for each.
        # So profiles are indexed: by which of a subject's fields they name literally, and then by those names.
        self._index: dict[tuple[int, ...], dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, profile in enumerate(profiles):
            literal = _literal_names(profile)
            for names in product(*literal.values()):
                self._index[tuple(literal)][names].append(place)

    def select(self, subject: Subject, kind: Kind) -> Profile | None:
        """The first profile that matches the subject and fits the kind of event."""
        places = (by_names.get(tuple(subject[f] for f in fields), ()) for fields, by_names in self._index.items())
        return select(map(self.profiles.__getitem__, heapq.merge(*places)), subject, kind)

    def find(self, subject: Subject, kind: Kind) -> Rule | None:
        profile = self.select(subject, kind)
        return None if profile is None else self.of(profile, kind)

    def second_kind(self, rule: Rule) -> Rule:
        """A profile that learns takes any kind of event. A second kind from one source gets it under another name."""
        profile, kind = rule.profile, rule.model.kind
        if (id(profile), kind) not in self._renamed:
            renamed = replace(profile, name=f"{profile.name[:90]}:{KIND_NAMES[kind]}")
            self._renamed[id(profile), kind] = renamed
            self._configured.add(id(renamed))
        return self.of(self._renamed[id(profile), kind], kind)

    def of(self, profile: Profile, kind: Kind, rung: Rung | None = None) -> Rule:
        if rule := self._by_profile.get((id(profile), kind, rung)):
            return rule
        model = model_of(profile, kind, rung)
        rule = self._by_profile[id(profile), kind, rung] = Rule(
            index=len(self.built),
            profile=profile,
            fingerprint=profile.fingerprint,
            model=model,
            names=model.names,
            dead=model.dead,
            plan=LotPlan(profile) if profile.lots else None,
            silent_after=seconds("silent_after", profile.silent_after) if profile.silent_after else None,
            retire_after=seconds("retire_after", profile.retire_after),
            acknowledge_within=seconds("acknowledge_within", profile.acknowledge_within)
            if profile.acknowledge_within
            else None,
        )
        self.built.append(rule)
        self.has_earlier |= id(profile) not in self._configured
        return rule


def _literal_names(profile: Profile) -> dict[int, list[str]]:
    """By the field's place in `Subject`. Only one field may have several names, to keep the index small."""
    literal: dict[int, list[str]] = {}
    for field, patterns in enumerate(
        map(listed, (profile.machines, profile.characteristics, profile.streams, profile.products))
    ):
        if not any(map(has_magic, patterns)) and (len(patterns) == 1 or all(len(x) == 1 for x in literal.values())):
            literal[field] = list(map(plain_name, patterns))
    return literal
