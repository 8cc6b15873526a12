"""Which products and streams of a machine can share a profile."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from monitor.analysis.fit.history import Series, Stream
from monitor.analysis.fit.trend import steady_stretch
from monitor.analysis.fit.usual import Usual, differ

MOST_APART = 1000  # products times streams of one machine and characteristic

Cell = tuple[str, str]  # stream and product
STREAM, PRODUCT = range(2)


class Group(NamedTuple):
    stream: str | None  # None for all
    product: str | None
    series: Series
    usual: Usual
    per_hour: float | None
    unchecked: bool = False  # there were too many products and streams to compare
    trend: str | None = None  # a warning; `series` is then only the steady stretch


def groups(streams: dict[str, Stream], fit: Callable[[Series], Usual], apart: bool) -> Iterator[Group]:
    """One group, unless streams differ within a product, or products within a stream, or all must be `apart`."""
    whole = {name: stream.unpack() for name, stream in sorted(streams.items())}
    count = sum(len(stream.products) for stream in streams.values())
    cells: dict[Cell, Series] = {}
    if 1 < count <= MOST_APART or apart:
        for name, (series, product_of) in whole.items():
            order = np.argsort(product_of, kind="stable")
            rows = np.split(order, np.cumsum(np.bincount(product_of))[:-1])
            cells |= {(name, product): series.take(rows[i]) for product, i in streams[name].products.items()}
    fitted = {cell: fit(series) for cell, series in cells.items()}
    by_stream, by_product = (apart or _differ_in(side, fitted) for side in (STREAM, PRODUCT))

    pooled: dict[tuple[str | None, str | None], list[Series]] = defaultdict(list)
    pieces = sorted(cells.items()) if by_product else [((name, ""), series) for name, (series, _) in whole.items()]
    for (name, product), series in pieces:
        pooled[name if by_stream else None, product if by_product else None].append(series)
    for (stream, only), parts in pooled.items():
        steady = [steady_stretch(part) for part in parts]
        series = Series.joined([one.series for one in steady])
        trend = next((one.warning for one in steady if one.warning), None)
        speed = max(one.per_hour or 0 for name, one in streams.items() if stream in (None, name))
        yield Group(stream, only, series, fit(series), speed or None, unchecked=count > 1 and not cells, trend=trend)


def _differ_in(side: int, fitted: dict[Cell, Usual]) -> bool:
    rivals = defaultdict(list)
    for cell, usual in fitted.items():
        rivals[cell[1 - side]].append(usual)
    return any(differ(alike, len(fitted)) for alike in rivals.values())
