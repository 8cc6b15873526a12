"""A plant as bytes, and the migrations that open what earlier releases stored."""

from monitor.core.stored.formats import VERSION, StateError
from monitor.core.stored.profiles import ProfileRecord, profile_records, read_profiles
from monitor.core.stored.state import dump, load

__all__ = ["VERSION", "ProfileRecord", "StateError", "dump", "load", "profile_records", "read_profiles"]
