"""Many inspection events, held as columns: the one form in which the core takes its input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from monitor.core.extras import Extras, joined, taken
from monitor.core.kinds import Kind

NO_TIME = np.iinfo(np.int64).min
EPOCH = datetime(1970, 1, 1)
_LOOKALIKES = str.maketrans("\xa0\u2007\u202f", "   ", "\xad\u200b\u200e\u200f\u2060\ufeff")
SEPARATOR = "\x1f"
MAX_TRACKS = 200_000  # by default
RECENT = 1000  # ids, and serial numbers, that a track remembers
FALSE_ALARM = "false alarm"  # the `cause` by which a person marks an incident as false
LARGEST_COUNT = 10**12
LARGEST_VALUE = 1e30


def iso(time: int) -> str | None:
    return None if time == NO_TIME else (EPOCH + timedelta(microseconds=time)).isoformat() + "Z"


def plain_name(text: str) -> str:
    """Without the characters that make names differ although they look the same."""
    return text if text.isascii() else text.translate(_LOOKALIKES).strip()


class Subject(NamedTuple):
    """What an event is about. An absent name is empty, and no name holds a control character."""

    machine: str
    characteristic: str = ""
    stream: str = ""
    product: str = ""

    @property
    def key(self) -> str:
        """One string, which is cheaper to hash and to send than four. For a machine alone it is the name."""
        return SEPARATOR.join(self).rstrip(SEPARATOR)

    @property
    def described(self) -> str:
        return ", ".join(f"{field} {name!r}" for field, name in self._asdict().items() if name)

    @classmethod
    def of(cls, key: str) -> Self:
        return cls(*key.split(SEPARATOR))


COLUMNS = {
    "subject": np.int32,
    "kind": np.uint8,
    "amount": np.float64,
    "outcome": np.float64,
    "time": np.int64,
    "received": np.int64,
    "position": np.int64,
}


@dataclass(frozen=True)
class Events:
    """Valid events in order. Whoever makes them has checked the ranges; the core trusts them.

    Counts are whole, with 0 <= defective <= inspected <= LARGEST_COUNT (an empty count is a sign of life only).
    Running totals may be any whole numbers of that size. Units are above 0, and readings within LARGEST_VALUE.
    """

    subjects: list[str]  # distinct `Subject.key`s; some may be unused
    subject: NDArray[np.int32]  # index into `subjects`
    kind: NDArray[np.uint8]
    amount: NDArray[np.float64]
    outcome: NDArray[np.float64]
    time: NDArray[np.int64]  # microseconds since 1970 by the machine's clock, else the Kafka timestamp, else NO_TIME
    received: NDArray[np.int64]  # microseconds: when the monitor got it; 0 for a file
    position: NDArray[np.int64]  # the Kafka offset or the line; the events of one message share it
    # Further columns, only those that some event has, with null where one does not. The core reads these:
    # text: id, part, lot, reason, by, cause, incident
    # numbers: lot_size, lsl, usl, nominal, sample_sd
    # True: below (the reading is a detection limit), untimed (`time` is not the event's own), and good_counter (the
    # running totals were sent as good and defective parts)
    extras: Extras = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.subject)

    @classmethod
    def of(cls, subjects: Sequence[str], outcome: ArrayLike, **given: ArrayLike) -> Self:
        """Build events from arrays or constants. By default they are single results of the first subject."""
        size = np.size(outcome)
        defaults = {"subject": 0, "kind": Kind.COUNT, "amount": 1, "time": NO_TIME, "received": 0}
        given = {**defaults, "position": np.arange(1, size + 1), "outcome": outcome, **given}
        columns = {name: np.full(size, given.pop(name), dtype) for name, dtype in COLUMNS.items()}
        extras = {name: pa.array(np.full(size, np.asarray(values, object)).tolist()) for name, values in given.items()}
        return cls(list(subjects), **columns, extras=extras)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """One batch after another, under one list of subjects."""
        numbers: dict[str, int] = {}
        columns = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in COLUMNS}
        renumbered = [[numbers.setdefault(key, len(numbers)) for key in batch.subjects] for batch in batches]
        columns["subject"] = np.concatenate(
            [np.array(new, np.int32)[batch.subject] for new, batch in zip(renumbered, batches, strict=True)]
        )
        extras = joined([batch.extras for batch in batches], list(map(len, batches)))
        return cls(list(numbers), **columns, extras=extras)

    def take(self, which: NDArray | slice) -> Self:
        """The events at some indices, in a slice, or under a mask. `subjects` stays as it is."""
        columns = {name: getattr(self, name)[which] for name in COLUMNS}
        return type(self)(self.subjects, **columns, extras=taken(self.extras, which))

    def extra(self, name: str, index: int) -> Any:
        return self.extras[name][index].as_py() if name in self.extras else None


class Refusal(NamedTuple):
    """Why one item of a batch cannot be used."""

    at: int  # index into the batch that was handed in
    reason: str  # a word from a small fixed set, fit for a metric's label
    detail: str  # a sentence: what was wrong, and how to fix it
