"""Which products and streams of a machine can share a profile."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from monitor.analysis.fit.healthy import baseline_of, levels_of
from monitor.analysis.fit.history import Series, Stream, indices_by_number
from monitor.core.kinds import Kind

MOST_COMPARED = 1000  # products times streams of one machine and characteristic
MANY_PRODUCTS = 20  # if so many are alike, as order numbers are, the next one is taken to be like them
CHANCE_OF_FALSE_DIFFERENCE = 1e-3
FEWEST_FOR_A_SIGMA = 30  # readings
# Smaller differences do not matter, however sure they are.
RATES_DIFFER, MEANS_DIFFER, SIGMAS_DIFFER = math.log(1.2), 0.3, math.log(1.25)  # the second is in sigmas

Keys = dict[str, Any]
Cell = tuple[str, str]  # stream and product
STREAM, PRODUCT = range(2)


class Group(NamedTuple):
    stream: str | None  # None for all
    product: str | None  # None if the products are alike
    products: list[str] | None  # those that its profile matches; None for all
    series: Series
    keys: Keys | None  # what is settled for it
    per_hour: float | None
    unchecked: bool  # there were too many products and streams to compare


class _Summary(NamedTuple):
    level: float  # the mean, or the logarithm of the rate
    size: float  # readings or defects
    dispersion: float  # so many of those are worth one independent one
    sigma: float  # 1 for rates


def groups(streams: dict[str, Stream], settled: Callable[[str, str], Keys | None]) -> list[Group]:
    """One group, unless streams differ within a product or products within a stream: in level, or in what is settled.

    `settled` gives the keys for a stream and a product.
    """
    whole = {name: stream.unpack() for name, stream in streams.items()}
    rows: dict[Cell, np.ndarray] = {}
    for name, (_, product_of) in whole.items():
        members = dict(enumerate(indices_by_number(product_of)))
        rows |= {
            (name, product): members.get(number, product_of[:0]) for product, number in streams[name].products.items()
        }
    rows = {cell: found for cell, found in sorted(rows.items()) if len(found)}
    keys = {cell: settled(*cell) for cell in rows}
    compared = rows if 1 < len(rows) <= MOST_COMPARED else {}
    summaries = {cell: _summary(whole[cell[STREAM]][0].take(found)) for cell, found in compared.items()}
    kind = next(iter(streams.values())).kind
    by_stream, by_product = (_apart(side, keys, summaries, kind) for side in (STREAM, PRODUCT))

    members_of: dict[tuple[str | None, str | None], list[Cell]] = defaultdict(list)
    for stream, product in rows:
        members_of[stream if by_stream else None, product if by_product else None].append((stream, product))
    found = []
    for (only_stream, only_product), cells in members_of.items():
        names, products = (sorted(set(side)) for side in zip(*cells, strict=True))
        parts = [whole[name][0] for name in names]
        if only_product is not None:
            parts = [part.take(rows[name, only_product]) for name, part in zip(names, parts, strict=True)]
        any_product = not by_product and (products == [""] or len(products) >= MANY_PRODUCTS)
        speed = max(streams[name].per_hour or 0 for name in names)
        scope = only_stream, only_product, None if any_product else products
        found.append(Group(*scope, Series.joined(parts), keys[cells[0]], speed or None, len(rows) > MOST_COMPARED))
    return found


def _summary(series: Series) -> _Summary:
    found = levels_of(series)
    best = found.best[found.stretch]
    baseline, amount = baseline_of(series, best, {}), float(series.amount[best].sum())
    if series.kind == Kind.VALUE:
        if baseline is None:
            return _Summary(float(series.outcome[best].mean()), amount, 1.0, 0.0)
        return _Summary(baseline.level, amount, baseline.dispersion, baseline.sigma or 0.0)
    defects = float(series.outcome[best].sum()) + 0.5
    dispersion = baseline.dispersion + (baseline.scatter or 0.0) ** 2 * defects / best.sum() if baseline else 1.0
    return _Summary(math.log(defects / amount), defects, dispersion, 1.0)


def _apart(side: int, keys: dict[Cell, Keys | None], summaries: dict[Cell, _Summary], kind: Kind) -> bool:
    """Do the streams, or the products, need a profile each?"""
    first = next(iter(keys.values()))
    if any(own != first for own in keys.values()):
        return len({cell[side] for cell in keys}) > 1
    rivals = defaultdict(list)
    for cell, summary in summaries.items():
        rivals[cell[1 - side]].append(summary)
    return any(_differ(some, kind, len(summaries)) for some in rivals.values())


def _differ(rivals: Sequence[_Summary], kind: Kind, comparisons: int) -> bool:
    """Does any differ from the best known of them: surely, among so many comparisons, and by enough to matter?"""
    level, size, dispersion, sigma = np.array(rivals).T
    known, sure = size.argmax(), -ndtri(CHANCE_OF_FALSE_DIFFERENCE / 2 / comparisons)
    error = np.sqrt(dispersion / size + dispersion[known] / size[known])
    apart = np.abs(level - level[known])
    if kind != Kind.VALUE:
        return bool((apart > np.maximum(sure * error, RATES_DIFFER)).any())
    usual_sigma = sigma[known]
    if 1 < size[known] < FEWEST_FOR_A_SIGMA:
        usual_sigma = math.sqrt(np.average(sigma**2, weights=size - 1))
    if (apart > usual_sigma * np.maximum(sure * error, MEANS_DIFFER)).any():
        return True
    ratio = np.exp(np.maximum(sure * error, SIGMAS_DIFFER))
    spread_differs = (sigma > ratio * usual_sigma) | (sigma * ratio < usual_sigma)
    return bool((spread_differs & (size >= FEWEST_FOR_A_SIGMA) & (sigma > 0)).any())
