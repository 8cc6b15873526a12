"""The form in which the readers of results, counts, readings and actions hand over what they found."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitor.core.extras import Extras, taken
from monitor.events.validation.columns import Coded, Column, Mask
from monitor.events.validation.rows import Rows


class Outcomes(NamedTuple):
    """Events of one form. `kind`, `amount` and `outcome` are each an array by event, or one value for all."""

    row: NDArray[np.int64]
    kind: Any
    amount: Any
    outcome: Any
    extras: Extras  # those that belong to the event and not to its whole row
    characteristic: Coded | None = None  # in place of the row's own
    member: Coded | None = None  # which field of a subgroup each reading is

    @classmethod
    def where(cls, there: Mask, kind: Any, amount: Any, outcome: Any, **extras: Column | None) -> Self:
        """The events of some rows, from arrays by row."""
        keep = slice(None) if there.all() else there
        kind, amount, outcome = (x[keep] if isinstance(x, np.ndarray) else x for x in (kind, amount, outcome))
        kept = taken({key: values for key, values in extras.items() if values is not None}, keep)
        return cls(np.flatnonzero(there), kind, amount, outcome, kept)


def rows_with(rows: Rows, found: list[Outcomes], kinds: Mask | None = None) -> Mask:
    """The rows that have an event, of any kind or of one that `kinds`, an array by kind, allows."""
    reported = np.zeros(rows.size, bool)
    for outcomes in found:
        if kinds is None:
            reported[outcomes.row] = True
        else:
            reported[outcomes.row] |= kinds[outcomes.kind]
    return reported
