"""What a file reports on, and which profile each such subject gets."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.core.events import Events, Subject
from monitor.core.kinds import IS_ACTION, KIND_NAMES, TRACK_KIND, Kind
from monitor.core.profiles import Profile
from monitor.core.rules import Rules


class Seen(NamedTuple):
    subject: Subject
    kind: str
    events: int
    profile: str | None


class Census:
    def __init__(self, profiles: Sequence[Profile], most: int) -> None:
        self.profiles, self._most = profiles, most
        self.unlisted = 0  # events of the subjects past `most`
        self._events: Counter[tuple[str, int]] = Counter()

    def add(self, events: Events) -> None:
        kind = TRACK_KIND[events.kind]
        pairs, counts = np.unique(
            (events.subject.astype(np.int64) * len(Kind) + kind)[~IS_ACTION[kind]], return_counts=True
        )
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            key = events.subjects[pair // len(Kind)], pair % len(Kind)
            if key in self._events or len(self._events) < self._most:
                self._events[key] += count
            else:
                self.unlisted += count

    def tracks(self) -> list[Seen]:
        rules, seen = Rules(self.profiles), []
        for (key, number), count in sorted(self._events.items()):
            subject, kind = Subject.of(key), Kind(number)
            profile = rules.select(subject, kind)
            seen.append(Seen(subject, KIND_NAMES[kind], count, profile.name if profile else None))
        return seen
