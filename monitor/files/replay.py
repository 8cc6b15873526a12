"""A file's events through the same judging as live ones."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from monitor.core.events import Events, Refusal
from monitor.core.plant import Plant
from monitor.core.results import Judged
from monitor.events.validation.build import Parsed


class Replayed(NamedTuple):
    events: Events
    judged: Judged
    refused: list[Refusal]  # the core's refusals, with `at` turned into the line


def replay(chunks: Iterable[Parsed], apply: Callable[[Events], Judged]) -> Iterator[Replayed]:
    """`apply` is `Plant.apply`, or something that wraps it."""
    for chunk in chunks:
        judged = apply(chunk.events)
        refused = [refusal._replace(at=int(chunk.events.position[refusal.at])) for refusal in judged.refused]
        yield Replayed(chunk.events, judged, refused)


def open_lots(plant: Plant) -> int:
    """The lots whose samples so far neither accept nor reject them."""
    return sum(track.lots_open for track in plant.status()) if any(one.lots for one in plant.profiles) else 0
