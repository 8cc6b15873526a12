"""Objects whose names the mapping cannot know, though they are nearly always the same few: an event's factors."""

from typing import Any

import msgspec
import pyarrow as pa

from monitor.events.decoding.documents import pick
from monitor.events.limits import LONGEST_NAME

FEW_NAMES = 16


class Members:
    """Learns the names, so that such an object can be decoded into slots, which is much cheaper than a dict.

    `shape` fails on an object with another name. It is Any until an object has come, and for good once the field has
    held too many names, or anything but an object.
    """

    def __init__(self, field: str) -> None:
        self.field = field
        self.shape: Any = Any
        self._names: list[str] | None = []

    def learn(self, value: Any) -> bool:
        """True if `shape` has changed."""
        if self._names is None or value is None or (type(value) is dict and value.keys() <= set(self._names)):
            return False
        names = sorted({*self._names, *value}) if type(value) is dict else None
        if names is None or len(names) > FEW_NAMES or not all(map(is_plain, names)):
            self._names, self.shape = None, Any
        else:
            slots = [(f"f{at}", Any, msgspec.field(default=None, name=name)) for at, name in enumerate(names)]
            self._names = names
            self.shape = msgspec.defstruct("Slots", slots, forbid_unknown_fields=True, gc=False) | None
        return True


def is_plain(name: str) -> bool:
    """msgspec takes only such names for a field."""
    return 0 < len(name) <= LONGEST_NAME and name.isprintable() and not {'"', "\\"} & set(name)


def by_name(objects: list[Any] | pa.StructArray) -> dict[str, Any] | None:
    """Each name's values, if the objects are columns or slots of one shape. Else None."""
    if isinstance(objects, pa.StructArray):
        return dict(sorted(zip(objects.type.names, objects.flatten(), strict=True)))
    shapes = set(map(type, objects)) - {type(None)}
    if len(shapes) != 1 or not issubclass(shape := shapes.pop(), msgspec.Struct):
        return None
    return {name: pick(objects, f"f{at}") for at, name in enumerate(shape.__struct_encode_fields__)}


def as_dict(value: Any) -> Any:
    """Slots as a dict, and anything else as it is."""
    if not isinstance(value, msgspec.Struct):
        return value
    return dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
