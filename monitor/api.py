"""The monitor as a Python object, with no Kafka: the same parsing and judging as the worker and `monitor replay`."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Self

import msgspec
import numpy as np

from monitor import config
from monitor.config import ConfigError
from monitor.core import stored
from monitor.core.plant import Plant
from monitor.core.results import Decision, TrackStatus
from monitor.events.messages import MessageParser, Messages

__all__ = ["ConfigError", "Decision", "InvalidEvents", "Monitor", "TrackStatus"]


class InvalidEvents(ValueError):
    """Some events could not be used. The others have been applied, and their decisions are kept here."""

    def __init__(self, invalid: list[tuple[int, str, str]], decisions: list[Decision]) -> None:
        index, reason, detail = invalid[0]
        more = f" (and {len(invalid) - 1:,} more)" if len(invalid) > 1 else ""
        super().__init__(f"event {index}: {reason}: {detail}{more}")
        self.invalid = invalid  # the index within the call, the reason and the detail
        self.decisions = decisions


class Monitor:
    """Holds the evidence for any number of machines. Not for use by several threads at once.

    >>> monitor = Monitor.from_profiles({"name": "presses", "good": 0.01, "bad": 0.03})
    >>> [d.verdict for d in monitor.observe({"machine": "press-7", "inspected": 500, "defective": 40})]
    ['bad']
    """

    def __init__(self, settings: config.Config) -> None:
        self._settings = settings
        self._parser = MessageParser(settings.input)
        self._plant = Plant(settings.profiles, settings.limits.tracks)

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        return cls(config.load(path))

    @classmethod
    def from_profiles(cls, *profiles: Mapping[str, Any]) -> Self:
        """Each has the keys of a `[[profile]]` table."""
        return cls(config.convert({"profile": msgspec.to_builtins(profiles, enc_hook=_plain)}))

    def observe(self, event: Mapping[str, Any]) -> list[Decision]:
        return self.observe_many([event])

    def observe_many(self, events: Iterable[Mapping[str, Any]]) -> list[Decision]:
        """Much faster than one call an event, with the same result. Raises `InvalidEvents`."""
        values: list[bytes | None] = list(map(_ENCODER.encode, events))
        parsed = self._parser.parse(Messages("", values, np.arange(len(values)), np.full(len(values), -1)))
        judged = self._plant.apply(parsed.events)
        unjudged = [refusal._replace(at=int(parsed.events.position[refusal.at])) for refusal in judged.refused]
        if invalid := sorted([*parsed.refused, *unjudged]):
            raise InvalidEvents(list(invalid), judged.decisions)
        return judged.decisions

    def status(self, machine: str | None = None) -> list[TrackStatus]:
        """The tracks of one machine, or all of them."""
        found = self._plant.status(machine=machine)
        return sorted(found, key=lambda track: (track.machine, track.characteristic, track.stream, track.profile))

    def save(self) -> bytes:
        return stored.dump(self._plant)

    def restore(self, saved: bytes) -> list[Decision]:
        """Go on from what `save` gave. A track whose statistics differ under these profiles restarts at its next event.

        Restoring decides nothing, so the list is empty.
        """
        self._plant = stored.load(saved)
        self._plant.configure(self._settings.profiles, self._settings.limits.tracks)
        return []


def _plain(value: Any) -> Any:
    """NumPy's and pandas' values, as events made from a table hold them."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"an event cannot hold a {type(value).__name__}")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
