"""Profiles as they are stored in the log and in snapshots.

A configuration file is strict, so that a typo is caught. A stored profile is not: during a rolling update an older
worker reads profiles that a newer one wrote, and a key that it does not know must neither stop it nor get lost.
"""

from collections.abc import Iterable
from typing import Any

import msgspec

from monitor.core.profiles import Profile

# The keys of a `[[profile]]` table that differ from their defaults: whatever MessagePack writes as such a map.
ProfileRecord = Any


class _NewerProfile(Profile, frozen=True):
    """It judges by the keys that this release knows, and is stored again with all of them."""

    unknown: dict[str, Any] = msgspec.field(default_factory=dict)


def profile_records(profiles: Iterable[Profile]) -> list[ProfileRecord]:
    return [_merged(profile) if isinstance(profile, _NewerProfile) else profile for profile in profiles]


def read_profiles(records: Iterable[ProfileRecord]) -> tuple[Profile, ...]:
    return tuple(map(_read, msgspec.to_builtins(list(records))))


def _merged(profile: _NewerProfile) -> dict[str, Any]:
    return msgspec.to_builtins(msgspec.structs.replace(profile, unknown={})) | profile.unknown


def _read(record: dict[str, Any]) -> Profile:
    known = {key: value for key, value in record.items() if key in Profile.__struct_fields__}
    if unknown := {key: value for key, value in record.items() if key not in known}:
        return msgspec.convert({**known, "unknown": unknown}, _NewerProfile)
    return msgspec.convert(known, Profile)
