"""The fields of an event, and what each may hold. A new field starts here and in `Mapping`."""

from typing import Any, NamedTuple

from monitor.core.events import LARGEST_COUNT, LARGEST_VALUE
from monitor.events.limits import LARGEST_SUBGROUP


class Number(NamedTuple):
    """The numbers that a field takes."""

    reason: str  # of the refusal that any other value gets
    lowest: Any  # a number, or one for each row
    highest: float
    whole: bool = False


COUNT = Number("bad_count", 0, LARGEST_COUNT, whole=True)
READING = Number("bad_value", -LARGEST_VALUE, LARGEST_VALUE)
LIMITS = ("lsl", "usl", "nominal")
# Each gives a limit: the nominal plus the tolerance times a sign.
TOLERANCES = {"upper_tolerance": ("usl", 1), "lower_tolerance": ("lsl", 1), "minus_tolerance": ("lsl", -1)}
NUMBERS = {
    "value": READING,
    "units": Number("bad_count", 1 / LARGEST_COUNT, LARGEST_COUNT),
    "fraction": Number("bad_count", 0, 1),
    **dict.fromkeys(("inspected", "defective", "good", "defects"), COUNT),
    "lot_size": COUNT._replace(lowest=1),
    "sample_size": COUNT._replace(lowest=1, highest=LARGEST_SUBGROUP),
    "sample_mean": READING,
    "sample_sd": READING._replace(lowest=0),
    **dict.fromkeys((*LIMITS, *TOLERANCES), READING),
}

# Text that is passed on in `Events.extras`. A name must be short and printable; free text is made so.
NAMES = ("id", "part", "lot", "defect", "incident")
FREE_TEXTS = ("reason", "by", "cause")
FOR_ACTIONS = ("incident", "by", "cause")  # not read from inspections
FACTOR = "factor:"  # the start of each factor's key in `Events.extras`

SUMMARY = ("sample_size", "sample_mean", "sample_sd")  # of a subgroup
COUNTS = ("inspected", "defective", "good", "fraction")
GROUPS = ("values", "subgroup", "factors")  # each stands for any number of fields
FAMILIES = (("result",), COUNTS, ("defects", "units"), ("value",), ("values",), ("subgroup",), SUMMARY)
OUTCOMES = tuple(key for family in FAMILIES for key in family)
SUBJECT = ("machine", "characteristic", "stream", "product")
LABELS = (*SUBJECT, "time", *NAMES, "lot_size", *FREE_TEXTS, "action", *LIMITS, *TOLERANCES, "factors")
NATIVE = tuple(key for key in LABELS + OUTCOMES if key not in ("good", "fraction", "subgroup", *TOLERANCES))

# Words that a plant's data may well use for something else. Unless `[input]` names such a field, a value that does not
# fit is passed over in silence.
COMMON_WORDS = frozenset({"defect", "factors", "good_counter", *FOR_ACTIONS, *LIMITS, *SUMMARY})
