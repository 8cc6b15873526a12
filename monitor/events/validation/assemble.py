"""Putting the outcomes of rows in order, and naming what each is about."""

from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.core.events import SEPARATOR
from monitor.core.extras import joined, taken
from monitor.events.validation.columns import Coded, Mask
from monitor.events.validation.outcomes import Outcomes


def merge(found: list[Outcomes], live: Mask, named: Coded | None) -> Outcomes:
    """The events of the rows that are left, in the rows' order. `named` holds the rows' own characteristics."""
    row = np.concatenate([outcomes.row for outcomes in found])
    keep: NDArray | slice = slice(None) if live.all() else np.flatnonzero(live[row])
    if len(found) > 1:
        order = np.argsort(row, kind="stable")
        keep = order[live[row[order]]]

    def gathered(field: str, dtype: type) -> NDArray:
        parts: list[NDArray] = [np.full(len(outcomes.row), getattr(outcomes, field), dtype) for outcomes in found]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts))[keep]

    names = _characteristics(found, named)
    names = names and Coded(names.codes[keep], names.texts)
    extras = taken(joined([one.extras for one in found], [len(one.row) for one in found]), keep)
    kind, amount, outcome = gathered("kind", np.uint8), gathered("amount", float), gathered("outcome", float)
    return Outcomes(row[keep], kind, amount, outcome, extras, names)


def _characteristics(found: list[Outcomes], named: Coded | None) -> Coded | None:
    if not any(outcomes.characteristic for outcomes in found):
        return named and Coded(np.concatenate([named.codes[outcomes.row] for outcomes in found]), named.texts)
    texts, codes = [pa.array([""]) if named is None else named.texts], []
    for outcomes in found:
        if outcomes.characteristic:
            codes.append(outcomes.characteristic.codes + sum(map(len, texts)))
            texts.append(outcomes.characteristic.texts)
        else:
            codes.append(np.zeros(len(outcomes.row), np.int32) if named is None else named.codes[outcomes.row])
    return Coded(np.concatenate(codes), pa.concat_arrays(texts)).distinct()


def subjects_of(names: list[Coded | None]) -> tuple[NDArray[np.int32], list[str]]:
    """Each event's index into the distinct subject keys, and those keys. `names` are in the order of `Subject`."""
    codes, keys = cast(Coded, names[0])
    gap = ""
    for coded in names[1:]:
        gap += SEPARATOR
        if coded is not None:
            pairs = pa.array(codes.astype(np.int64) * len(coded.texts) + coded.codes).dictionary_encode()
            left, right = np.divmod(pairs.dictionary.to_numpy(), len(coded.texts))
            keys = pc.binary_join_element_wise(keys.take(left), coded.texts.take(right), gap)
            codes, gap = pairs.indices.to_numpy(), ""
    if any(names[1:]):
        keys = pc.utf8_rtrim(keys, SEPARATOR)
    return codes.copy(), keys.to_pylist()  # Arrow's memory is read-only, for which Numba would compile again
