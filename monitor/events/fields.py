"""The fields of an event, and what each may hold. A new field starts here and in `Mapping`."""

from typing import Literal, NamedTuple

from monitor.core.events import LARGEST_COUNT, LARGEST_VALUE


class Number(NamedTuple):
    """The numbers that a field takes."""

    reason: str  # of the refusal that any other value gets
    lowest: float
    highest: float
    whole: bool
    described: str  # the same in words


COUNT = Number("bad_count", 0, LARGEST_COUNT, True, f"a whole number from 0 to {LARGEST_COUNT:.0e}")
READING = Number("bad_value", -LARGEST_VALUE, LARGEST_VALUE, False, f"a number of size {LARGEST_VALUE:.0e} or less")
NUMBERS = {
    "value": READING,
    "units": Number(
        "bad_count", 1 / LARGEST_COUNT, LARGEST_COUNT, False, f"a number above 0, up to {LARGEST_COUNT:.0e}"
    ),
    "fraction": Number("bad_count", 0, 1, False, "a number from 0 to 1"),
    **dict.fromkeys(("inspected", "defective", "good", "defects"), COUNT),
    "lot_size": Number("bad_count", 1, LARGEST_COUNT, True, f"a whole number from 1 to {LARGEST_COUNT:.0e}"),
}

# The fields that are passed on in `Events.extras`. A name must be short and printable; free text is made so.
EXTRAS: dict[str, Literal["name", "free text", "number"]] = {
    "id": "name",
    "part": "name",
    "lot": "name",
    "reason": "free text",
    "lot_size": "number",
}

LABELS = ("machine", "time", "characteristic", "stream", "product", *EXTRAS, "action")
COUNTS = ("inspected", "defective", "good", "fraction")
FAMILIES = (("result",), COUNTS, ("defects", "units"), ("value",), ("values",))  # the ways to report an outcome
OUTCOMES = tuple(key for family in FAMILIES for key in family)
NATIVE = tuple(key for key in LABELS + OUTCOMES if key not in ("good", "fraction"))  # read with no mapping
