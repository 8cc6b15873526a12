"""The kinds of event, and all that follows from an event's kind. A new kind starts here."""

from enum import IntEnum

import numpy as np


class Kind(IntEnum):
    """What an event is, and so what its `amount` and `outcome` mean. The numbers are stored: never change one."""

    COUNT = 0  # inspected, defective; a single result is a count of one
    DEFECTS = 1  # units, defects
    VALUE = 2  # 1, the reading
    TOTALS = 3  # running totals of inspected and defective
    RESET = 4
    PAUSE = 5
    RETIRE = 6
    CLOSE = 7
    SUBGROUP = 8  # the number of readings, and their mean; the extra `sample_sd` is their standard deviation
    REBASE = 9
    ACKNOWLEDGE = 10
    NOTE = 11


# The kinds that the filter weighs. Every track is of one of them, and users see it under this name.
KIND_NAMES = {Kind.COUNT: "parts", Kind.DEFECTS: "defects", Kind.VALUE: "values"}
UNITS = {Kind.COUNT: "part", Kind.DEFECTS: "unit", Kind.VALUE: "reading"}  # what a track's `parts` counts
# Inspections that are first turned into one of the kinds above.
CONVERTED = {Kind.TOTALS: Kind.COUNT, Kind.SUBGROUP: Kind.VALUE}
# What a person does to tracks, by the word in an event's `action`.
ACTIONS = {kind.name.lower(): kind for kind in Kind if kind not in KIND_NAMES | CONVERTED}

# The same facts as arrays, to be indexed by a kind or by a column of kinds. Compiled code can read them too.
IS_WEIGHED = np.array([kind in KIND_NAMES for kind in Kind])
IS_ACTION = np.array([kind in ACTIONS.values() for kind in Kind])
TRACK_KIND = np.array([CONVERTED.get(kind, kind) for kind in Kind], np.uint8)  # of the track that an inspection is for
