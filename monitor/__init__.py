"""A streaming sequential-test monitor for production lines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import ConfigError, Decision, InvalidEvents, Monitor, TrackStatus

__all__ = ["ConfigError", "Decision", "InvalidEvents", "Monitor", "TrackStatus"]


def __getattr__(name: str) -> Any:
    """Load the API on first use: Numba's import alone takes longer than `monitor --help` may."""
    if name not in __all__:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(import_module("monitor.api"), name)
