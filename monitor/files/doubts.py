"""What a file's events show and its columns do not: running totals, ids that repeat, names that nearly agree."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from monitor.core.events import MAX_TRACKS, SEPARATOR, Events
from monitor.core.kinds import Kind
from monitor.core.plant import Plant
from monitor.core.profiles import Profile
from monitor.events.mapping import Mapping
from monitor.events.validation.build import Parsed
from monitor.files.errors import Note, Unsettled, toml

_FEWEST_RISES = 6  # seven counts come in rising order by chance once in 5,040 files
_FEWEST_REPEATS = 10
_LISTED = 10
# So that the repeats of a track with no profile are counted too. Nothing else is taken from them.
_ANY_OTHER = Profile(name=" counts", good=0.01, bad=0.1), Profile(name=" readings", target=0, sigma=1, bad_shift=1)


def questioned(chunks: Iterator[Parsed], mapping: Mapping, profiles: Sequence[Profile]) -> Iterator[Parsed]:
    """The same chunks. Raises Unsettled if the first with events shows that the mapping leaves something open."""
    for chunk in chunks:
        if mapping.totals is None and Kind.TOTALS not in chunk.events.kind:
            _require_no_totals(chunk.events.take(chunk.events.kind == Kind.COUNT))
        if mapping.id is None and "id" in chunk.events.extras:
            _require_few_repeats(chunk.events, profiles)
        yield chunk
        if len(chunk.events):
            break
    yield from chunks


def _require_no_totals(events: Events) -> None:
    """Counters rise together, and fall only at a restart."""
    events = events.take(np.argsort(events.subject, kind="stable"))
    inspected, defective = (np.diff(counts)[np.diff(events.subject) == 0] for counts in (events.amount, events.outcome))
    rises, falls = np.count_nonzero(inspected > 0), np.count_nonzero((inspected < 0) | (defective < 0))
    if rises >= _FEWEST_RISES + 10 * falls:
        lines = (
            "totals = true   # running counters: judge their differences",
            "# totals = false  # each row is new parts",
        )
        raise Unsettled("the counts hardly ever fall from one row to the next. Say what they are:", "input", *lines)


def _require_few_repeats(events: Events, profiles: Sequence[Profile]) -> None:
    most = max(_FEWEST_REPEATS, len(events) / 2)
    if len(events) - len(events.extras["id"].unique()) < most:
        return
    if (repeats := Plant([*profiles, *_ANY_OTHER], MAX_TRACKS).apply(events).repeats) >= most:
        problem = f"taken as each event's own id, `id` would drop {repeats:,} of the first {len(events):,} events."
        lines = "id = false  # it names something else: every row counts", "# id = true  # drop the repeats"
        raise Unsettled(f"{problem} Say which it is:", "input", *lines)


def with_namesakes_noted(chunks: Iterator[Parsed], note: Note) -> Iterator[Parsed]:
    """Machines whose names differ only as a typist's would stay apart, as in the worker."""
    seen: set[str] = set()
    first: dict[str, str] = {}  # by the name without blanks or capitals
    for chunk in chunks:
        machines = {key.partition(SEPARATOR)[0] for key in chunk.events.subjects}
        for name in sorted(machines - seen) if len(seen) < MAX_TRACKS else ():
            seen.add(name)
            other = first.setdefault("".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip("."), name)
            if other != name and len(seen) - len(first) <= _LISTED:
                note(f"the machines {toml(other)} and {toml(name)} differ only in letter case or the like, and are two")
        yield chunk
