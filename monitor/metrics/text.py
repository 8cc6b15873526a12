"""Gauges in Prometheus' text format.

prometheus_client escapes and checks every label of every sample, which is most of the time of a large scrape. Here a
track's labels are escaped once, for all of its samples.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

Labels = tuple[str, ...]  # each from `label`
Sample = tuple[str, Labels, float]  # the name is without `monitor_`

BATCH = 5_000  # samples; as separate strings they take twice the memory of their text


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
    while batch := list(islice(samples, BATCH)):
        lines: dict[str, list[str]] = {name: [] for name in descriptions}
        for name, labels, value in batch:
            lines[name].append(f"monitor_{name}{{{','.join(sorted(labels))}}} {float(value)!r}\n")
        for name, text in lines.items():
            pieces[name].append("".join(text).encode())
    return [piece for gauge in pieces.values() for piece in gauge]
