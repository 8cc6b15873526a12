"""A column that is only called `part` or `id` may hold part numbers, which would make most rows look like repeats."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from monitor.core.events import RECENT, Events, Subject
from monitor.core.kinds import IS_ACTION, Kind
from monitor.core.profiles import Profile, select
from monitor.core.rules import Rules
from monitor.events.validation.build import Parsed
from monitor.files.errors import Unsettled, toml

EXAMINED = 50_000  # events
FEWEST_REPEATS = 10
_MEANINGS = {
    "id": ("an event's id", "it names something else: every row counts", "each event has its own: drop the repeats"),
    "part": ("a serial number", "part numbers: every row counts", "serial numbers: only first attempts count"),
}


def questioned(chunks: Iterator[Parsed], columns: dict[str, str], profiles: Sequence[Profile]) -> Iterator[Parsed]:
    """The same chunks, unless the first with events shows a doubt. `columns` are those matched by name, by key."""
    for chunk in chunks:
        for key in _MEANINGS:
            if key in columns and key in chunk.events.extras:
                _require_few_repeats(chunk.events.take(slice(EXAMINED)), key, columns[key], profiles)
        yield chunk
        if len(chunk.events):
            break
    yield from chunks


def _require_few_repeats(events: Events, key: str, column: str, profiles: Sequence[Profile]) -> None:
    events = events.take(~IS_ACTION[events.kind])
    repeats = list(_repeats(events, key, Rules(profiles)))
    if len(repeats) >= FEWEST_REPEATS and len(repeats) > len(events) / 2:
        taken_for, if_not, if_so = _MEANINGS[key]
        raise Unsettled(
            f"`{column}` repeats values such as {repeats[0][:40]}. Taken as {taken_for}, it would drop "
            f"{len(repeats):,} of the first {len(events):,} events as repeats. Say which it is:",
            "input",
            f"{key} = false  # {if_not}",
            f"# {key} = {toml(column)}  # {if_so}",
            *[f"# product = {toml(column)}  # part numbers, which profiles may tell apart"] * (key == "part"),
        )


def _repeats(events: Events, key: str, rules: Rules) -> Iterator[str]:
    cases = list(zip(events.subject.tolist(), events.kind.tolist(), strict=True))
    tracks = {case: _track(Subject.of(events.subjects[case[0]]), Kind(case[1]), key, rules) for case in set(cases)}
    recent: dict[tuple, dict[str, None]] = defaultdict(dict)
    for case, name in zip(cases, events.extras[key], strict=True):
        if name and (track := tracks[case]):
            seen = recent[track]
            if name in seen:
                yield name
            seen[name] = None
            if len(seen) > RECENT:
                del seen[next(iter(seen))]


def _track(subject: Subject, kind: Kind, key: str, rules: Rules) -> tuple | None:
    """None where nothing is dropped."""
    profile = select(rules.candidates(subject.machine), subject, kind)
    if key == "part" and profile and profile.retests == "count":
        return None
    return *subject[:3], profile and profile.name
