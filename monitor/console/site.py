"""What a console shows: the history of a running monitor, or that of a file."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo, available_timezones

from monitor.config import Config, ConfigError
from monitor.console.live import Live
from monitor.history import History


@dataclass(frozen=True)
class Site:
    history: History
    config: Config
    source: str  # the file's name, or the monitor's group
    live: Live | None = None  # None for a file, in which nobody can act

    @property
    def zone(self) -> ZoneInfo:
        return plant_zone(self.config)


def plant_zone(config: Config) -> ZoneInfo:
    """The zone in which times are shown: that of [console], else the one in which the plant writes its times."""
    return ZoneInfo(config.console.timezone or getattr(config.input.time, "zone", None) or "UTC")


def check_zone(config: Config) -> None:
    if (name := config.console.timezone) and name not in available_timezones():
        raise ConfigError(f'[console] timezone {name!r} is unknown: write it like "Europe/Berlin" or "UTC"')
