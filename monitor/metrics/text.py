"""Gauges in Prometheus' text format.

prometheus_client escapes and checks every label of every sample, which is most of the time of a large scrape. Here a
track's labels are escaped once, for all of its samples.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

import msgspec

# The name is without `monitor_`. The labels are from `label`, joined by commas in the order of their names.
Sample = tuple[str, str, float]

BATCH = 20_000  # samples; as separate strings they take twice the memory of their text


@lru_cache(maxsize=256)
def label(name: str, value: str) -> str:
    escaped = value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
    return f'{name}="{escaped}"'


def gauges_text(descriptions: Mapping[str, str], samples: Iterator[Sample]) -> Iterable[bytes]:
    """The text in pieces. The format wants each gauge's samples together, under its HELP and TYPE lines."""
    pieces = {
        name: [f"# HELP monitor_{name} {description}\n# TYPE monitor_{name} gauge\n".encode()]
        for name, description in descriptions.items()
    }
    while True:
        by_gauge: dict[str, list] = {name: [] for name in descriptions}
        for sample in islice(samples, BATCH):
            by_gauge[sample[0]] += sample
        if not any(by_gauge.values()):
            return [piece for gauge in pieces.values() for piece in gauge]
        for name, flat in by_gauge.items():
            pieces[name] += [_lines(name, flat[1::3], flat[2::3])] if flat else []


def _lines(name: str, labels: list[str], values: list[float]) -> bytes:
    floats = list(map(float, values))
    quickly = msgspec.json.encode(floats).decode()  # ten times as fast as `repr`, but it has no NaN or infinity
    numbers = map(repr, floats) if "null" in quickly else quickly[1:-1].split(",")
    start = f"monitor_{name}{{"
    return (start + f"\n{start}".join(map("} ".join, zip(labels, numbers, strict=True))) + "\n").encode()
