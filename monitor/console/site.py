"""What a console or a report shows: the history of a running monitor, or that of a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from monitor.config import Config
from monitor.history import History

if TYPE_CHECKING:
    from monitor.console.live import Live


@dataclass(frozen=True)
class Site:
    history: History
    config: Config
    source: str  # the file's name, or the monitor's group
    zone: ZoneInfo  # the plant's, in which times are shown
    live: "Live | None" = None  # None for a file, in which nobody can act
