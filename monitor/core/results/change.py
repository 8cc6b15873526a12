"""What a change of configuration would do."""

from typing import NamedTuple


class Change(NamedTuple):
    """One track that is affected. Its open incident and lots stay open, whatever the effect."""

    machine: str
    characteristic: str
    stream: str
    profile: str
    new_profile: str | None
    # "renamed": it keeps its evidence. "restarts": its evidence starts afresh at its next event.
    # "replaced": another track gets its events. "no_profile": its events become invalid.
    effect: str
    incident: str | None
    open_lots: int
