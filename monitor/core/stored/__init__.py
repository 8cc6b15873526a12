"""A plant as bytes, and the migrations that open what earlier releases stored."""

from monitor.core.stored.state import VERSION, StateError, dump, load

__all__ = ["VERSION", "StateError", "dump", "load"]
