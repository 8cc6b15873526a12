"""Which profile judges an event, and the models built from the profiles in use."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from glob import has_magic

from monitor.core.events import Subject
from monitor.core.kinds import Kind
from monitor.core.lots.plan import LotPlan
from monitor.core.models import Model, model_of
from monitor.core.profiles import Profile, listed, seconds, select


@dataclass(frozen=True)
class Rule:
    """A profile made ready for one kind of event."""

    index: int  # of its record in `Store.models`
    profile: Profile
    fingerprint: str
    model: Model
    names: tuple[str, ...]
    dead: tuple[str, ...]
    plan: LotPlan | None
    silent_after: float | None
    retire_after: float

    def severity(self, verdict: str) -> int:
        return self.model.hypotheses[self.names.index(verdict)].severity


class Rules:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.profiles = tuple(profiles)
        self.built: list[Rule] = []
        self._by_name: dict[tuple[str, Kind], Rule] = {}
        # A fitted configuration has a profile for each machine, and must not be searched from end to end for each.
        self._for_machine: dict[str, list[int]] = defaultdict(list)
        self._for_many: list[int] = []
        for place, profile in enumerate(profiles):
            machines = listed(profile.machines)
            if any(map(has_magic, machines)):
                self._for_many.append(place)
            else:
                for machine in machines:
                    self._for_machine[machine].append(place)
        self._general = [self.profiles[place] for place in self._for_many]

    def candidates(self, machine: str) -> Iterable[Profile]:
        named = self._for_machine.get(machine)
        return (self.profiles[i] for i in heapq.merge(named, self._for_many)) if named else self._general

    def find(self, subject: Subject, kind: Kind) -> Rule | None:
        profile = select(self.candidates(subject.machine), subject, kind)
        return None if profile is None else self.of(profile, kind)

    def of(self, profile: Profile, kind: Kind) -> Rule:
        if rule := self._by_name.get((profile.name, kind)):
            return rule
        model = model_of(profile, kind)
        rule = self._by_name[profile.name, kind] = Rule(
            index=len(self.built),
            profile=profile,
            fingerprint=profile.fingerprint,
            model=model,
            names=model.names,
            dead=model.dead,
            plan=LotPlan(profile) if profile.lots else None,
            silent_after=seconds("silent_after", profile.silent_after) if profile.silent_after else None,
            retire_after=seconds("retire_after", profile.retire_after),
        )
        self.built.append(rule)
        return rule
